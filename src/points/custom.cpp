// Custom metrics on the interpreter. Each pass adds the terms of a few coordinates to a tile of sums, in the order of
// the direct kernels, so that a compiled metric has the same bits.
#include "src/metrics/custom.hpp"

#include <algorithm>
#include <array>

#include "src/metrics/protocol.hpp"
#include "src/ops/arrays.hpp"
#include "src/points/backend.hpp"
#include "src/points/condensed.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {
namespace {

/// Appends a program, which pushes its result.
void append_program(Pass& pass, const Pass& program, const std::array<View, 2>& arguments) {
  for (int s = 0; s < program.size; ++s) {
    Step& step = pass.steps[pass.size++] = program.steps[s];
    if (step.source == Source::distance) step.set_memory(arguments[static_cast<std::size_t>(step.offset)]);
  }
  pass.types = std::max(pass.types, program.types);
  pass.type = program.type;
}

/// A matrix of pairs. x and y show the first coordinate of each pair's points.
struct PairMatrix {
  View x;
  View y;
  View out;
};

class CustomJob {
 public:
  CustomJob(Device& device, const DistanceJob& job)
      : device_(device), job_(job), programs_(job.metric.custom->in(job.out.type)) {}

  /// A pass has two dimensions and a batch has three, so the shortest is a loop.
  void run() const {
    const View& out = job_.out;
    if (job_.condensed) return run_condensed();
    const std::array sizes{out.count, out.cols, out.rows};
    const auto looped = static_cast<std::size_t>(std::min_element(sizes.begin(), sizes.end()) - sizes.begin());
    const std::size_t down = looped == 2 ? 0 : 2;
    const std::size_t across = looped == 1 ? 0 : 1;
    for (Index k = 0; k < sizes[looped]; ++k) {
      const auto slice = [&](const View& all, const std::array<Index, 3>& strides) {
        return View{all.data, all.type, 0, 0, strides[down], strides[across], 1, strides[looped]}.member(k).block(
            0, 0, sizes[down], sizes[across]);
      };
      compute({slice(job_.x, {job_.x.batch_stride, 0, job_.x.row_stride}),
               slice(job_.y, {job_.y.batch_stride, job_.y.row_stride, 0}),
               slice(out, {out.batch_stride, out.col_stride, out.row_stride})});
    }
  }

 private:
  /// Tiles of a matrix that leave room for so many bytes a pair.
  TileGrid tiles_for(Index rows, Index cols, Index bytes) const {
    const Index size =
        std::clamp<Index>(Budget(device_).share(Use::lazy_tile) / bytes, 1, device_.distance().ample_tile() / 4);
    TileGrid tiles{{rows, cols}, rows, cols};
    while (tiles.size() > size) tiles = tiles.halved();
    return tiles;
  }

  void run_condensed() const {
    const Index n = job_.x.rows;
    TileGrid tiles = tiles_for(n, job_.y.rows, size_of(job_.out.type));
    tiles.lower = true;
    const Array memory = allocate(device_, job_.out.type, tiles.height, tiles.width, "a tile of distances");
    tiles.for_each([&](const Window& tile) {
      const auto [row, col] = tile.origin;
      const View values = memory.block(0, 0, tile.rows, tile.cols);
      CustomJob(device_, {job_.metric, rows_of(job_.x, row, tile.rows), rows_of(job_.y, col, tile.cols), values}).run();
      for (Index j = col; j < col + tile.cols && j + 1 < row + tile.rows; ++j) {
        const Index first = std::max(row, j + 1);
        const View column = values.block(first - row, j - col, row + tile.rows - first, 1);
        copy(device_, column, rows_of(job_.out, condensed_index(n, first, j), column.rows));
      }
    });
  }

  void compute(const PairMatrix& pairs) const {
    const Index d = job_.metric.terms;
    constexpr Index chunk = Summed<float>::chunk;
    const TileGrid tiles = tiles_for(pairs.out.rows, pairs.out.cols, size_of(pairs.out.type));
    const Array memory = allocate(device_, pairs.out.type, tiles.height, tiles.width, "a custom metric's sums");
    tiles.for_each([&](const Window& tile) {
      const PairMatrix part{block_of(pairs.x, tile), block_of(pairs.y, tile), block_of(pairs.out, tile)};
      const View sums = memory.block(0, 0, tile.rows, tile.cols);
      fill(device_, sums, {});
      if (d > chunk) fill(device_, part.out, {});
      for (Index first = 0; first < d; first += chunk) {
        add_terms(part, first, std::min(first + chunk, d), sums);
        if (d > chunk) device_.distance().fold(part.out, sums);
      }
      if (d <= chunk) copy(device_, sums, part.out);
      if (programs_.finish.size == 1 && programs_.finish.steps[0].source == Source::distance) return;
      Pass finish;
      append_program(finish, programs_.finish, {part.out, {}});
      store(device_, finish, part.out);
    });
  }

  /// Adds some coordinates' terms to `sum`.
  void add_terms(const PairMatrix& pairs, Index first, Index end, const View& sum) const {
    const Formula& metric = job_.metric;
    const auto coordinate = [](View points, Index stride, Index k) {
      points.batch_stride = stride;
      return points.member(k);
    };
    const View weights{const_cast<void*>(metric.weights.values), pairs.x.type, 1, 1, 0, 0};
    for (Index k = first; k < end;) {
      Pass pass;
      pass.read(sum);
      for (; k < end && pass.size + programs_.term.size + 2 <= Pass::max_steps; ++k) {
        std::array arguments{coordinate(pairs.x, job_.x.col_stride, k), coordinate(pairs.y, job_.y.col_stride, k)};
        if (metric.swapped) std::swap(arguments[0], arguments[1]);
        append_program(pass, programs_.term, arguments);
        if (weights.data != nullptr) pass.then(Op::multiply).last().set_memory(coordinate(weights, 1, k));
        pass.then(Op::add).last().source = Source::stack;
      }
      store(device_, pass, sum);
    }
  }

  Device& device_;
  const DistanceJob job_;
  const CustomMetric::Programs& programs_;
};

}  // namespace

void compute_pairs(Device& device, const DistanceJob& job) {
  if (job.metric.custom == nullptr) return device.distance().pairwise(job);
  if (!device.distance().pairwise_custom(job)) CustomJob(device, job).run();
}

}  // namespace eigenlift::detail
