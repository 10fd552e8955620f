// Searches on the GPU: each job goes where the planner sends it.
#include <climits>

#include "cuda/backend/areas.hpp"
#include "cuda/backend/planner.hpp"
#include "cuda/pairs/direct/compiled_pairs.cuh"
#include "cuda/pairs/direct/direct.hpp"
#include "cuda/runtime/launcher.cuh"
#include "cuda/search/filter/filter.hpp"
#include "cuda/search/select/search.hpp"
#include "cuda/search/tree/tree.hpp"
#include "src/search/portable_backend.hpp"

namespace eigenlift::detail::gpu {
namespace {

class CudaSearch final : public PortableSearch<Launcher> {
 public:
  explicit CudaSearch(const JobContext& context) : PortableSearch(Launcher(context.stream)), context_(context) {}

  SearchCosts costs(const Formula& metric, const View& points) const override {
    return search_costs(context_, metric, points);
  }

  bool packs(const Formula& metric, ScalarType type, Index d) const override {
    return can_filter(context_, metric) && worth_packing(type, d);
  }
  Array pack(const Formula& metric, const View& points, const Budget& budget) override {
    return pack_points(context_, metric, points, budget);
  }

  void nearest(const NeighborJob& job) override {
    if (filters_bits(context_, job) && search_bits_by_filter(context_, job)) return;
    searches_by_filter(context_, job) ? search_by_filter(context_, job)
                                      : search_directly(context_.stream, context_.device, job);
  }

  bool select(const PairFormula& formula, const NeighborJob& job) override {
    constexpr Index waves = 2;  // Each split fills lists of its own.
    const Index k = job.indices.cols;
    if (formula.pass().rows > UINT_MAX || formula.pass().type == ScalarType::boolean) return false;
    CompiledPairs::Request request{count_steps(formula) + 2 * steps_of_tiles, Rounding::exact, nullptr, k};
    request.most_bytes *= 2;  // Sifting a tile takes as long again as storing it.
    const CompiledPairs compiled(context_, kernels_, formula, request);
    if (!compiled) return false;
    const PairGrid grid = compiled.plan(k * Index{sizeof(Candidate)}, waves);
    const Index splits = compiled.splits(grid);
    const Array heaps =
        allocate(context_.device, ScalarType::index, 2 * k, job.indices.rows * splits, "a search's workspace");
    compiled.launch(grid, {heaps.data});
    merge(Heaps{static_cast<Candidate*>(heaps.data), k, splits}, job);
    return true;
  }

  void traverse(const TreeJob& job) override { traverse_tree(context_.stream, job); }

  void accumulate(Device& device, const View& counts) override { gpu::accumulate(context_.stream, device, counts); }

  void sort_lists(Device& device, const RadiusLists& lists, const Budget& budget) override {
    gpu::sort_lists(context_.stream, device, lists, budget);
  }

 private:
  void sort_pairs(Device& device, const View& keys, const View& rows, int bits) override {
    gpu::sort_pairs(context_.stream, device, keys, rows, bits);
  }

  JobContext context_;
  KernelCache kernels_{context_.stream, context_.paths};
};

}  // namespace

std::unique_ptr<SearchBackend> make_search(const JobContext& context) { return std::make_unique<CudaSearch>(context); }

}  // namespace eigenlift::detail::gpu
