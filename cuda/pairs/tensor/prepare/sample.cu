#include "cuda/pairs/tensor/prepare/sample.cuh"
#include "eigenlift/core/errors.hpp"
#include "src/metrics/arithmetic.hpp"

namespace eigenlift::detail::gpu {
namespace {

Index distinct_members(const View& points) { return points.batch_stride == 0 ? 1 : points.count; }
Index aligned_length(const View& points) { return round_up(points.cols, 16 / size_of(points.type)); }

}  // namespace

Index aligned_rows_bytes(const View& points) {
  if (has_aligned_rows(points)) return 0;
  return aligned_length(points) * points.rows * distinct_members(points) * size_of(points.type);
}

Array allocate_aligned_rows(Device& device, const View& points) {
  const Index members = distinct_members(points);
  Array rows = allocate(device, points.type, aligned_length(points), points.rows, "the points by rows", members);
  if (members == 1) rows.batch_stride = 0;
  return rows.showing(rows.transposed().block(0, 0, points.rows, points.cols));
}

std::optional<Array> aligned_rows(Device& device, const View& points) try {
  if (has_aligned_rows(points)) return Array{points, nullptr};
  const Array rows = allocate_aligned_rows(device, points);
  copy(device, points.members(0, rows.count), rows);
  return rows;
} catch (const OutOfMemory&) {
  return std::nullopt;
}

template <class T>
void find_centers(Stream& stream, const Points<T>& points, Index length) {
  // A warp to a column, with a sampled point in each lane.
  const Extent extent{warp_size, length, points.center_stride == 0 ? 1 : points.members};
  Launcher(stream).for_each(extent, [=] __device__(Index lane, Index k, Index center) {
    const auto& side = points.sides[lane % 2];
    const Index member = points.center_stride == 0 ? draw(100 + lane, points.members) : center;
    const T value = k < points.d ? side(draw(lane, side.count), member)[k] : T(0);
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
