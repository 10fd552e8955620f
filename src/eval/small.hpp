// Work on a few real coefficients that are on the host. Planning a pass takes longer than such work, so an automatic
// context does it at once. Each function declines, and does nothing, if the work is not of this kind.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// Refers to an argument, or to a window on the node that a mutex guards.
struct SmallInput {
  SmallInput(const Operand& x)
      : type(x.type),
        rows(x.rows),
        cols(x.cols),
        node(x.value ? &x.value->node : nullptr),
        window(x.value ? &x.value->window : nullptr),
        host(&x.host) {}
  SmallInput(ScalarType scalar, const std::shared_ptr<Node>& shown, const Window& part, std::mutex* guard)
      : type(scalar), rows(part.rows), cols(part.cols), node(&shown), window(&part), mutex(guard) {}

  ScalarType type;
  Index rows;
  Index cols;
  const std::shared_ptr<Node>* node;
  const Window* window;
  std::mutex* mutex = nullptr;
  const std::function<HostArray()>* host = nullptr;  ///< If there is no node.
};

/// A step that is exactly rounded, and so has the same bits in a pass. A step of one operand ignores b.
std::shared_ptr<Node> small_step(Op op, const SmallInput& a, const SmallInput& b);

/// The sum of a with Op::stored, of a² with Op::abs2, and with Op::multiply, of a b for matrices of one shape or
/// vectors.
std::optional<Number> small_sum(Op op, const SmallInput& a, const SmallInput& b);

std::shared_ptr<Node> small_product(const SmallInput& a, const SmallInput& b);

/// `destination op= source`, or an assignment if `op` is Op::stored. No other matrix may share the node.
bool small_write(Node& node, const Window& window, Op op, const SmallInput& source);

/// Whether `small_write` may take this source. It locks nothing.
bool is_small(const SmallInput& x);

}  // namespace eigenlift::detail
