#include "cuda/pairs/tensor/prepare/sample.cuh"
#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail::gpu {

template <class T>
void find_centers(Stream& stream, const Points<T>& points, Index length) {
  // A warp to a column, with the median of three sampled points in each lane. The further off the center, the more
  // pairs the guard doubts.
  const Extent extent{warp_size, length, points.center_stride == 0 ? 1 : points.members};
  Launcher(stream).for_each(extent, [=] __device__(Index lane, Index k, Index center) {
    const auto& side = points.sides[lane % 2];
    const Index member = points.center_stride == 0 ? draw(100 + lane, points.members) : center;
    const auto drawn = [&](int i) {
      return k < points.d ? side(draw(lane + i * warp_size, side.count), member)[k] : T(0);
    };
    const T a = drawn(0);
    const T b = drawn(1);
    const T value = fmax(fmin(a, b), fmin(fmax(a, b), drawn(2)));
    const T median = warp_median(value, magnitude(value) <= Format<T>::largest);
    if (lane == 0) points.centers[center * points.center_stride + k] = median;
  });
}

template <class T>
void multiply_sample(Stream& stream, const Points<T>& points, double* gram) {
  // A warp to an entry of the lower triangle. Each row of it is paired with the one that completes it to a full line.
  Launcher(stream).for_each({warp_size, sample_size + 1, sample_size / 2},
                            [=] __device__(Index lane, Index along, Index line) {
                              const int i = along <= line ? line : sample_size - 1 - line;
                              const int j = along <= line ? along : sample_size - along;
                              const Sampled<T> a(points, i);
                              const Sampled<T> b(points, j);
                              double sum = 0;
#pragma unroll 4
                              for (Index k = lane; k < points.d; k += warp_size) sum += a[k] * b[k];
                              sum = warp_sum(sum);
                              if (lane == 0) gram[i * sample_size + j] = gram[j * sample_size + i] = sum;
                            });
}

template void find_centers(Stream&, const Points<float>&, Index);
template void find_centers(Stream&, const Points<double>&, Index);
template void multiply_sample(Stream&, const Points<float>&, double*);
template void multiply_sample(Stream&, const Points<double>&, double*);

}  // namespace eigenlift::detail::gpu
