// Few pairs of long points. Their coordinates are cut into slices, which run side by side as the members of a batch.
// A p-norm is the p-norm of its slices' norms, none of which is negative, so it is as accurate as they are.
#pragma once

#include "cuda/runtime/launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "src/points/pairs.hpp"
#include "src/runtime/array.hpp"

namespace eigenlift::detail::gpu {

template <class T>
struct JoinSlicesKernel {
  Pairs<T> pairs;
  Strided<const T> slices;
  int count;
  double p;  ///< Of the norm that joins them.
  bool is_norm;
  bool is_angular;
  bool is_share;  ///< The slices are counts of coordinates that differ.
  Angular<T> angular;
  PowerSum<T> careful;

  __device__ void operator()(Index i, Index j, Index /*member*/) const {
    if (i < pairs.first_row(j)) return;
    double most = 0;
    double total = 0;
    constexpr int batch = 256 / sizeof(T);  // Loads in flight.
    for (int first = 0; first < count; first += batch) {
      T held[batch];
      repeat<batch>([&](int s) { held[s] = first + s < count ? __ldg(&slices(i, j, first + s)) : T(0); });
      T largest = 0;
      double parts[2] = {};
      repeat<batch>([&](int s) {
        largest = larger_magnitude(largest, held[s]);
        parts[s % 2] = fma(double{held[s]}, p == 2 ? double{held[s]} : 1.0, parts[s % 2]);
      });
      most = larger_magnitude(most, double{largest});
      total += parts[0] + parts[1];
    }
    if (p == 2 && most > 0x1p-400 && most < 0x1p400) {
      total = sqrt(total);
    } else if (p != 1) {
      total = 0;
      for (int s = 0; s < count && p <= 0x1p60 && most > 0; ++s) total += pow(slices(i, j, s) / most, p);
      total = total > 0 ? most * pow(total, 1 / p) : most;
    }

    const Point<T> x{&pairs.x(i, 0), pairs.x.col_stride, pairs.d};
    const Point<T> y{&pairs.y(j, 0), pairs.y.col_stride, pairs.d};
    if (is_share) {
      total /= static_cast<double>(pairs.d);
    } else if (is_angular) {
      total = angular.doubtful(total, false) ? angular.redo(x, y) : angular.finish(total);
    } else if (total > 0 && total < 2.0 * count * Format<T>::smallest && careful.p <= 0x1p60) {
      // Each subnormal slice may be off by half the least number. Above this bound, all together are off by ε / 4.
      total = careful.scaled_norm(x, y);
      if (!is_norm) total *= total;
    }
    pairs.out.data[pairs.offset(i, j, 0)] = static_cast<T>(total);
  }
};

/// Does a job of one member in about `wanted` slices. `compute(job, is_rest)` does a batch of equal slices, and then
/// the few coordinates that are left over. Throws OutOfMemory, having written nothing.
template <class T, class Compute>
void in_slices(Stream& stream, Device& device, const DistanceJob& job, Index wanted, const Compute& compute) {
  const Index d = job.x.cols;
  // Multiples of 4 keep rows aligned. Rounding down leaves fewer than 4 for each slice, and up less than a slice.
  const Index length = 4 * wanted < d / wanted ? d / wanted / 4 * 4 : round_up(divide_up(d, wanted), 4);
  const Index equal = d / length;
  const Array slices =
      allocate(device, job.out.type, job.x.rows, job.y.rows, "the distances of slices", divide_up(d, length));
  const MetricTraits traits = traits_of(job.metric);
  const bool is_share = job.metric.kind == MetricKind::hamming;
  const Formula summed = is_share ? Formula({MetricKind::minkowski, 0}) : Formula({MetricKind::sqeuclidean});
  const auto compute_from = [&](Index first, Index count, Index cols) {
    const auto cut = [&](const View& points) {
      View part = points.block(0, first * length, points.rows, cols);
      part.count = count;
      part.batch_stride = length * points.col_stride;
      return part;
    };
    const Formula metric = traits.is_norm ? job.metric : summed;
    compute(DistanceJob{metric, cut(job.x), cut(job.y), slices.members(first, count)}, first > 0);
  };
  compute_from(0, equal, length);
  if (d % length != 0) compute_from(equal, 1, d % length);
  Launcher(stream).for_each({job.x.rows, job.y.rows},
                            JoinSlicesKernel<T>{Pairs<T>(job), Strided<const T>(slices), static_cast<int>(slices.count),
                                                traits.is_norm ? traits.p : 1, traits.is_norm, traits.is_angular(),
                                                is_share, Angular<T>(job.metric.undefined), PowerSum<T>(traits.p, d)});
}

}  // namespace eigenlift::detail::gpu
