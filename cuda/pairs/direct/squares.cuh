// The metrics that are a function of the sum of squared differences, as one struct, so that they share kernels.
#pragma once

#include "src/metrics/dispatch.hpp"

namespace eigenlift::detail::gpu {

template <class T>
class SumOfSquares : public SquaredEuclidean<T> {
 public:
  SumOfSquares(const MetricSpec& metric, Index d)
      : SquaredEuclidean<T>(d),
        euclidean_(d),
        angular_(metric.undefined),
        is_angular_(traits_of(metric).is_angular()),
        is_root_(traits_of(metric).is_norm) {}

  __host__ __device__ bool is_angular() const { return is_angular_; }
  __host__ __device__ bool is_root() const { return is_root_; }

  __device__ T finish_square(T sum) const { return is_angular_ ? angular_.finish(sum) : sum; }
  __device__ T finish(T sum) const { return is_root_ ? euclidean_.finish(sum) : finish_square(sum); }
  __device__ bool doubtful(T sum, bool delicate) const {
    return is_angular_ ? angular_.doubtful(sum, delicate) : euclidean_.doubtful(sum, delicate);
  }
  __device__ __noinline__ T redo(Point<T> x, Point<T> y) const {
    if (is_angular_) return angular_.redo(x, y);
    return is_root_ ? euclidean_.redo(x, y) : SquaredEuclidean<T>::redo(x, y);
  }

 private:
  Euclidean<T> euclidean_;
  Angular<T> angular_;
  bool is_angular_;
  bool is_root_;
};

}  // namespace eigenlift::detail::gpu
