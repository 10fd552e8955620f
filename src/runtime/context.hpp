// How the library itself chooses contexts: for its own threads, and for processes that share a machine.
#pragma once

#include <functional>

namespace eigenlift::detail {

class ContextState;

/// The context that a ScopedContext has made current on this thread, or null.
ContextState*& context_in_scope();

/// Whether `follow_default_streams` has been called.
bool follows_default_streams();

/// The GPU that the process numbered `turn` gets when they are dealt out in turn, or 0 if none is usable.
int gpu_for_turn(int turn, const std::function<bool(int)>& usable);

/// Moves the default context to that GPU for good, unless EIGENLIFT_BACKEND rules GPUs out. It does nothing the second
/// time, or under a ScopedContext.
void deal_default_gpu(int turn);

}  // namespace eigenlift::detail
