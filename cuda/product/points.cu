#include "cuda/product/points.cuh"
#include "eigenlift/core/errors.hpp"
#include "src/distance/arithmetic.hpp"

namespace eigenlift::detail::gpu {
namespace {

Index distinct_members(const View& points) { return points.batch_stride == 0 ? 1 : points.count; }
Index aligned_length(const View& points) {
  const Index width = 16 / size_of(points.type);
  return divide_up(points.cols, width) * width;
}

/// A warp to a column, with a sampled point in each lane.
template <class T>
struct CentreKernel {
  Points<T> points;

  __device__ void operator()(Index lane, Index k, Index centre) const {
    const auto& side = points.sides[lane % 2];
    const Index member = points.centre_stride == 0 ? draw(100 + lane, points.members) : centre;
    const T value = side.row(member, draw(lane, side.count))[k * side.step];
    const T median = warp_median(value, magnitude(value) <= Format<T>::largest);
    if (lane == 0) points.centres[centre * points.centre_stride + k] = median;
  }
};

/// A warp to an entry of the lower triangle. Each row of it is paired with the one that completes it to a full line.
template <class T>
struct GramKernel {
  Points<T> points;
  double* gram;

  __device__ void operator()(Index lane, Index along, Index line) const {
    const int i = along <= line ? line : sample_size - 1 - line;
    const int j = along <= line ? along : sample_size - along;
    const Sampled<T> a(points, i);
    const Sampled<T> b(points, j);
    double sum = 0;
#pragma unroll 4
    for (Index k = lane; k < points.d; k += warp_size) sum += a[k] * b[k];
    sum = warp_sum(sum);
    if (lane == 0) gram[i * sample_size + j] = gram[j * sample_size + i] = sum;
  }
};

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
void find_centres(Stream& stream, const Points<T>& points) {
  Launcher(stream).for_each({warp_size, points.d, points.centre_stride == 0 ? 1 : points.members},
                            CentreKernel<T>{points});
}

template <class T>
void multiply_sample(Stream& stream, const Points<T>& points, double* gram) {
  Launcher(stream).for_each({warp_size, sample_size + 1, sample_size / 2}, GramKernel<T>{points, gram});
}

template void find_centres(Stream&, const Points<float>&);
template void find_centres(Stream&, const Points<double>&);
template void multiply_sample(Stream&, const Points<float>&, double*);
template void multiply_sample(Stream&, const Points<double>&, double*);

}  // namespace eigenlift::detail::gpu
