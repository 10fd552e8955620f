// Runs a distance job as a matrix product: pack, multiply and finish, redo.
#include <numeric>

#include "cuda/product/finish.cuh"
#include "cuda/product/packing.cuh"
#include "cuda/product/product.hpp"
#include "cuda/product/tiles.cuh"

namespace eigenlift::detail::gpu {
namespace {

/// The tiles in flight then form a square, which shares the most panels in the L2 cache.
constexpr unsigned band = 8;

template <class Layout, class T>
void multiply(const Stream& stream, const Card& card, const Packing<T>& packing, const Output<T>& output) {
  using Real = typename Layout::Real;
  const StoreDistances<Real, T> store{output, packing.x().template terms<Real>(), packing.y().template terms<Real>()};
  if (!packing.offers(store.tier)) return;
  const Product product{packing.x().panels,
                        packing.y().panels,
                        steps_for<Layout>(output.pairs.d),
                        static_cast<unsigned>(output.pairs.count),
                        output.mirrored || output.pairs.condensed,
                        band};
  launch_tiles<Layout>(stream, card, product, store);
}

void report(const Plan& plan, const unsigned* doubts, Index cells) {
  std::vector<unsigned> counts(cells);
  check(cudaMemcpy(counts.data(), doubts, counts.size() * sizeof(unsigned), cudaMemcpyDefault), "reading the counts");
  probe->outcome = {plan.tier, plan.split != 0, std::accumulate(counts.begin(), counts.end(), Index{0})};
}

template <class T>
bool run(Stream& stream, Device& device, DistanceJob job, const Card& card) {
  const SumOfSquares<T> metric(job.metric, job.x.cols);
  const Index cells = job.out.count * divide_up(job.x.rows, block_points) * divide_up(job.y.rows, block_points);
  unsigned* doubts = nullptr;
  Workspace workspace;
  workspace.reserve(doubts, cells);
  Packing<T> packing(card, metric, job.x, job.y, job.out.count, true);
  if (!workspace.try_allocate(device) || !packing.run(stream, device)) return false;

  job.x = packing.x_rows();
  job.y = packing.y_rows();
  const Output<T> output{Pairs<T>(job),
                         metric,
                         packing.one_side() && !job.condensed,
                         !job.condensed && has_aligned_rows(job.out.transposed(), 32),
                         packing.plan(),
                         doubts,
                         packing.x().panels.blocks,
                         packing.y().panels.blocks};
  set_bytes(stream, doubts, cells, 0);
  if constexpr (sizeof(T) == 4) multiply<SplitHalf>(stream, card, packing, output);
  multiply<FullDouble>(stream, card, packing, output);
  redo_doubtful(stream, card, output);
  if (probe != nullptr) report(packing.read_plan(device), doubts, cells);
  return true;
}

}  // namespace

bool product_distances(Stream& stream, Device& device, const DistanceJob& job) {
  if (job.out.row_stride != 1) return false;
  const auto card = card_for_product(stream, job.metric, job.x, job.y, job.condensed ? 0.5 : job.out.count);
  return card && with_real(job.out.type,
                           [&](auto tag) { return run<typename decltype(tag)::type>(stream, device, job, *card); });
}

}  // namespace eigenlift::detail::gpu
