// Lowers any matrix argument to an Operand.
#pragma once

#include <memory>
#include <type_traits>

#include "eigenlift/detail/leaf.hpp"

namespace eigenlift::detail {

template <class Derived>
std::true_type derives_from_dense(const Eigen::DenseBase<Derived>*);
std::false_type derives_from_dense(const void*);

/// Whether X is a dense Eigen expression. `is_base_of<DenseBase<X>, X>` would miss `v.head(n)`, and our handles.
template <class X>
inline constexpr bool is_dense = decltype(derives_from_dense(std::declval<const X*>()))::value;

template <class Derived>
std::true_type derives_from_eigen(const Eigen::EigenBase<Derived>*);
std::false_type derives_from_eigen(const void*);

/// Whether X is any Eigen object: also a triangular view, a diagonal or a permutation.
template <class X>
inline constexpr bool is_eigen = decltype(derives_from_eigen(std::declval<const X*>()))::value;

template <class T, int Rows, int Cols, class Kind>
Operand to_operand(const Eigen::DenseBase<Leaf<T, Rows, Cols, Kind>>& x) {
  return Operand(place_of(x.derived()));
}

/// How the device computes one of Eigen's own expressions. lowering.hpp has the kinds of node that it knows.
template <class X>
struct Lowering {
  static constexpr bool reads_device = false;  ///< It leads to a device matrix through such nodes alone.
  /// It is an Identity, a Constant, a replicate, an outer product of vectors, or arithmetic on those.
  static constexpr bool is_compact = false;
};

/// A host expression is read where it lies if it has strides. If not it is evaluated, once, when it is first needed.
template <class Derived>
Operand to_operand(const Eigen::DenseBase<Derived>& x) {
  using T = typename Derived::Scalar;
  Operand operand{scalar_type<T>, x.rows(), x.cols()};
  if constexpr (Lowering<Derived>::reads_device) {
    operand.value = Lowering<Derived>::make(x.derived());
  } else if constexpr (is_strided<Derived>) {
    operand.host = [&x] { return HostArray{view_of(x.derived()), nullptr}; };
  } else {
    using Plain =
        Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Derived::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor>;
    operand.host = [&x, plain = std::shared_ptr<const Plain>()]() mutable {
      if (!plain) plain = std::make_shared<const Plain>(x.derived());
      return HostArray{view_of(*plain), plain};
    };
    if constexpr (Lowering<Derived>::is_compact)
      operand.compact = [&x] { return Lowering<Derived>::make(x.derived()); };
  }
  return operand;
}

/// A scalar in the shape of `like`.
template <class T, class X>
Operand constant_like(const X& like, const T& scalar) {
  constexpr ScalarType type = scalar_type<T>;
  return operand_of(constant(type, like.rows(), like.cols(), Number::of(scalar)));
}

/// The source of an assignment to a Rows × Cols destination. As in Eigen, a row and a column vector convert.
template <int Rows, int Cols, class T, class Derived>
Operand to_source(const Eigen::DenseBase<Derived>& x) {
  static_assert(std::is_same_v<T, typename Derived::Scalar>,
                "eigenlift does not mix scalar types: convert the right-hand side with .cast<T>()");
  if constexpr ((Rows == 1 && Cols != 1 && Derived::ColsAtCompileTime == 1) ||
                (Cols == 1 && Rows != 1 && Derived::RowsAtCompileTime == 1)) {
    return transposed(to_operand(x));
  } else {
    return to_operand(x);
  }
}

/// The stride at the end of the arguments of a Map.
template <class... Arguments>
struct LastStride {
  using type = Eigen::Stride<0, 0>;
};
template <class First, class... Rest>
struct LastStride<First, Rest...> {
  using type = std::conditional_t<std::is_convertible_v<First, Index>, typename LastStride<Rest...>::type, First>;
};

template <class First, class... Rest>
struct CommonScalar {
  using type = typename First::Scalar;
  static_assert((std::is_same_v<type, typename Rest::Scalar> && ...),
                "eigenlift does not mix scalar types: convert one argument with .cast<T>()");
};

template <class... Arguments>
struct RealScalarOf : CommonScalar<Arguments...> {
  static_assert(is_real<typename RealScalarOf::type>,
                "eigenlift's distances take float or double: convert the points with .cast<T>()");
};

template <class... Arguments>
struct FieldScalarOf : CommonScalar<Arguments...> {
  static_assert(is_real<typename FieldScalarOf::type> || is_complex<typename FieldScalarOf::type>,
                "eigenlift's linear algebra takes float, double or their std::complex: convert with .cast<T>()");
};

/// The scalar type that the arguments of a distance share.
template <class... Arguments>
using DistanceScalar = typename RealScalarOf<Arguments...>::type;

/// The scalar type that the arguments of a linear algebra function share.
template <class... Arguments>
using LinalgScalar = typename FieldScalarOf<Arguments...>::type;

template <class T>
using RealOf = typename Eigen::NumTraits<T>::Real;

}  // namespace eigenlift::detail
