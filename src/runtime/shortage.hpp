// Working within the memory that others have left.
#pragma once

#include <functional>

#include "eigenlift/core/errors.hpp"
#include "src/runtime/device.hpp"

namespace eigenlift::detail {

/// An allocation failed for want of free memory. A request beyond the context's own limit is a plain OutOfMemory.
/// The limit is the same on every run and the free memory is not, so a result's bits must never depend on a Shortage.
class Shortage : public OutOfMemory {
 public:
  using OutOfMemory::OutOfMemory;
};

/// Calls `job(budget)` with the bytes that it should plan to take: what the limit allows, or less if less is free.
/// After a Shortage or a std::bad_alloc it calls it again with a smaller budget, and throws Shortage if none will do.
/// So the job must be able to start over, and give the same answer for any budget.
///
/// `demand` is roughly what the job would take with no bound. A small one is not worth asking the system what is free.
void within_free_memory(Device& device, Index demand, const std::function<void(Index budget)>& job);

}  // namespace eigenlift::detail
