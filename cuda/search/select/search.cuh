// Chooses and launches the search kernel that suits a job.
#pragma once

#include "cuda/search/select/flat_search.cuh"
#include "cuda/search/select/tiled_search.cuh"
#include "src/points/backend.hpp"

namespace eigenlift::detail::gpu {

/// Calls `f(kernel, threads, metric, points, queries)` with the kernel for a job, and the most that its tiles hold.
template <class T, class F>
void with_search_kernel(const NeighborJob& job, F f) {
  with_metric<T>(job.metric, job.points.cols, [&](const auto& metric) {
    using Metric = std::decay_t<decltype(metric)>;
    using Tiling = SearchTiles<Metric>;
    if constexpr (Metric::common) {
      if (job.points.cols <= FlatSearch<T>::depth)
        return f(flat_search_kernel<Metric>, warp_size, metric, FlatSearch<T>::each * warp_size, warp_size);
    }
    f(search_kernel<Metric, Tiling>, Tiling::threads, metric, Tiling::Rows::points, Tiling::Cols::points);
  });
}

template <class T>
SearchShape search_shape(const Stream& stream, const NeighborJob& job) {
  SearchShape shape{};
  with_search_kernel<T>(job, [&](auto kernel, int threads, const auto& /*metric*/, int points, int queries) {
    const DeviceScope scope(stream.device());
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0), "planning a search");
    // A warp by itself takes any number of queries, but fewer than eight do not repay loading its points.
    shape = {points, threads == warp_size ? 8 : queries, queries, blocks * stream.multiprocessors()};
  });
  return shape;
}

template <class T>
void search(const Stream& stream, const NeighborJob& job, const SearchPlan& plan) {
  const Index n = job.queries.rows;
  const Pairs<T> pairs(DistanceJob{job.metric, job.points, job.queries, {}});
  const Index first_self = job.self ? *job.self - job.first_index : -job.indices.rows;
  const SearchArguments<T> arguments{
      pairs, ReadOrder::of(job.points, job.queries), job.first_index, first_self, job.seeded, plan};
  with_search_kernel<T>(job, [&](auto kernel, int threads, const auto& metric, int /*points*/, int /*queries*/) {
    launch(stream, kernel, dim3(divide_up(n, plan.queries), plan.splits), threads, arguments, metric);
  });
}

}  // namespace eigenlift::detail::gpu
