// Eigen's transforms, rotations and permutations times a device matrix.
#pragma once

#include <type_traits>

#include "eigenlift/detail/operators.hpp"

namespace eigenlift::detail {

/// It takes points, or points in homogeneous coordinates.
template <class T, int Dim, int Mode, int Options, class X, std::enable_if_t<is_on_device<X>, int> = 0>
auto operator*(const Eigen::Transform<T, Dim, Mode, Options>& transform, const X& x) {
  using Result = GpuMatrix<T, X::RowsAtCompileTime, X::ColsAtCompileTime>;
  const auto rows = Handle<T, Dynamic, X::ColsAtCompileTime, Eigen::MatrixXpr>(place_of(x));
  if (Mode == Eigen::Projective) return Result(transform.matrix() * rows);
  if (x.rows() != Dim + 1) return Result((transform.linear() * rows).colwise() + transform.translation());
  Result result = x;
  result.topRows(Dim) = transform.affine() * rows;
  return result;
}

template <class Derived, int Dim>
std::true_type derives_from_rotation(const Eigen::RotationBase<Derived, Dim>*);
std::false_type derives_from_rotation(const void*);

/// A Quaternion, an AngleAxis or a Rotation2D.
template <class Rotation, class X,
          std::enable_if_t<decltype(derives_from_rotation(std::declval<const Rotation*>()))::value && is_on_device<X>,
                           short> = 0>
auto operator*(const Rotation& rotation, const X& x) {
  return rotation.toRotationMatrix() * x;
}

template <class Derived>
auto as_permutation(const Eigen::PermutationBase<Derived>& p) {
  return Eigen::PermutationMatrix<Dynamic, Dynamic, Index>(p.indices().template cast<Index>());
}
template <class Derived>
auto as_permutation(const Eigen::TranspositionsBase<Derived>& swaps) {
  return as_permutation(Eigen::PermutationMatrix<Dynamic, Dynamic, typename Derived::StorageIndex>(swaps));
}
template <class P, class Permutation = decltype(as_permutation(std::declval<const P&>()))>
Permutation as_permutation(const Eigen::Inverse<P>& inverse) {
  return as_permutation(inverse.nestedExpression()).inverse();
}

template <class X, class Permutation>
auto permuted(const X& x, Each each, const Permutation& sources) {
  if (sources.size() != (each == Each::row ? x.rows() : x.cols()))
    throw_bad_shape("a permutation", x.rows(), x.cols(), "as many rows or columns as it has indices");
  return Handle<typename X::Scalar, X::RowsAtCompileTime, X::ColsAtCompileTime, Eigen::MatrixXpr>(
      pick(to_operand(x), each, to_operand(sources.indices())));
}

template <class P, class X, std::enable_if_t<is_on_device<X>, char> = 0,
          class Permutation = decltype(as_permutation(std::declval<const P&>()))>
auto operator*(const P& p, const X& x) {
  return permuted(x, Each::row, Permutation(as_permutation(p).inverse()));
}

template <class X, class P, std::enable_if_t<is_on_device<X>, bool> = false,
          class = decltype(as_permutation(std::declval<const P&>()))>
auto operator*(const X& x, const P& p) {
  const auto permutation = as_permutation(p);
  // Eigen makes a list's swaps in the same order on either side.
  constexpr bool is_list = std::is_base_of_v<Eigen::TranspositionsBase<P>, P>;
  return permuted(x, Each::column, is_list ? decltype(permutation)(permutation.inverse()) : permutation);
}

}  // namespace eigenlift::detail
