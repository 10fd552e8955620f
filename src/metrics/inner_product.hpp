// The inner product, as a distance.
#pragma once

#include "src/metrics/protocol.hpp"

namespace eigenlift::detail {

template <class T>
struct InnerProduct : Summed<T> {
  static constexpr bool weighted = true;
  WeightsOf<T> weights;

  explicit InnerProduct(const Weights& given) : weights(given) {}
  EIGENLIFT_HOST_DEVICE void step(T& sum, T x, T y, T weight) const {
    add_product(sum, rounded_product(x, y), -weight);
  }
};

}  // namespace eigenlift::detail
