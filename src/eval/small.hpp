// Work on a few real coefficients that are on the host. Planning a pass takes longer than such work, so an automatic
// context does it at once. Each function declines, and does nothing, if the work is not of this kind.
#pragma once

#include "src/graph/node.hpp"

namespace eigenlift::detail {

/// A step that is exactly rounded, and so has the same bits in a pass. A step of one operand has no b.
std::optional<Value> small_step(Op op, const Operand& a, const Operand* b = nullptr);

/// Σ a, or Σ a b over two matrices of one shape or two vectors.
std::optional<Number> small_sum(const Operand& a, const Operand* b = nullptr);

std::optional<Value> small_product(const Operand& a, const Operand& b);

/// `destination op= source`, or an assignment if `op` is Op::stored. No other matrix may share the node.
bool small_write(Node& node, const Window& window, Op op, const Operand& source);

/// Whether `small_write` may take this source. It locks nothing.
bool is_small(const Operand& x);

}  // namespace eigenlift::detail
