// Work on each row or column, which a vector's members share with those of `rowwise()` and `colwise()`.
#pragma once

#include "eigenlift/detail/assignable.hpp"

namespace eigenlift::detail {

constexpr int changed_by(int size, int change) { return size == Dynamic ? Dynamic : size + change; }

template <class T, int Rows, int Cols, class Kind, Writable How>
auto reversed(const Handle<T, Rows, Cols, Kind, How>& x, bool rows, bool cols) {
  return assignable<Following<T, Rows, Cols, Kind, order_for<Rows, Cols, Kind>>>(
      reversed(to_operand(x), rows, cols), [=, place = place_of(x)](const auto& y) {
        Handle<T, Rows, Cols, Kind, How>{place} = Handle<T, Rows, Cols, Kind>(reversed(to_operand(y), rows, cols));
      });
}

/// `f` of the columns of x as a matrix, or the transpose of `f` of its rows.
template <Each each, class X, class F>
auto on_lines(const X& x, const F& f) {
  if constexpr (each == Each::column) {
    return f(x.matrix());
  } else {
    return f(x.matrix().transpose()).transpose().eval();
  }
}

template <Each each, class X>
auto homogeneous(const X& x) {
  return on_lines<each>(x, [](const auto& points) {
    using Points = std::decay_t<decltype(points)>;
    GpuMatrix<typename X::Scalar, changed_by(Points::RowsAtCompileTime, 1), Points::ColsAtCompileTime> result;
    result.setOnes(points.rows() + 1, points.cols()).topRows(points.rows()) = points;
    return result;
  });
}

template <Each each, class X>
auto hnormalized(const X& x) {
  return on_lines<each>(x, [](const auto& points) {
    constexpr int size = changed_by(std::decay_t<decltype(points)>::RowsAtCompileTime, -1);
    const Index last = points.rows() - 1;
    return (points.template topRows<size>(last).array().rowwise() / points.row(last).array()).matrix().eval();
  });
}

/// Each line of x across the vector y.
template <Each each, class X, class Y>
auto cross(const X& x, const Y& y) {
  if ((each == Each::column ? x.rows() : x.cols()) != 3) throw_bad_shape("cross", x.rows(), x.cols(), "3 coordinates");
  if (y.size() != 3) throw_bad_shape("cross", y.rows(), y.cols(), "3 coordinates");
  const Operand given = to_source<Dynamic, Dynamic, typename X::Scalar>(y);
  const Handle<typename X::Scalar, Dynamic, 1, Eigen::MatrixXpr> b(snapshot(y.rows() == 3 ? given : transposed(given)));
  return on_lines<each>(x, [&](const auto& a) {
    typename std::decay_t<decltype(a)>::DevicePlain result = a;
    const auto term = [&](Index i, Index j) { return a.row(i % 3).cwiseProduct(b.row(j % 3).replicate(1, a.cols())); };
    for (Index k = 0; k < 3; ++k) result.row(k) = (term(k + 1, k + 2) - term(k + 2, k + 1)).conjugate();
    return result;
  });
}

}  // namespace eigenlift::detail
