// The system's OpenBLAS. It is loaded when it is first needed, and privately: linking it would start its threads in
// every program, and its symbols would meet those of the user's own BLAS.
#pragma once

#include <functional>

namespace eigenlift::detail::cpu::openblas {

/// Whether the build found it, it loads, and the resource limits leave room for it.
bool is_usable();

/// The address of one of its routines.
void* routine(const char* name);

/// Calls `task`, which must not throw, while OpenBLAS is set to at most so many threads. Returns false if it could not.
bool run(int threads, const std::function<void()>& task);

}  // namespace eigenlift::detail::cpu::openblas
