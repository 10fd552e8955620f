// The rates are those of a data-center GPU beside a server's cores. They decide only where the two are close.
#include "src/eval/placement.hpp"

#include <algorithm>
#include <cmath>

#include "src/eval/fusion.hpp"
#include "src/eval/lazy.hpp"
#include "src/graph/excerpts.hpp"
#include "src/graph/host_copy.hpp"
#include "src/graph/sides.hpp"
#include "src/runtime/parallel.hpp"

namespace eigenlift::detail {
namespace {

constexpr double launch_time = 7'000;
constexpr Times per_byte{0.05, 0.0004};

/// CUDA is started by one operation that saves this much, or by many that have lost `start_time`.
constexpr double large_saving = 2e6;

/// For a coefficient of a real type.
double step_time(Op op) {
  // clang-format off
  switch (traits_of(op).cost) {
    case OpTraits::Cost::low:      return 0.15;
    case OpTraits::Cost::moderate: return 0.8;
    case OpTraits::Cost::high:     return 5;
  }
  // clang-format on
  __builtin_unreachable();
}

double bytes_of(ScalarType type, Index size) { return static_cast<double>(size) * static_cast<double>(size_of(type)); }

}  // namespace

double on_all_threads(double time) {
  const int threads = time < launch_time ? 1 : threads_for(time);
  return threads == 1 ? time : time / std::pow(threads, 0.75);
}

void Work::stream(ScalarType type, Index size) {
  constexpr double cache_bytes = 1 << 20;  // What stays in a core's own cache is read twice as fast.
  shared_ += per_byte.host * bytes_of(type, size) / (bytes_of(type, size) <= cache_bytes ? 2 : 1);
  times_.device += per_byte.device * bytes_of(type, size);
}

void Work::read(const Operand& x) {
  if (x.value) return read(*x.value);
  stream(x.type, x.rows * x.cols);
  if (x.compact) return;
  stream(x.type, x.rows * x.cols);  // Either side copies it first.
  times_.device += transfer_time(x.type, x.rows * x.cols, false);
  from_host_ = true;
}

void Work::read(const Value& value) {
  Node& node = *value.node;
  const Index size = distinct_size(value.window);
  if (value.rows() == 0 || value.cols() == 0) return;
  if (node.op == Op::small) {
    times_.device += transfer_time(node.type, size, false);
    from_host_ = true;
  } else if (node.op == Op::distance) {
    measure(node.type, size, coordinates_of(node), is_direct(node));
    for (int k = 0; k < 2; ++k) need(node.operands[k], false);
  } else if (node.op == Op::stage) {
    if (stages_.insert(node.operands[0].node.get()).second) read(operand_under(value, 0));
  } else if (const auto product = node.op == Op::product ? pending_block(value) : std::nullopt) {
    multiply(node.type, size, product->left.cols(), 1);
    read(product->left);
    read(product->right);
    times_.device += launch_time / 2;
  } else if (node.storage) {
    stream(node.type, size);
    need(value, false);
  } else {
    const int arity = traits_of(node.op).arity;
    shared_ += step_time(node.op) * (is_complex_type(node.type) ? 6 : 1) * static_cast<double>(size);
    for (int k = 0; k < arity; ++k) read(operand_under(value, k));
  }
}

void Work::need(const Value& value, bool whole) {
  const Stored stored(value);
  const Node& node = stored.node();
  const Storage& storage = stored.storage();
  const bool has_shadow = storage.host_copy && storage.host_copy->shadow;
  if (storage.blank || (storage.is_on_host() && storage.is_on_device())) return;
  const bool on_host = !storage.is_on_host();
  from_host_ = from_host_ || !on_host;

  const double part = transfer_time(node.type, distinct_size(stored.window()), on_host);
  const double time = is_users(node) || (has_shadow && !covers(stored.window(), node)) ? part
                      : whole                                                          ? price_of_moving(node, on_host)
                              : std::min(part, price_of_moving(node, on_host));
  // A node that goes up in a launch's time could never be worth holding to account.
  if (!on_host && transfer_time(node.type, node.size(), false) < 2 * launch_time) {
    times_.device += time;
  } else if (std::none_of(missing_.begin(), missing_.end(),
                          [&](const Missing& other) { return other.node.get() == &node; })) {
    missing_.push_back({stored.source() ? stored.source() : value.node, on_host, time});
  }
}

void Work::make(ScalarType type, Index rows, Index cols) {
  const double size = static_cast<double>(rows) * static_cast<double>(cols);  // It has not been checked yet.
  const auto bounded = static_cast<Index>(std::min(size, 0x1p60));
  stream(type, bounded);
  if (bytes_of(type, bounded) <= most_unpaged_bytes) return_time_ += transfer_time(type, bounded, true);
}

void Work::write(const Value& destination, bool reads_old) {
  Node& node = *destination.node;
  needs_device_ = needs_device_ || node.access == Access::exposed || node.access == Access::borrowed;
  make(node.type, destination.rows(), destination.cols());
  const bool whole = covers(destination.window, node);
  const auto goes_through = [&] {
    if (node.access == Access::mapped) return true;
    const Stored stored(destination);
    return stored.storage().host_copy && stored.storage().is_on_host() && (!whole || is_pinned(stored.storage()));
  };
  if (goes_through()) {
    send(node.type, destination.rows() * destination.cols());
    if (reads_old) need(destination, false);
  } else if (reads_old || !whole) {
    need(destination, true);
  }
}

void Work::send(ScalarType type, Index size) {
  times_.device += transfer_time(type, size, true);
  return_time_ = 0;
}

void Work::multiply(ScalarType type, Index rows, Index depth, Index cols) {
  // In units of one multiplication and addition of floats.
  const double terms = bytes_of(type, rows) / 4 * (is_complex_type(type) ? 2 : 1) * static_cast<double>(depth) *
                       static_cast<double>(cols);
  shared_ += terms * 0.02;
  times_.device += terms * 0.00003;
}

void Work::measure(ScalarType type, Index pairs, Index d, bool direct) {
  needs_device_ = needs_device_ || direct;
  const double terms = bytes_of(type, pairs) / 4 * static_cast<double>(d + 8);
  shared_ += 2'000 + terms * 0.04;
  times_.device += launch_time + terms * 0.00008;
}

void Work::add(Times times) {
  times_.host += times.host;
  times_.device += times.device;
}

void Work::keep(const Operand& x) {
  constexpr double least_bytes = 4 << 20;
  keeps_much_ = !x.value && bytes_of(x.type, x.rows * x.cols) >= least_bytes;
}

/// Shares a loss among the nodes that a side lacks, by what each would cost to bring.
void Work::charge(bool on_host, double regret) const {
  double total = 0;
  for (const Missing& missing : missing_) total += missing.on_host == on_host ? missing.time : 0;
  if (regret <= 0 || total <= 0) return;
  for (const Missing& missing : missing_) {
    if (missing.on_host != on_host) continue;
    const std::lock_guard lock(missing.node->mutex);
    missing.node->storage->regret += regret * missing.time / total;
  }
}

Device& Work::place(ContextState& context) {
  bool started = context.started_device() != nullptr;
  if (needs_device_ || (keeps_much_ && started)) return context.device();

  // What each side would take if it had the data, and what it takes as things are.
  const Times ideal{times_.host + on_all_threads(shared_),
                    launch_time + times_.device + (from_host_ ? return_time_ : 0)};
  Times actual = ideal;
  for (const Missing& missing : missing_) {
    (missing.on_host ? actual.host : actual.device) += missing.time;
    started = started || missing.on_host;
  }

  if (actual.host <= actual.device) {
    charge(false, actual.host - ideal.device);
    return context.host_side();
  }
  if (!started && actual.host - ideal.device < large_saving) {
    const Index lost = context.regret += static_cast<Index>(actual.host - actual.device);
    if (lost < start_time) return context.host_side();
  }
  charge(true, actual.device - ideal.host);
  return context.device();
}

}  // namespace eigenlift::detail
