// How much memory a job takes: within the limit, and within what others have left.
#pragma once

#include <functional>
#include <limits>

#include "eigenlift/core/errors.hpp"
#include "src/runtime/device.hpp"

namespace eigenlift::detail {

/// An allocation failed for want of free memory. A request beyond the context's own limit is a plain OutOfMemory.
/// The limit is the same on every run and the free memory is not, so a result's bits must never depend on a Shortage.
class Shortage : public OutOfMemory {
 public:
  using OutOfMemory::OutOfMemory;
};

/// What a job spends its memory on. budget.cpp has the share of each.
enum class Use {
  point_block,      ///< Points that are uploaded while the last are in use.
  result_tile,      ///< Each of the two tiles of a streamed result.
  moments,          ///< The sums that estimate V or VI.
  lazy_tile,        ///< Distances that are computed, used and dropped.
  product_columns,  ///< Columns of a lazy product and of its right factor.
  accumulators,     ///< The partial results of a fused reduction.
  candidates,       ///< The least that a search keeps from its points for the four below.
  tree,             ///< A tree or packed points while they are made, or the queries that go through a tree.
  top_k,            ///< The lists of the direct search.
  filter_points,    ///< The packed points of the tensor-core filter.
  filter_queries    ///< Its records for a batch of queries.
};

/// The device memory that a job plans with. Every plan that depends on memory asks one of these.
class Budget {
 public:
  /// What the context's limit allows, or at most `bytes` beyond what is in use now.
  explicit Budget(const Device& device, Index bytes = std::numeric_limits<Index>::max());

  /// What the job has not taken yet.
  Index left() const;
  /// The part of that which one use may take, once `reserved` bytes are set aside.
  Index share(Use use, Index reserved = 0) const;

  /// Throws OutOfMemory, since `function` needs more than is left for its smallest tile.
  [[noreturn]] void refuse(const char* function, Index needed) const;

 private:
  const Device* device_;
  Index withheld_;  ///< Allowed by the limit, but not free.
};

/// Calls `job(budget)` with what the limit allows, or less if less is free. After a Shortage or a std::bad_alloc it
/// calls it again with a smaller budget, and throws Shortage if none will do. So the job must be able to start over,
/// and give the same answer for any budget.
///
/// `demand` is roughly what the job would take with no bound. A small one is not worth asking the system what is free.
void within_free_memory(Device& device, Index demand, const std::function<void(const Budget&)>& job);

}  // namespace eigenlift::detail
