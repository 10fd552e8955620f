#include "src/eval/small.hpp"

#include <algorithm>

#include "src/graph/excerpts.hpp"
#include "src/ops/reducers.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/float_mode.hpp"

namespace eigenlift::detail {
namespace {

constexpr Index most_small = 256;

template <Index Bytes>
struct SmallNode : Node {
  SmallNode(ScalarType scalar, Index height, Index width) : Node(Op::small, scalar, height, width) {
    coefficients = memory;
  }
  alignas(double) std::byte memory[Bytes];
};

std::shared_ptr<Node> make_small(ScalarType type, Index rows, Index cols) {
  constexpr Index few = 64;
  if (rows * cols <= few) return std::make_shared<SmallNode<few * 8>>(type, rows, cols);
  return std::make_shared<SmallNode<most_small * 8>>(type, rows, cols);
}

bool is_constant(const SmallInput& x) {
  return x.node != nullptr && x.mutex == nullptr && (*x.node)->op == Op::constant;
}

/// Calls `visit(coefficient, k)` for a window of some memory, column by column.
template <class T, class Visit>
void for_each_in(const View& whole, const Window& window, const Visit& visit) {
  const auto offset = [&](Cell cell) { return cell.row * whole.row_stride + cell.col * whole.col_stride; };
  T* const first = static_cast<T*>(whole.data) + offset(window.origin);
  const Index down = offset(window.down);
  const Index right = offset(window.right);
  for (Index j = 0; j < window.cols; ++j) {
    for (Index i = 0; i < window.rows; ++i) visit(first[i * down + j * right], i + j * window.rows);
  }
}

/// Copies an argument's coefficients, if they are on the host.
template <class T>
bool load(const SmallInput& x, T* to) {
  const auto from = [&](const View& whole, const Window& window) {
    for_each_in<T>(whole, window, [&](T coefficient, Index k) { to[k] = coefficient; });
    return true;
  };
  if (x.node == nullptr) return from((*x.host)().view, {x.rows, x.cols});
  const auto lock = x.mutex != nullptr ? std::unique_lock(*x.mutex) : std::unique_lock<std::mutex>();
  Node& node = **x.node;
  if (node.op == Op::small) return from(small_view(node), *x.window);
  if (node.op == Op::constant) {
    std::fill_n(to, x.rows * x.cols, node.constant.as<T>());
    return true;
  }
  if (node.op != Op::stored) return false;
  const Stored stored(node, *x.window);
  return stored.storage().is_on_host() && from(stored.storage().on_host, stored.window());
}

constexpr bool is_exact_step(Op op) {
  const OpTraits traits = traits_of(op);
  return traits.arity > 0 && op != Op::cast && op != Op::select && takes(op, ScalarType::float64) && !gives_bool(op) &&
         (traits.cost == OpTraits::Cost::low || op == Op::divide || op == Op::sqrt);
}

/// a = a op b.
template <class T>
void apply(Op op, Index size, T* a, const T* b) {
  with_op(op, [&](auto tag) {
    constexpr Op step = decltype(tag)::value;
    if constexpr (is_exact_step(step)) {
      for (Index k = 0; k < size; ++k) a[k] = formula<step>(a[k], op_traits<step>.arity > 1 ? b[k] : T());
    }
  });
}

/// In groups, as a pass adds them.
template <int Width, class T>
void add_groups(const T* terms, Index size, WideSum& sum) {
  for (Index k = 0; k < size; k += Width)
    sum.add(Sum<T>().template of<Width>([&](int r) { return terms[k + r]; }, int(std::min<Index>(Width, size - k))));
}

/// Calls `work(Tag<T>)` in the standard float mode, and records it in the trace unless it declines.
template <class Run>
auto attempt(const char* name, ScalarType type, const Run& run) {
  const FloatModeScope standard;
  auto result = with_real(type, run);
  if (result) trace_call(name, true);
  return result;
}

}  // namespace

bool is_small(const SmallInput& x) {
  if (x.rows > most_small || x.cols > most_small || x.rows * x.cols > most_small || x.rows * x.cols == 0) return false;
  return traits_of(x.type).field == Field::real && current_context().automatic;
}

std::shared_ptr<Node> small_step(Op op, const SmallInput& a, const SmallInput& b) {
  if (!is_small(a) || !is_exact_step(op) || b.type != a.type) return nullptr;
  if (is_constant(a) && is_constant(b)) return nullptr;  // Any side makes these for nothing.
  return attempt("coefficient-wise step", a.type, [&](auto tag) -> std::shared_ptr<Node> {
    using T = typename decltype(tag)::type;
    T right[most_small];
    if (traits_of(op).arity > 1 && !load(b, right)) return nullptr;
    std::shared_ptr<Node> result = make_small(a.type, a.rows, a.cols);
    T* const left = static_cast<T*>(result->coefficients);
    if (!load(a, left)) return nullptr;
    apply(op, a.rows * a.cols, left, right);
    return result;
  });
}

std::optional<Number> small_sum(Op op, const SmallInput& a, const SmallInput& b) {
  if (!is_small(a) || b.type != a.type) return std::nullopt;
  return attempt("sum", a.type, [&](auto tag) -> std::optional<Number> {
    using T = typename decltype(tag)::type;
    T terms[most_small];
    T factors[most_small];
    if (!load(a, terms) || (op == Op::multiply && !load(b, factors))) return std::nullopt;
    const Index size = a.rows * a.cols;
    if (op != Op::stored) apply(op, size, terms, factors);
    WideSum sum{};
    add_groups<16>(terms, size - size % 16, sum);
    add_groups<4>(terms + (size - size % 16), size % 16, sum);
    return Number::of(Sum<T>().result(sum));
  });
}

std::shared_ptr<Node> small_product(const SmallInput& a, const SmallInput& b) {
  constexpr Index most_terms = 1024;
  if (!is_small(a) || !is_small(b) || a.type != b.type || a.rows * b.cols > most_small ||
      a.rows * a.cols * b.cols > most_terms)
    return nullptr;
  if (a.rows == 1 && b.cols == 1) {
    const std::optional<Number> sum = small_sum(Op::multiply, a, b);
    if (!sum) return nullptr;
    std::shared_ptr<Node> result = make_small(a.type, 1, 1);
    std::memcpy(result->coefficients, sum->bytes, static_cast<std::size_t>(size_of(a.type)));
    return result;
  }
  return attempt("product", a.type, [&](auto tag) -> std::shared_ptr<Node> {
    using T = typename decltype(tag)::type;
    T left[most_small];
    T right[most_small];
    if (!load(a, left) || !load(b, right)) return nullptr;
    std::shared_ptr<Node> result = make_small(a.type, a.rows, b.cols);
    for (Index j = 0; j < b.cols; ++j) {
      T* const column = static_cast<T*>(result->coefficients) + j * a.rows;
      std::fill_n(column, a.rows, T(0));
      for (Index k = 0; k < a.cols; ++k) {
        for (Index i = 0; i < a.rows; ++i) column[i] += left[i + k * a.rows] * right[k + j * b.rows];
      }
    }
    return result;
  });
}

bool small_write(Node& node, const Window& window, Op op, const SmallInput& source) {
  if (source.type != node.type) return false;
  return attempt("assignment", node.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    T values[most_small];
    T old[most_small];
    if (!load(source, values)) return false;
    const std::lock_guard lock(node.mutex);
    Storage& storage = *node.storage;
    // Anything more to look after is left to a Write.
    if (!storage.is_on_host() || storage.is_on_device() || !storage.excerpts.empty() || !storage.readings.empty() ||
        (storage.host_copy && storage.host_copy->protection != Protection::read_write))
      return false;
    if (op != Op::stored) {
      for_each_in<T>(storage.on_host, window, [&](T coefficient, Index k) { old[k] = coefficient; });
      apply(op, window.rows * window.cols, old, values);
    }
    const T* const results = op == Op::stored ? values : old;
    for_each_in<T>(storage.on_host, window, [&](T& coefficient, Index k) { coefficient = results[k]; });
    storage.blank = storage.counted = false;
    return true;
  });
}

}  // namespace eigenlift::detail
