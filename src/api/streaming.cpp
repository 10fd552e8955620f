// cdist_into and pdist_into: the checks on a destination, which is written while the inputs are still being read.
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "eigenlift/core/distance.hpp"
#include "src/api/pairs_among.hpp"
#include "src/api/place.hpp"
#include "src/eval/placement.hpp"
#include "src/graph/host_copy.hpp"
#include "src/points/streaming.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/host_memory.hpp"

namespace eigenlift::detail {
namespace {

/// The addresses of a view's coefficients, counted in coefficients, as lines of ascending addresses.
class Lattice {
 public:
  explicit Lattice(const View& view)
      : first_(static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data)) / size_of(view.type)),
        along_(ascending(view.rows, view.row_stride)),
        across_(ascending(view.cols, view.col_stride)) {
    if (across_.count > 1 && (along_.count == 1 || across_.stride < along_.stride)) std::swap(along_, across_);
  }

  bool repeats() const {
    if (along_.stride == 0) return true;
    const Index common = std::gcd(along_.stride, across_.stride);
    return across_.stride / common < along_.count && along_.stride / common < across_.count;
  }

  /// This one must not repeat. Blocks of one matrix may interleave without meeting, so those take a full search.
  bool meets(const Lattice& other) const {
    if (other.last() < first_ || last() < other.first_) return false;
    for (Index j = 0; j < other.across_.count; ++j) {
      for (Index i = 0; i < other.along_.count; ++i) {
        if (holds(other.first_ + i * other.along_.stride + j * other.across_.stride)) return true;
      }
    }
    return false;
  }

 private:
  struct Axis {
    Index count;
    Index stride;

    Index reach() const { return (count - 1) * stride; }
  };

  /// Moves the first address to the low end of a descending axis.
  Axis ascending(Index count, Index stride) {
    if (stride < 0) first_ += (count - 1) * stride;
    return {count, count == 1 ? 1 : std::abs(stride)};
  }

  Index last() const { return first_ + along_.reach() + across_.reach(); }

  bool holds(Index address) const {
    if (address < first_) return false;
    for (Index line = std::min((address - first_) / across_.stride, across_.count - 1); line >= 0; --line) {
      const Index offset = address - first_ - line * across_.stride;
      if (offset > along_.reach()) break;
      if (offset % along_.stride == 0) return true;
    }
    return false;
  }

  Index first_;
  Axis along_;
  Axis across_;
};

Array checked_host_memory(const char* function, const View& out, std::initializer_list<Operand*> inputs) {
  const Lattice written(out);
  if (written.repeats())
    throw ArgumentError(message(function, ": the destination overlaps itself, with strides of ", out.row_stride,
                                " and ", out.col_stride));
  char name = 'X';
  for (const Operand* input : inputs) {
    const bool in_place = !input->value && input->narrow == Narrow::none;
    if (in_place && input->cols > 0 && written.meets(Lattice(input->host().view)))
      throw ArgumentError(
          message(function, ": the destination overlaps ", name, ", which is read while it is written"));
    ++name;
  }
  advise_huge_pages(out);
  return {out, nullptr};
}

Window shape_of(const Destination& out) {
  const View* host = std::get_if<View>(&out);
  return host != nullptr ? Window{host->rows, host->cols} : std::get<Place>(out).window();
}

/// Calls `write` with the memory of a destination that is not empty. A matrix that is both an input
/// and the destination is copied first.
void write_to(const char* function, const Destination& out, std::initializer_list<Operand*> inputs,
              const std::function<void(const Array&)>& write) {
  const View* const host = std::get_if<View>(&out);
  if (host == nullptr) detach_from(std::get<Place>(out), inputs);
  const Operation operation(function);
  if (host == nullptr) return write_in_place(std::get<Place>(out), inputs, false, write);
  for (Operand* input : inputs) {
    if (input->value && spans_meet(*host, users_memory(*input->value))) input->value = copy_of(*input->value);
  }
  write(checked_host_memory(function, *host, inputs));
}

enum class Form { plain, transposed, condensed };

void stream(const char* function, const Array& out, const Operand& x, const Operand& y, Form form,
            MetricDefinition metric, const Progress& progress) {
  const FloatModeScope standard;
  // The download sets the pace, and so the direct kernel's bits are free: they do not show the tiling.
  metric.direct = true;
  Preparation preparation(function, out.buffer ? out.device() : current_device(), metric, out.type, x.cols);
  const Arguments points(x, y);
  if (form != Form::plain) preparation.swap_sides();
  stream_distances(preparation, points.x, points.y, out, form == Form::condensed, progress);
}

void report_nothing_to_do(const Progress& progress) {
  if (progress) progress(1);
}

}  // namespace

void stream_cross_distances(const Destination& out, Operand& x, Operand& y, const MetricDefinition& metric,
                            const Progress& progress) {
  constexpr const char* function = "cdist_into";
  check_coordinates(function, Argument(x), Argument(y), metric);
  if (const Window given = shape_of(out); given.rows != x.rows || given.cols != y.rows)
    throw ShapeError(message(function, ": the destination is ", shape(given), ", but the result is ",
                             shape(x.rows, y.rows), "; it is not resized"));
  if (x.rows == 0 || y.rows == 0) return report_nothing_to_do(progress);
  write_to(function, out, {&x, &y}, [&](const Array& target) {
    if (runs_along_rows(target))
      return stream(function, target.showing(target.transposed()), y, x, Form::transposed, metric, progress);
    stream(function, target, x, y, Form::plain, metric, progress);
  });
}

void stream_condensed_distances(const Destination& out, Operand& x, const MetricDefinition& metric,
                                const Progress& progress) {
  constexpr const char* function = "pdist_into";
  check_coordinates(function, Argument(x), Argument(x), metric);
  const Index pairs = pairs_among(x.rows, "pdist_into: the result");
  const Window given = shape_of(out);
  if (given.rows * given.cols != pairs || (given.rows > 1 && given.cols > 1))
    throw ShapeError(message(function, ": the destination is ", shape(given), ", but ", x.rows,
                             " points need a vector of ", pairs, "; it is not resized"));
  if (pairs == 0) return report_nothing_to_do(progress);
  write_to(function, out, {&x}, [&](const Array& target) {
    stream(function, given.cols == 1 ? target : target.showing(target.transposed()), x, x, Form::condensed, metric,
           progress);
  });
}

}  // namespace eigenlift::detail
