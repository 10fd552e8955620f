// Plans a search within the memory limit, and ranks what its splits found.
#include <algorithm>
#include <climits>
#include <cmath>

#include "cuda/search/select/merge.cuh"
#include "cuda/search/select/search.hpp"
#include "cuda/search/select/top_k.cuh"
#include "eigenlift/core/errors.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr const char* list_purpose = "knn: the workspace for a query's candidates";

/// The fewest queries to a block that leave no last wave of blocks nearly empty.
int queries_per_block(Index n, const SearchShape& shape) {
  const Index blocks = divide_up(divide_up(n, shape.most_queries), shape.resident_blocks) * shape.resident_blocks;
  return static_cast<int>(std::max<Index>(divide_up(n, blocks), shape.least_queries));
}

SearchPlan plan_with(Index splits, const NeighborJob& job, const SearchShape& shape) {
  const Index k = job.indices.cols;
  const TileOrder order(divide_up(job.points.rows, shape.points));
  const Index seen = std::min(job.points.rows, divide_up(order.tiles, splits) * shape.points);
  // Between two scheduled prunings about k points arrive, give or take √(2k).
  const Index room = 2 * k + 4 * static_cast<Index>(std::sqrt(k)) + warp_size;
  const Index kept = std::min(k, seen);
  const Index capacity = std::min(room, seen);
  const Index run = splits * kept + (job.seeded ? k : 0);
  if (capacity > INT_MAX / 2) throw OutOfMemory(std::string(list_purpose) + " is too large: it would hold over 2^30");
  const int queries = queries_per_block(job.queries.rows, shape);
  return {order, queries, static_cast<int>(splits), static_cast<int>(kept), static_cast<int>(capacity), run};
}

/// The candidates of a query beside its finalists: first its lists, and then the merge's second buffer.
Index spare_per_query(const SearchPlan& plan) { return std::max(Index{plan.splits} * plan.capacity, plan.run); }

Index bytes_per_query(const SearchPlan& plan) { return (plan.run + spare_per_query(plan)) * Index{sizeof(Candidate)}; }

/// Takes enough splits to fill the GPU, and several times over if each is still long enough to repay its first loose
/// bounds. Their lists stay within the budget, and small beside the points or the matrix that is not stored.
SearchPlan plan_search(const NeighborJob& job, const SearchShape& shape, Index budget) {
  const Index n = job.queries.rows;
  const SearchPlan least = plan_with(1, job, shape);
  const Index resident = shape.resident_blocks;
  const Index blocks = divide_up(n, least.queries);
  constexpr Index waves = 6;
  constexpr Index least_steps = 2048;
  const Index long_splits = least.order.tiles * job.points.cols / least_steps;
  Index splits = std::clamp<Index>(
      std::max(resident / blocks, std::min(divide_up(waves * resident, blocks), long_splits)), 1, least.order.tiles);
  const Index modest = std::max({job.points.bytes() / n, job.points.rows / 2, 2 * bytes_per_query(least)});
  while (splits > 1 && bytes_per_query(plan_with(splits, job, shape)) > std::min(budget / n, modest))
    splits -= (splits + 7) / 8;
  return plan_with(splits, job, shape);
}

Array allocate_candidates(Device& device, Index count) {
  return allocate(device, ScalarType::index, count * Index{sizeof(Candidate) / sizeof(Index)}, 1, list_purpose);
}

template <class T>
void run(Stream& stream, Device& device, const NeighborJob& job, SearchPlan plan) {
  const Index n = job.queries.rows;
  const Index k = job.indices.cols;
  const Launcher launcher(stream);
  const Array finalists = allocate_candidates(device, n * plan.run);
  const Array spare = allocate_candidates(device, n * spare_per_query(plan));
  plan.finalists = static_cast<Candidate*>(finalists.data);
  plan.lists = static_cast<Candidate*>(spare.data);
  const Strided<Index> indices(job.indices);
  const Strided<T> distances(job.distances);
  const auto seed = [=] __device__(Index query, Index j, Index /*member*/) {
    plan.finalists[(query + 1) * plan.run - k + j] = {Keys<T>::of(distances(plan.rows[query], j)),
                                                      indices(plan.rows[query], j)};
  };
  if (job.seeded) launcher.for_each({n, k}, seed);
  search<T>(stream, job, plan);

  const Candidate* const sorted = sort_finalists(launcher, plan.finalists, plan.lists, n, plan.run, k);
  launcher.for_each({n, k}, [=] __device__(Index query, Index j, Index /*member*/) {
    const Candidate winner = j < plan.run ? sorted[query * plan.run + j] : blank<T>();
    indices(plan.rows[query], j) = winner.index;
    distances(plan.rows[query], j) = Keys<T>::distance(winner.key);
  });
}

}  // namespace

void search_directly(Stream& stream, Device& device, const NeighborJob& job, const unsigned* chosen) {
  with_real(job.points.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const SearchShape shape = search_shape<T>(stream, job);
    const Index budget = job.budget.share(Use::top_k);
    const Index n = job.queries.rows;
    const Index fitting = std::max<Index>(budget / bytes_per_query(plan_with(1, job, shape)), 1);
    const Index group = divide_up(n, divide_up(n, fitting));
    for (Index first = 0; first < n; first += group) {
      NeighborJob part = job;
      part.queries = rows_of(job.queries, first, std::min(group, n - first));
      SearchPlan plan = plan_search(part, shape, budget);
      plan.rows = {chosen, first};
      run<T>(stream, device, part, plan);
    }
  });
}

}  // namespace eigenlift::detail::gpu
