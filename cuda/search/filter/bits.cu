// Hamming searches on tensor cores. The bits that differ are the squared distance of points of zeros and ones, so the
// filter finds the same neighbors among those.
#include "cuda/runtime/launcher.cuh"
#include "cuda/search/filter/filter.hpp"
#include "src/metrics/booleans.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// By rows, from which the finalists are quick to gather.
View unpacked_rows(void* memory, const NeighborJob& job, Index rows) {
  return {memory, job.points.type, rows, job.metric.bits, round_up(job.metric.bits, 4), 1};
}

template <class T>
struct alignas(16) Four {
  T values[4];
};

template <class T>
void unpack(Stream& stream, const View& words, const View& points) {
  using Bits = typename Format<T>::Bits;
  const Strided<const T> from(words);
  auto* const to = static_cast<Four<T>*>(points.data);
  const Index fours = points.row_stride / 4;
  Launcher(stream).for_each({fours, points.rows}, [=] __device__(Index four, Index i, Index) {
    constexpr unsigned each = 2 * sizeof(T);
    const Bits bits = bit_cast<Bits>(from(i, four / each)) >> four % each * 4;
    to[i * fours + four] = {{T(bits & 1), T(bits >> 1 & 1), T(bits >> 2 & 1), T(bits >> 3 & 1)}};
  });
}

template <class T>
void search_unpacked(const JobContext& context, const NeighborJob& job, Index blocks) {
  const Launcher launcher(context.stream);
  const Index n = job.queries.rows;
  const Index m = job.points.rows;
  const Index height = divide_up(m, blocks);
  const Array memory =
      allocate(context.device, job.points.type, round_up(job.metric.bits, 4), n + height, "knn: the bits as numbers");
  NeighborJob part = job;
  part.metric = Formula({MetricKind::sqeuclidean});
  part.queries = unpacked_rows(memory.data, job, n);
  unpack<T>(context.stream, job.queries, part.queries);

  const Strided<T> distances(job.distances);
  const auto bits = static_cast<T>(job.metric.bits);
  if (job.seeded)
    launcher.for_each(extent_of(job.distances),
                      [=] __device__(Index i, Index j, Index) { distances(i, j) = round(distances(i, j) * bits); });
  for (Index block = 0; block < blocks; ++block, part.seeded = true) {
    const Index first = even_start(m, blocks, block);
    part.points = unpacked_rows(memory.block(0, n, 1, 1).data, job, even_start(m, blocks, block + 1) - first);
    part.first_index = job.first_index + first;
    unpack<T>(context.stream, job.points.block(first, 0, part.points.rows, job.points.cols), part.points);
    search_by_filter(context, part);
  }
  const BooleanRatio<T> ratio(job.metric);
  launcher.for_each(extent_of(job.distances), [=] __device__(Index i, Index j, Index) {
    if (const T differ = distances(i, j); !std::isnan(differ)) distances(i, j) = ratio({0, differ, 0, bits - differ});
  });
}

}  // namespace

bool search_bits_by_filter(const JobContext& context, const NeighborJob& job) {
  const Index point_bytes = round_up(job.metric.bits, 4) * size_of(job.points.type);
  const Index fitting = std::min(job.budget.share(Use::filter_points), job.budget.left() / 4) / point_bytes;
  if (fitting < 2 * job.queries.rows) return false;
  const Index blocks = divide_up(job.points.rows, fitting - job.queries.rows);
  NeighborJob part = job;
  part.queries = unpacked_rows(nullptr, job, job.queries.rows);
  part.points = unpacked_rows(nullptr, job, job.points.rows / blocks);
  if (!filter_takes(part)) return false;
  (is_single(job.points.type) ? search_unpacked<float> : search_unpacked<double>)(context, job, blocks);
  return true;
}

}  // namespace eigenlift::detail::gpu
