// Coefficient-wise work on the CPU: passes are cut into pieces for the threads.
#include <algorithm>
#include <array>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/kernels/kernels.hpp"
#include "src/cpu/launcher.hpp"
#include "src/cpu/tallies.hpp"
#include "src/ops/kernels.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/host_memory.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// The coefficients in a piece: some ten microseconds of work.
constexpr Index piece_size = 16384;

/// Columns shorter than this waste more on decoding than strided access to their rows costs.
constexpr Index shortest_strip = 32;

/// Calls `tallies(row, col)` for the corner of each height × width piece, and evaluates that piece.
template <class Tallies>
void run_pieces(const Pass& pass, Index height, Index width, bool along_rows, const Tallies& tallies) {
  const Index down = divide_up(pass.rows, height);
  const double nanoseconds = 0.3 * pass.size * static_cast<double>(pass.rows) * static_cast<double>(pass.cols);
  const auto evaluate = pass.types != TypeSet::all ? kernels().evaluate : +[](const Piece& piece) {
    PieceEvaluator<ComplexLanes>(piece).run();
  };
  parallel_for(down * divide_up(pass.cols, width), threads_for(nanoseconds), [&](Index task, int /*worker*/) {
    const Index row = task % down * height;
    const Index col = task / down * width;
    evaluate({pass, row, col, std::min(height, pass.rows - row), std::min(width, pass.cols - col), along_rows,
              tallies(row, col)});
  });
}

void store(Pass& pass) {
  if (pass.rows < std::min(shortest_strip, pass.cols)) pass.transpose();
  // A piece that reads or writes across the grain is short, so that each cache line serves the next columns too.
  const bool turns = pass.inputs_along_rows() > 0 || (pass.cols > 1 && pass.out_strides.row != 1);
  const Index height = std::min(pass.rows, turns ? 256 : piece_size);
  run_pieces(pass, height, piece_size / height, false, [](Index, Index) { return nullptr; });
}

/// The cuts depend on the shape alone, so the bits do not depend on the number of threads.
void reduce(Pass& pass) {
  const Index results = pass.cols;
  const Index length = pass.rows;
  const bool along_rows =
      results >= shortest_strip && (length < shortest_strip || pass.inputs_along_rows() > pass.inputs_down_columns());
  const Index side_by_side = std::min(results, along_rows ? Piece::most_open : divide_up(piece_size, length));

  constexpr Index enough_pieces = 64;
  const Index most_splits = divide_up(enough_pieces, divide_up(results, side_by_side));
  const Index span = std::max({divide_up(length, most_splits), piece_size / side_by_side, Index{256}});
  const Index splits = divide_up(length, span);
  std::vector<Accumulator> tallies(static_cast<std::size_t>(splits > 1 || pass.whole ? splits * results : 0));
  const auto tallies_at = [&](Index start, Index result) {
    return tallies.empty() ? nullptr : tallies.data() + start / span * results + result;
  };
  if (along_rows) {
    pass.transpose();
    run_pieces(pass, side_by_side, span, true, [&](Index row, Index col) { return tallies_at(col, row); });
  } else {
    run_pieces(pass, span, side_by_side, false, tallies_at);
  }
  if (!tallies.empty()) deliver_tallies(pass, tallies, results);
}

/// A thread takes so many columns at a time, with their sums for each row of the result side by side.
template <class T, int Width>
void add_by_index(Device& device, const View& from, const View& indices, const View& to, int threads) {
  using States = std::array<typename TermSum<T>::State, Width>;
  const Array memory = allocate(device, ScalarType::float64, to.rows, threads * Index{sizeof(States) / sizeof(double)},
                                "scatter_add_rows' workspace");
  parallel_for(divide_up(to.cols, Width), threads, [&](Index group, int worker) {
    const TermSum<T> sum;
    const Index first = group * Width;
    std::array<const T*, Width> columns;  // Past the end, the last again.
    for (int c = 0; c < Width; ++c) columns[c] = &Strided<const T>(from)(0, std::min(first + c, to.cols - 1));
    const auto* const rows = static_cast<const Index*>(indices.data);
    const Index count = from.rows;
    const Index stride = from.row_stride;
    States* const states = static_cast<States*>(memory.data) + worker * to.rows;
    std::fill_n(states, to.rows, States{});
    for (Index i = 0; i < count; ++i) {
      __builtin_prefetch(states + rows[std::min(i + 64, count - 1)]);
      States& own = states[rows[i]];
      for (int c = 0; c < Width; ++c)
        sum.merge(own[c], sum.template of<1>([&](int /*lane*/) { return columns[c][i * stride]; }, 1));
    }
    const Strided<T> results(to);
    const Index width = std::min<Index>(Width, to.cols - first);
    for (Index i = 0; i < to.rows; ++i) {
      for (Index c = 0; c < width; ++c) results(i, first + c) = sum.result(states[i][c]);
    }
  });
}

class CpuElementwise final : public PortableElementwise<Launcher> {
 public:
  using PortableElementwise::PortableElementwise;

  void copy(const View& from, const View& to) override { copy_on_host(from, to, omp_get_max_threads()); }
  void run(Device& /*device*/, Pass& pass) override { pass.reduction == Reduction::none ? store(pass) : reduce(pass); }

  void scatter_add(Device& device, const View& from, const View& indices, const View& to) override {
    const int threads = static_cast<int>(std::min<Index>(threads_for(2 * static_cast<double>(from.size())), to.cols));
    with_field(to.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      constexpr Index width = 4;
      constexpr Index cached_bytes = 8 << 20;  // Several columns share the indices, which pays while their sums fit.
      const Index bytes = width * to.rows * Index{sizeof(typename TermSum<T>::State)};
      const bool wide = to.cols >= width * threads && bytes <= std::min(cached_bytes, Budget(device).left() / threads);
      (wide ? add_by_index<T, width> : add_by_index<T, 1>)(device, from, indices, to, threads);
    });
  }
};

}  // namespace

ElementwiseBackend& elementwise() {
  static auto* const backend = new CpuElementwise(Launcher());  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
