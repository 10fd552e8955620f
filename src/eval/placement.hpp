// Which side of an automatic context runs an operation. The choice follows from sizes and from where the data is, and
// never from a clock, so a program repeats its choices. doc/internals/placement.md explains the rules.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "src/graph/node.hpp"
#include "src/runtime/context.hpp"

namespace eigenlift::detail {

/// Estimates in nanoseconds.
struct Times {
  double host = 0;
  double device = 0;
};

/// What starting CUDA takes.
inline constexpr Index start_time = 222'000'000;

/// From the time on one. Threads share the memory's bandwidth, so sixteen are about eight times as fast.
double on_all_threads(double time);

/// What an operation would cost on each side.
class Work {
 public:
  /// Computing an argument and reading it once.
  void read(const Operand& x);
  void read(const Value& value);

  /// Writing a new result of this shape.
  void make(ScalarType type, Index rows, Index cols);
  /// Writing a window of a matrix.
  void write(const Value& destination, bool reads_old);
  /// Sending a result of this size to the host, and waiting for it.
  void send(ScalarType type, Index size);

  /// Arithmetic that all the host's threads share: a matrix product, or the distances between two sets of points.
  void multiply(ScalarType type, Index rows, Index depth, Index cols);
  void measure(ScalarType type, Index pairs, Index d, bool direct);

  /// Any other, which the host's threads do not speed up.
  void add(Times times);

  /// The operation stores its argument, so a large one from the host goes where large work does.
  void keep(const Operand& x);

  Device& place(ContextState& context);

 private:
  /// A node that one side lacks, and what it would take to give that side what it needs.
  struct Missing {
    std::shared_ptr<Node> node;
    bool on_host;
    double time;
  };

  void need(const Value& value, bool whole);
  void stream(ScalarType type, Index size);
  void charge(bool on_host, double regret) const;

  Times times_;
  double shared_ = 0;       ///< More of the host's time, on one thread.
  double return_time_ = 0;  ///< For a small result to come back from the device.
  bool from_host_ = false;  ///< An argument is on the host alone, so the result is likely to be wanted there.
  bool needs_device_ = false;
  bool keeps_much_ = false;
  std::vector<Missing> missing_;
  std::set<const Node*> stages_;  ///< Each is computed once, however often it is read.
};

/// One call of the library, on the side that suits it. A call within another stays on that one's side.
class Operation : public OperationScope {
 public:
  /// `describe(work)` is called only if there is a choice.
  template <class Describe>
  Operation(const char* name, const Describe& describe) : OperationScope(name, choose(describe)) {}

  /// On the device in any case, for answers that must not depend on the size of the job.
  explicit Operation(const char* name) : OperationScope(name, current_context().device()) {}

 private:
  template <class Describe>
  static Device& choose(const Describe& describe) {
    if (Device* const running = thread_scope().device) return *running;
    ContextState& context = current_context();
    if (!context.automatic) return context.device();
    Work work;
    describe(work);
    return work.place(context);
  }
};

/// The work of reading an argument and making a result of some shape.
inline auto reading(const Operand& x, Index rows, Index cols) {
  return [&x, rows, cols](Work& work) {
    work.read(x);
    work.make(x.type, rows, cols);
  };
}

/// The work of reducing an argument to a scalar.
inline auto reducing(const Operand& x) {
  return [&x](Work& work) {
    work.read(x);
    work.send(x.type, 1);
  };
}

/// The work of a product of matrices or batches.
inline auto multiplying(const Operand& a, const Operand& b) {
  return [&a, &b](Work& work) {
    work.read(a);
    work.read(b);
    work.multiply(a.type, std::max(a.count, b.count) * a.rows, a.cols, b.cols);
    work.make(a.type, std::max(a.count, b.count) * a.rows, b.cols);
  };
}

}  // namespace eigenlift::detail
