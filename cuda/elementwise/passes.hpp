// The parts of the coefficient-wise back end that are compiled apart.
#pragma once

#include <functional>

#include "cuda/runtime/stream.hpp"
#include "src/ops/backend.hpp"
#include "src/ops/pass.hpp"

namespace eigenlift::detail::gpu {

void run_pass(Stream& stream, Device& device, Pass& pass);

/// Ends a reduction that has left a state for each column in each of `splits` parts, one part after another.
void merge_partial(const Stream& stream, const Pass& pass, Accumulator* partial, Index splits);

/// As ElementwiseBackend::scatter_add.
void scatter_add(Stream& stream, Stream& side, Device& device, const View& from, const View& indices, const View& to);

/// Runs a pass in a quicker way than the interpreter's, or returns false.
using Shortcut = std::function<bool(const Pass&)>;

/// `side` is for work that may overlap the rest.
std::unique_ptr<ElementwiseBackend> make_elementwise(Stream& stream, Stream& side, Shortcut shortcut = {});

}  // namespace eigenlift::detail::gpu
