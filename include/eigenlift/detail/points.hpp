// The points of a distance function, as operands.
#pragma once

#include <cstdint>
#include <optional>

#include "eigenlift/bits.hpp"
#include "eigenlift/core/distance.hpp"
#include "eigenlift/gpu_batch.hpp"

namespace eigenlift::detail {

template <class X>
inline constexpr bool is_bits = std::is_base_of_v<Eigen::DenseBase<Bits>, X>;

template <class T>
inline constexpr Narrow narrow_type = std::is_same_v<T, std::uint8_t>      ? Narrow::uint8
                                      : std::is_same_v<T, std::int8_t>     ? Narrow::int8
                                      : std::is_same_v<T, Eigen::half>     ? Narrow::half
                                      : std::is_same_v<T, Eigen::bfloat16> ? Narrow::bfloat16
                                                                           : Narrow::none;

/// Whether X's scalars stand for the floats of the same value.
template <class X>
inline constexpr bool is_narrow = narrow_type<typename X::Scalar> != Narrow::none || is_bits<X>;

/// The scalar type of the distances between such points.
template <class... Points>
using PointScalar = DistanceScalar<std::conditional_t<is_narrow<Points>, Eigen::MatrixXf, Points>...>;

/// In the storage order of the points.
template <class X>
HostArray in_words(const X& x) {
  using Scalar = typename X::Scalar;
  constexpr Index each = per_word(narrow_type<Scalar>);
  const Index words = words_for(narrow_type<Scalar>, x.cols());
  if constexpr (X::IsRowMajor) {
    const auto packed =
        std::make_shared<Eigen::Matrix<Scalar, Dynamic, Dynamic, Eigen::RowMajor>>(x.rows(), each * words);
    packed->leftCols(x.cols()) = x.matrix();
    packed->rightCols(each * words - x.cols()).setZero();
    return {{packed->data(), ScalarType::float32, x.rows(), words, words, 1}, packed};
  } else {
    const auto packed =
        std::make_shared<Eigen::Matrix<std::uint32_t, Dynamic, Dynamic, Eigen::ColMajor>>(x.rows(), words);
    const Eigen::Ref<const Eigen::Matrix<Scalar, Dynamic, Dynamic, Eigen::ColMajor>> from = x.matrix();
    interleave_columns(narrow_type<Scalar>, from.data(), x.rows(), x.cols(), from.outerStride(), packed->data());
    return {{packed->data(), ScalarType::float32, x.rows(), words, 1, x.rows()}, packed};
  }
}

inline HostArray in_words(const Bits& x) {
  const auto& bytes = x.functor().bytes;
  const Index words = bytes->cols() / 4;
  return {{const_cast<std::uint8_t*>(bytes->data()), ScalarType::float32, x.rows(), words, words, 1}, bytes};
}

template <class X>
Operand to_points(const X& x) {
  if constexpr (is_narrow<X>) {
    Operand operand{ScalarType::float32, x.rows(), x.cols()};
    operand.narrow = is_bits<X> ? Narrow::bit : narrow_type<typename X::Scalar>;
    operand.host = [&x, words = HostArray()]() mutable { return words.owner ? words : words = in_words(x.derived()); };
    return operand;
  } else {
    return to_operand(x);
  }
}

/// Both sides of a call, with its metric. One object that is passed as both is one operand.
class PointArguments {
 public:
  template <class X, class Y>
  PointArguments(const X& first, const Y& second, const Metric& given) : metric(spec_of(given)), x(to_points(first)) {
    const bool same = std::is_same_v<X, Y> && static_cast<const void*>(&first) == static_cast<const void*>(&second);
    if (!same) own_y_ = to_points(second);
    if constexpr (is_bits<X> && is_bits<Y>) {
      if (first.cols() == 0 || first.cols() != second.cols() || !counts_bits(metric)) return;
      metric.packed_bits = first.cols();
      x = words_of(x);
      if (own_y_) own_y_ = words_of(*own_y_);
    }
  }

  Operand& y() { return own_y_ ? *own_y_ : x; }

  MetricDefinition metric;
  Operand x;

 private:
  std::optional<Operand> own_y_;
};

}  // namespace eigenlift::detail
