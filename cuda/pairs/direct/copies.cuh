// Copies points into the forms that unstaged.cuh and expanded.cuh read.
#pragma once

#include <algorithm>

#include "cuda/pairs/direct/expanded.cuh"
#include "cuda/runtime/launcher.cuh"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu::short_loop {

/// As an Unstaged set reads them.
template <class T>
void copy_padded(Stream& stream, const View& points, double least_coordinate, const View& padded) {
  Launcher(stream).for_each({padded.rows, 1}, [=, from = Strided<const T>(points), to = Strided<T>(padded)] __device__(
                                                  Index i, Index, Index) {
    bool delicate = false;
    for (Index k = 0; k + 1 < padded.cols; ++k) {
      const T value = to(i, k) = from(smaller(i, points.rows - 1), k);
      delicate |= k < points.cols && value != 0 && magnitude(value) < T(least_coordinate);
    }
    to(i, padded.cols - 1) = delicate;
  });
}

/// The coordinates of an Expanded set: about the median of three points of y, and times the roots of the weights.
class Centering {
 public:
  explicit Centering(const DistanceLeaf& leaf)
      : y_(leaf.y), last_(leaf.y.rows - 1), weights_(static_cast<const float*>(leaf.metric.weights.values)) {}

  __device__ double operator()(const Strided<const float>& points, Index i, int k) const {
    const float first = y_(0, k);
    const float last = y_(last_, k);
    const float median = fmaxf(fminf(first, last), fminf(fmaxf(first, last), y_(last_ / 2, k)));
    return (double{points(i, k)} - (isfinite(median) ? median : 0)) *
           (weights_ == nullptr ? 1 : sqrt(double{weights_[k]}));
  }

 private:
  Strided<const float> y_;
  Index last_;
  const float* weights_;
};

/// As WidePoints. The points are padded.
inline void copy_wide(Stream& stream, const View& points, const Centering& centered, bool is_y, double* to) {
  const int d = static_cast<int>(points.cols);
  const WidePoints layout(d);
  Launcher(stream).for_each(
      {round_up(points.rows, padding), 1}, [=, from = Strided<const float>(points)] __device__(Index i, Index, Index) {
        double norm = 0;
        for (int k = 0; k < d; ++k) norm = fma(centered(from, i, k), centered(from, i, k), norm);
        const bool fits = norm <= WidePoints::most_norm;
        const double raised = 1 + 0x1p-51 * (d + 4);  // So that no sum comes out below its true value.
        double* const run = to + layout.run_of(i);
        const unsigned place = i % padding;
        run[place] = fits ? norm * raised * (WidePoints::scale * WidePoints::scale) : -Format<double>::infinity;
        for (int k = 0; k < layout.slabs * WidePoints::slab_width; ++k) {
          const double value = fits && k < d ? centered(from, i, k) * WidePoints::scale : 0;
          run[is_y ? WidePoints::place_of_y(place, k) : WidePoints::place_of_x(place, k)] = is_y ? -2 * value : value;
        }
      });
}

template <class Test>
void count_if(Stream& stream, Index size, const Test& test, std::uint64_t* count) {
  Launcher(stream).for_each({size, 1}, [=] __device__(Index i, Index, Index) {
    if (test(i)) atomicAdd(reinterpret_cast<unsigned long long*>(count), 1);
  });
}

/// Whether a sample of the pairs, off the diagonal, has so few doubtful ones that most strips have none. It waits.
inline bool are_mostly_trusted(Stream& stream, const DistanceLeaf& leaf) {
  constexpr Index one_in = 1 << 14;
  const Index rows = leaf.x.rows;
  const Index cols = leaf.y.rows;
  const int d = static_cast<int>(leaf.x.cols);
  const Index samples = std::clamp<Index>(rows * cols >> 16, 4096, 8 * one_in);
  const Strided<const float> x(leaf.x);
  const Strided<const float> y(leaf.y);
  const auto is_doubtful = [=, centered = Centering(leaf)] __device__(std::uint64_t ticket) {
    // The reciprocals of the plastic number and of its square spread the tickets evenly over the matrix.
    const Index i = __umul64hi(ticket * 0xc13fa9a902a6328f, rows);
    const Index j = __umul64hi(ticket * 0x91e10da5c79e7b1d, cols);
    double norm = 0;
    double square = 0;
    for (int k = 0; k < d; ++k) {
      const double own = centered(y, j, k);
      const double difference = centered(x, i, k) - own;
      norm = fma(own, own, norm);
      square = fma(difference, difference, square);
    }
    return i != j && !(square > fmax(norm * WidePoints::least_share(d), WidePoints::least_sum) &&
                       norm + square <= WidePoints::most_norm);
  };
  return stream.collect([&](std::uint64_t* doubtful) { count_if(stream, samples, is_doubtful, doubtful); }) * one_in <=
         static_cast<std::uint64_t>(samples);
}

}  // namespace eigenlift::detail::gpu::short_loop
