// The points of a distance function, as operands.
#pragma once

#include <algorithm>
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

template <class X>
HostArray in_words(const X& x) {
  using Scalars = Eigen::Matrix<typename X::Scalar, Dynamic, Dynamic>;
  constexpr Index each = per_word(narrow_type<typename X::Scalar>);
  const Index words = (x.cols() + each - 1) / each;
  const auto packed = std::make_shared<Scalars>(each * x.rows(), words);
  if (x.cols() % each != 0) packed->col(words - 1).setZero();
  const Eigen::internal::evaluator<X> from(x);
  constexpr Index height = 256;  // These rows stay in the cache, whichever way they lie.
  for (Index first = 0; first < x.rows(); first += height) {
    for (Index j = 0; j < x.cols(); ++j) {
      auto* const to = packed->col(j / each).data() + j % each;
      for (Index i = first, end = std::min(first + height, x.rows()); i < end; ++i) to[each * i] = from.coeff(i, j);
    }
  }
  return {{packed->data(), ScalarType::float32, x.rows(), words, 1, x.rows()}, packed};
}

template <class X>
Operand to_points(const X& x) {
  if constexpr (is_narrow<X>) {
    using Plain = Eigen::Matrix<float, Dynamic, Dynamic, X::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor>;
    Operand operand{ScalarType::float32, x.rows(), x.cols()};
    operand.host = [&x, plain = std::shared_ptr<const Plain>()]() mutable {
      if (!plain) plain = std::make_shared<const Plain>(x.derived().template cast<float>());
      return HostArray{view_of(*plain), plain};
    };
    if constexpr (!is_bits<X>) {
      operand.narrow = narrow_type<typename X::Scalar>;
      operand.words = [&x, words = HostArray()]() mutable {
        return words.owner ? words : words = in_words(x.derived());
      };
    }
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
