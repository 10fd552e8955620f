#include "src/runtime/budget.hpp"

#include <algorithm>
#include <new>
#include <optional>

#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

constexpr Index mib = Index{1} << 20;

struct Share {
  Index divisor;                                    ///< Of what is left.
  Index ample = std::numeric_limits<Index>::max();  ///< More would gain nothing.
};

constexpr Share share_of(Use use) {
  // clang-format off
  switch (use) {
    case Use::point_block:    return {1, 256 * mib};   // Nothing overlaps the upload of the first.
    case Use::result_tile:    return {4, 256 * mib};   // Each of a download's threads then has many pieces.
    case Use::moments:        return {8, mib};         // Enough to occupy a GPU, and quick for the host to add up.
    case Use::candidates:     return {4};
    case Use::tree:           return {2};              // The rest is for the queries that it leaves over.
    case Use::top_k:          return {1, 512 * mib};   // Many waves of blocks, unless k is in the thousands.
    case Use::filter_points:  return {2, 1536 * mib};
    case Use::filter_queries: return {1, 384 * mib};   // With less, the launches between the products start to count.
    // These leave the other half to the workspaces of the kernels that they call.
    case Use::lazy_tile: case Use::product_columns: case Use::accumulators: return {2};
  }
  // clang-format on
  __builtin_unreachable();
}

Index allowed(const Device& device) { return static_cast<Index>(device.pool.available()); }

/// Moving this much takes milliseconds, beside which it costs little to ask what is free.
constexpr Index large_demand = 64 * mib;
/// Below this, fixed overheads outweigh the tiles, so that a smaller plan would fare no better.
constexpr Index least_budget = mib;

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

Budget::Budget(const Device& device, Index bytes)
    : device_(&device), withheld_(std::max<Index>(allowed(device) - bytes, 0)) {}

Index Budget::left() const { return std::max<Index>(allowed(*device_) - withheld_, 0); }

Index Budget::share(Use use, Index reserved) const {
  return std::min((left() - reserved) / share_of(use).divisor, share_of(use).ample);
}

void Budget::refuse(const char* function, Index needed) const {
  throw OutOfMemory(message(function, ": the ", needed > allowed(*device_) ? "memory limit" : "free memory",
                            " is too small for one tile, which needs ", needed, " bytes where it leaves ", left()));
}

void within_free_memory(Device& device, Index demand, const std::function<void(const Budget&)>& job) {
  Index budget = allowed(device);
  if (needs_asking(device, demand)) budget = std::min(budget, share_of_free_memory(device, demand));
  for (std::optional<Shortage> shortage;;) {
    try {
      return job(Budget(device, budget));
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
