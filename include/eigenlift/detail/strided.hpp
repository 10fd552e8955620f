// Eigen's objects that lie in memory, as views.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

/// Whether X's coefficients can be read where they lie. Eigen 3.4's IndexedView claims so but has no `data()`, and
/// the wrappers declare one whether or not they can forward it.
template <class X, class = void>
inline constexpr bool is_strided = false;
template <class X>
inline constexpr bool is_strided<X, std::void_t<decltype(std::declval<const X&>().data())>> =
    (X::Flags & Eigen::DirectAccessBit) != 0;
template <class X>
inline constexpr bool is_strided<Eigen::Transpose<X>> = is_strided<std::remove_const_t<X>>;
template <class X>
inline constexpr bool is_strided<Eigen::ArrayWrapper<X>> = is_strided<std::remove_const_t<X>>;
template <class X>
inline constexpr bool is_strided<Eigen::MatrixWrapper<X>> = is_strided<std::remove_const_t<X>>;

/// The `data()` of X's `real()` compiles only if one index can count its coefficients, as it cannot in a block.
template <class X>
inline constexpr bool has_strided_parts =
    (Eigen::internal::evaluator<X>::Flags & Eigen::LinearAccessBit) != 0 && is_strided<X>;
template <class... Parameters>
inline constexpr bool is_strided<Eigen::CwiseUnaryView<Parameters...>> =
    has_strided_parts<typename Eigen::CwiseUnaryView<Parameters...>::NestedExpression>;

template <class X>
View view_of(const X& x) {
  using T = typename X::Scalar;
  return {const_cast<T*>(x.data()), scalar_type<T>, x.rows(), x.cols(), x.rowStride(), x.colStride()};
}

}  // namespace eigenlift::detail
