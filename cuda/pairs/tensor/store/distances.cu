// Runs a distance job as a matrix product: plan, pack, multiply and finish, redo.
#include <algorithm>
#include <optional>

#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/pairs/tensor/prepare/packing.cuh"
#include "cuda/pairs/tensor/store/epilogue.cuh"
#include "cuda/pairs/tensor/tensor.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// The tiles in flight then form a square, which shares the most panels in the L2 cache.
constexpr unsigned store_band = 8;

/// Moves the results of a part of a condensed job to their places.
template <class T>
void place_condensed(Stream& stream, const Pairs<T>& part, const Pairs<T>& whole, Cell origin) {
  Launcher(stream).for_each({part.n, part.m}, [=] __device__(Index i, Index j, Index /*member*/) {
    if (i >= part.first_row(j))
      whole.out.data[whole.offset(origin.row + i, origin.col + j, 0)] = part.out.data[part.offset(i, j, 0)];
  });
}

/// A job goes whole if its workspace can be had, and otherwise in the largest square parts for which one can. They
/// share the plan, and are made of the same cells, so each pair has the same bits either way.
template <class T>
class TensorJob : JobContext {
 public:
  TensorJob(const JobContext& context, const DistanceJob& job)
      : JobContext(context),
        job_(job),
        metric_(job.metric, job.x.cols),
        planning_(context, metric_, job.x, job.y, job.out.count, true),
        x_is_y_(are_same_points(job.x, job.y, job.out.count)) {}

  bool run() {
    if (!planning_.applies()) return false;
    if (!run_whole()) run_in_parts();
    if (paths.reports) {
      const Plan plan = planning_.read_plan(device);
      paths.outcome = {plan.tier, plan.split != 0, doubtful_};
    }
    return true;
  }

 private:
  /// The memory for one part. It is all taken before anything is written.
  struct PartMemory {
    Packing<T> packing;
    Workspace workspace;
    unsigned* doubts = nullptr;
    T* results = nullptr;

    PartMemory(Device& device, const Planning<T>& planning, const View& x, const View& y, Index members, bool x_is_y,
               bool holds_results)
        : packing(device, planning, x, y, members, x_is_y) {
      workspace.reserve(doubts, members * divide_up(x.rows, block_points) * divide_up(y.rows, block_points));
      if (holds_results) workspace.reserve(results, x.rows * y.rows);
      workspace.allocate(device);
    }
  };

  static View part_of(const View& points, Index member, Index first, Index size) {
    return points.member(member).block(first, 0, std::min(size, points.rows - first), points.cols);
  }

  bool run_whole() {
    std::optional<PartMemory> memory;
    try {
      memory.emplace(device, planning_, job_.x, job_.y, job_.out.count, x_is_y_, false);
      memory->packing.load(device, job_.x, job_.y);
      planning_.run(stream, device, memory->packing.x_rows(), memory->packing.y_rows());
    } catch (const OutOfMemory&) {
      return false;
    }
    compute(*memory, job_, 0, x_is_y_ && !job_.condensed);
    return true;
  }

  void run_in_parts() {
    planning_.run(stream, device, job_.x, job_.y);
    std::optional<PartMemory> memory;
    Index size = round_up(std::max(job_.x.rows, job_.y.rows), block_points);
    while (!memory) {
      try {
        memory.emplace(device, planning_, part_of(job_.x, 0, 0, size), part_of(job_.y, 0, 0, size), 1,
                       x_is_y_ && size >= job_.x.rows, job_.condensed);
      } catch (const OutOfMemory&) {
        if (size == block_points) throw;
        size = divide_up(size, 2 * block_points) * block_points;
      }
    }
    const TileGrid parts{{job_.x.rows, job_.y.rows}, size, size, x_is_y_ || job_.condensed};
    for (Index member = 0; member < job_.out.count; ++member)
      parts.for_each([&](const Window& part) { run_part(*memory, member, part.origin, size); });
  }

  void run_part(PartMemory& memory, Index member, Cell origin, Index size) {
    const View x = part_of(job_.x, member, origin.row, size);
    const View y = part_of(job_.y, member, origin.col, size);
    const bool diagonal = origin.row == origin.col;
    memory.packing.load(device, x, y);
    if (job_.condensed) {
      const DistanceJob part{job_.metric, x, y, {memory.results, x.type, x.rows, y.rows, 1, x.rows}, diagonal};
      compute(memory, part, member, false);
      place_condensed(stream, Pairs<T>(part), Pairs<T>(job_), origin);
    } else {
      const View out = job_.out.member(member);
      const DistanceJob part{job_.metric, x, y, out.block(origin.row, origin.col, x.rows, y.rows)};
      compute(memory, part, member, x_is_y_ && diagonal);
      if (x_is_y_ && !diagonal) copy(device, part.out.transposed(), out.block(origin.col, origin.row, y.rows, x.rows));
    }
  }

  /// Takes a part whose points are loaded through the remaining steps.
  void compute(PartMemory& memory, DistanceJob part, Index first_member, bool mirrored) {
    Packing<T>& packing = memory.packing;
    packing.pack(stream, planning_, first_member);
    part.x = packing.x_rows();
    part.y = packing.y_rows();
    const bool aligned = !job_.condensed && has_aligned_rows(job_.out.transposed(), 32);
    const Output<T> output{Pairs<T>(part), metric_, mirrored, aligned, planning_.plan(), memory.doubts};
    const Index cells = output.cells();
    set_bytes(stream, memory.doubts, cells, 0);
    if constexpr (sizeof(T) == 4) multiply<SplitHalf>(packing, output);
    multiply<FullDouble>(packing, output);
    redo_doubtful(stream, card_, output);
    if (paths.reports) count_doubtful(memory.doubts, cells);
  }

  template <class Layout>
  void multiply(const Packing<T>& packing, const Output<T>& output) const {
    using Real = typename Layout::Real;
    const StoreEpilogue<Real, T> store{output, packing.x().template terms<Real>(), packing.y().template terms<Real>()};
    if (!planning_.allows(store.tier)) return;
    const auto members = static_cast<unsigned>(output.pairs.count);
    const bool triangle = output.mirrored || output.pairs.condensed;
    launch_tiles<Layout>(
        stream, card_,
        {packing.x().panels, packing.y().panels, steps_for<Layout>(output.pairs.d), members, triangle, store_band},
        store);
  }

  void count_doubtful(unsigned* doubts, Index cells) {
    for (const float word : peek<float>(device, {doubts, ScalarType::float32, cells, 1, 1, cells}))
      doubtful_ += bit_cast<unsigned>(word);
  }

  const DistanceJob& job_;
  const Card card_ = card();
  const SumOfSquares<T> metric_;
  Planning<T> planning_;
  const bool x_is_y_;
  Index doubtful_ = 0;
};

}  // namespace

bool store_by_product(const JobContext& context, const DistanceJob& job) {
  EIGENLIFT_ASSERT(job.out.row_stride == 1);
  return with_real(job.out.type, [&](auto tag) { return TensorJob<typename decltype(tag)::type>(context, job).run(); });
}

}  // namespace eigenlift::detail::gpu
