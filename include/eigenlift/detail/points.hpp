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

/// Whether X's scalars stand for the floats of the same value.
template <class X, class T = typename X::Scalar>
inline constexpr bool is_narrow = std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::int8_t> ||
                                  std::is_same_v<T, Eigen::half> || std::is_same_v<T, Eigen::bfloat16> || is_bits<X>;

/// The scalar type of the distances between such points.
template <class... Points>
using PointScalar = DistanceScalar<std::conditional_t<is_narrow<Points>, Eigen::MatrixXf, Points>...>;

template <class X>
Operand to_points(const X& x) {
  if constexpr (is_narrow<X>) {
    using Plain = Eigen::Matrix<float, Dynamic, Dynamic, X::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor>;
    Operand operand{ScalarType::float32, x.rows(), x.cols()};
    operand.host = [&x, plain = std::shared_ptr<const Plain>()]() mutable {
      if (!plain) plain = std::make_shared<const Plain>(x.derived().template cast<float>());
      return HostArray{view_of(*plain), plain};
    };
    return operand;
  } else {
    return to_operand(x);
  }
}

/// Its words, as the floats that have their bits.
inline Operand to_words(const Eigen::DenseBase<Bits>& x) {
  const auto& bytes = x.derived().functor().bytes;
  const View words{
      const_cast<std::uint8_t*>(bytes->data()), ScalarType::float32, x.rows(), bytes->cols() / 4, bytes->cols() / 4, 1};
  Operand operand{words.type, words.rows, words.cols};
  operand.host = [words, bytes] { return HostArray{words, bytes}; };
  return operand;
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
      x = to_words(first);
      if (!same) own_y_ = to_words(second);
    }
  }

  Operand& y() { return own_y_ ? *own_y_ : x; }

  MetricDefinition metric;
  Operand x;

 private:
  std::optional<Operand> own_y_;
};

}  // namespace eigenlift::detail
