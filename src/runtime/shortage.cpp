#include "src/runtime/shortage.hpp"

#include <algorithm>
#include <new>
#include <optional>

namespace eigenlift::detail {
namespace {

/// Moving this much takes milliseconds, beside which it costs little to ask what is free.
constexpr Index large_demand = Index{64} << 20;
/// Below this, fixed overheads outweigh the tiles, so that a smaller plan would fare no better.
constexpr Index least_budget = Index{1} << 20;

/// A GPU refuses what it does not have, so there a job may count on the pool and be corrected. Linux grants memory
/// that it does not have, and ends the process that touches it.
bool needs_asking(const Device& device, Index demand) {
  if (demand < large_demand) return false;
  return device.address_space == Device::host || demand > static_cast<Index>(device.pool.idle());
}

/// Half of what is free. The rest is for other processes, for overheads, and for results that are not yet touched.
Index share_of_free_memory(Device& device, Index demand) {
  const auto idle = static_cast<Index>(device.pool.idle());
  const auto unclaimed = static_cast<Index>(device.free_memory());
  if (demand > unclaimed / 2) device.pool.trim();
  return std::max(least_budget, unclaimed / 2 + idle / 2);
}

}  // namespace

void within_free_memory(Device& device, Index demand, const std::function<void(Index)>& job) {
  auto budget = static_cast<Index>(device.pool.available());
  if (needs_asking(device, demand)) budget = std::min(budget, share_of_free_memory(device, demand));
  for (std::optional<Shortage> shortage;;) {
    try {
      return job(budget);
    } catch (const Shortage& error) {
      shortage = error;
    } catch (const std::bad_alloc&) {
      shortage.emplace("the host's memory is exhausted");
    } catch (const OutOfMemory&) {
      if (!shortage) throw;
      throw Shortage(*shortage);  // It is the cause of a budget too small to plan with.
    }
    if (budget <= least_budget) throw Shortage(*shortage);
    device.pool.trim();
    budget = std::clamp(budget / 4, least_budget, share_of_free_memory(device, demand));
  }
}

}  // namespace eigenlift::detail
