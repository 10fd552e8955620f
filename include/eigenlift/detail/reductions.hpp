// The members of a device object that give a scalar. Each is one pass with the expression below it, and waits for it.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/steps.hpp"

namespace eigenlift::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.

/// All of Eigen's forms: with no position, an index, or a row and a column, and with or without a choice for NaN.
#define EIGENLIFT_EXTREME(name, reduction)                                                 \
  template <int NaNPropagation = Eigen::PropagateFast>                                     \
  T name() const {                                                                         \
    return extreme(reduction, NaNPropagation, false).value.template as<T>();               \
  }                                                                                        \
  template <int NaNPropagation, class Position, class... Column>                           \
  T name(Position* position, Column... col) const {                                        \
    return locate(extreme(reduction, NaNPropagation, searches_by_rows), position, col...); \
  }                                                                                        \
  template <class Position, class... Column>                                               \
  T name(Position* position, Column... col) const {                                        \
    return name<Eigen::PropagateFast>(position, col...);                                   \
  }

// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind>
class Reductions : public Steps<T, Rows, Cols, Kind> {
 public:
  using Steps<T, Rows, Cols, Kind>::Steps;

  T sum() const { return sum_of<T>(to_operand(*this)); }
  T mean() const {
    if constexpr (std::is_integral_v<T>) {
      return this->size() == 0 ? T(0) : sum() / T(this->size());
    } else {
      return mean_of(to_operand(*this)).template as<T>();
    }
  }
  T trace() const {
    const Place& place = this->place_;
    return sum_of<T>(operand_of(place.showing(place.window().diagonal(0)).read()));
  }
  RealOf<T> squaredNorm() const {
    if constexpr (std::is_integral_v<T>) {
      return this->cwiseAbs2().sum();
    } else {
      return squared_sum(this->place_).template as<RealOf<T>>();
    }
  }
  RealOf<T> norm() const { return RealOf<T>(std::sqrt(squaredNorm())); }

  RealOf<T> stableNorm() const {
    static_assert(!std::is_integral_v<T>, "stableNorm takes real or complex numbers: convert with .cast<T>()");
    return RealOf<T>(euclidean_norm(to_operand(*this)));
  }
  RealOf<T> blueNorm() const { return stableNorm(); }
  RealOf<T> hypotNorm() const { return stableNorm(); }
  template <int P>
  RealOf<T> lpNorm() const {
    if constexpr (P == 1) {
      return this->cwiseAbs().sum();
    } else if constexpr (P == 2) {
      return norm();
    } else if constexpr (P == Eigen::Infinity) {
      return this->size() == 0 ? 0 : this->cwiseAbs().maxCoeff();
    } else {
      return std::pow(this->cwiseAbs().array().pow(RealOf<T>(P)).sum(), 1 / RealOf<T>(P));
    }
  }
  T prod() const {
    const Operand columns = operand_of(product_of_each(Each::column, to_operand(*this)));
    return only_coefficient(operand_of(product_of_each(Each::row, columns))).template as<T>();
  }

  template <class X>
  auto dot(const Eigen::MatrixBase<X>& other) const {
    using U = Mixed<T, typename X::Scalar>;
    if constexpr (has_step<Op::multiply, U>) {
      return conjugate_dot(to_operand(*this), to_operand(other)).template as<U>();
    } else {
      return this->derived().dot(other);
    }
  }

  EIGENLIFT_EXTREME(minCoeff, Reduction::min)
  EIGENLIFT_EXTREME(maxCoeff, Reduction::max)

  Index count() const { return count_of(convert(ScalarType::boolean, to_operand(*this))); }
  bool all() const { return count() == this->size(); }
  bool any() const { return count() > 0; }
  bool allFinite() const { return std::is_integral_v<T> || all_finite(to_operand(*this)); }
  bool hasNaN() const { return this->cwiseNotEqual(*this).any(); }

  template <class X>
  bool isApprox(const Eigen::DenseBase<X>& other, const RealOf<T>& precision = usual_precision()) const {
    const Handle<T, Rows, Cols, Eigen::MatrixXpr> a(this->place_);
    const Handle<T, Rows, Cols, Eigen::MatrixXpr> b(snapshot(to_source<Dynamic, Dynamic, T>(other)));
    if constexpr (std::is_integral_v<T>) {
      return a.cwiseEqual(b).all();
    } else {
      return (a - b).squaredNorm() <= precision * precision * std::min(a.squaredNorm(), b.squaredNorm());
    }
  }
  bool isZero(const RealOf<T>& precision = usual_precision()) const {
    if constexpr (std::is_integral_v<T>) {
      return !any();
    } else {
      return (this->cwiseAbs().array() <= precision).all();
    }
  }

  /// The coefficient of a 1 × 1 matrix.
  T value() const { return only_coefficient(to_operand(*this)).template as<T>(); }

 private:
  static RealOf<T> usual_precision() { return Eigen::NumTraits<T>::dummy_precision(); }

  /// Of equal extremes Eigen finds the first: column by column, or from Eigen 5 on, in the storage order.
  static constexpr bool searches_by_rows = is_eigen_5 && (order_for<Rows, Cols, Kind> & row_major) != 0;

  template <class U>
  static U sum_of(const Operand& x) {
    return static_cast<U>(reduce(Reduction::sum, x).value.as<std::conditional_t<std::is_same_v<U, bool>, Index, U>>());
  }
  static Index count_of(Value mask) { return sum_of<Index>(operand_of(std::move(mask))); }

  Reduced extreme(Reduction reduction, int nan_propagation, bool by_rows) const {
    static_assert(!is_complex<T>, "complex numbers have no minimum or maximum");
    const Nans nans = nan_propagation == Eigen::PropagateNumbers ? Nans::lose : Nans::win;
    if (!by_rows || this->size() == 0) return reduce(reduction, to_operand(*this), nans);
    const Reduced found = reduce(reduction, transposed(to_operand(*this)), nans);
    return {found.value, found.position / this->cols() + found.position % this->cols() * this->rows()};
  }

  template <class Position>
  T locate(const Reduced& found, Position* index) const {
    static_assert(Rows == 1 || Cols == 1, "one index needs a vector; a matrix has a row and a column");
    *index = static_cast<Position>(found.position);
    return found.value.as<T>();
  }
  template <class Position>
  T locate(const Reduced& found, Position* row, std::common_type_t<Position>* col) const {
    *row = static_cast<Position>(found.position % this->rows());
    if (col != nullptr) *col = static_cast<Position>(found.position / this->rows());
    return found.value.as<T>();
  }
};

#undef EIGENLIFT_EXTREME

}  // namespace eigenlift::detail
