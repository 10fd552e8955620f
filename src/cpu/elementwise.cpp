// Coefficient-wise work on the CPU: passes are cut into pieces for the threads.
#include <algorithm>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/kernels/kernels.hpp"
#include "src/cpu/launcher.hpp"
#include "src/cpu/tallies.hpp"
#include "src/ops/kernels.hpp"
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

/// A thread takes a column at a time, with a sum for each row of the result.
template <class T>
void add_by_index(Device& device, const View& from, const View& indices, const View& to) {
  using State = typename Sum<T>::State;
  const int threads = static_cast<int>(std::min<Index>(threads_for(2 * static_cast<double>(from.size())), to.cols));
  const Array memory = allocate(device, ScalarType::float64, to.rows, threads * Index{sizeof(State) / sizeof(double)},
                                "scatter_add_rows' workspace");
  parallel_for(to.cols, threads, [&](Index j, int worker) {
    const Sum<T> sum;
    const Strided<const T> terms(from);
    const Strided<T> results(to);
    const auto* const rows = static_cast<const Index*>(indices.data);
    State* const states = static_cast<State*>(memory.data) + worker * to.rows;
    std::fill_n(states, to.rows, State{});
    for (Index i = 0; i < from.rows; ++i) {
      __builtin_prefetch(states + rows[std::min(i + 64, from.rows - 1)]);
      sum.merge(states[rows[i]], sum.template of<1>([&](int /*lane*/) { return terms(i, j); }, 1));
    }
    for (Index i = 0; i < to.rows; ++i) results(i, j) = sum.result(states[i]);
  });
}

class CpuElementwise final : public PortableElementwise<Launcher> {
 public:
  using PortableElementwise::PortableElementwise;

  void copy(const View& from, const View& to) override { copy_on_host(from, to, omp_get_max_threads()); }
  void run(Device& /*device*/, Pass& pass) override { pass.reduction == Reduction::none ? store(pass) : reduce(pass); }

  void scatter_add(Device& device, const View& from, const View& indices, const View& to) override {
    with_field(to.type, [&](auto tag) { add_by_index<typename decltype(tag)::type>(device, from, indices, to); });
  }
};

}  // namespace

ElementwiseBackend& elementwise() {
  static auto* const backend = new CpuElementwise(Launcher());  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
