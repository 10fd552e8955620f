#include "src/runtime/pool.hpp"

#include <algorithm>
#include <utility>

#include "src/runtime/budget.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/veto.hpp"

namespace eigenlift::detail {
namespace {

/// The pool keeps idle as much as was ever in use at once, and this much more for workspaces of differing sizes.
constexpr std::size_t idle_allowance = std::size_t{256} << 20;

/// Rounds up by at most an eighth, so that a loop over slowly growing sizes reuses its blocks.
std::size_t size_class(std::size_t bytes) {
  constexpr std::size_t coarsest = std::size_t{2} << 20;  // A GPU's page.
  std::size_t step = 256;
  while (step < coarsest && step * 16 <= bytes) step *= 2;
  return (bytes + step - 1) / step * step;
}

}  // namespace

Pool::Pool(std::size_t limit, std::function<Block(std::size_t)> allocate)
    : limit_(limit), allocate_(std::move(allocate)) {}

Pool::Lease Pool::acquire(std::size_t bytes, const std::function<std::string()>& purpose) {
  if (allocation_is_vetoed()) throw Shortage(message(purpose(), " needs ", bytes, " bytes, which a test refuses"));
  const std::lock_guard lock(mutex_);
  if (bytes > limit_ - used_bytes_)
    throw OutOfMemory(message(purpose(), " needs ", bytes, " bytes, but the memory limit is ", limit_, " bytes and ",
                              used_bytes_, " are in use"));

  const std::size_t capacity = pooling_veto ? bytes : size_class(bytes);
  const auto best = by_capacity_.lower_bound(capacity);
  Lease lease;
  if (best != by_capacity_.end() && best->first <= capacity + capacity / 4) {
    lease = take(best);
  } else {
    shrink_to(std::min(most_ever_used_ + idle_allowance, limit_ - used_bytes_ - bytes));
    lease = {allocate_(capacity), capacity};
    if (!lease.block) {
      shrink_to(0);
      lease.block = allocate_(capacity);
    }
    if (!lease.block)
      throw Shortage(message(purpose(), " needs ", bytes, " bytes, but the device has less than that free; ",
                             used_bytes_, " are in use in this context"));
  }
  lease.bytes = bytes;
  used_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  most_ever_used_ = std::max(most_ever_used_, used_bytes_);
  return lease;
}

void Pool::release(Lease lease) noexcept {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= lease.bytes;
  if (closed_ || pooling_veto) return;
  try {
    Queue entry{std::move(lease)};
    by_capacity_.emplace(entry.front().capacity, entry.begin());
    idle_bytes_ += entry.front().capacity;
    idle_.splice(idle_.end(), entry);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // With no room to record the block, it is freed instead.
  }
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
}

void Pool::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  shrink_to(0);
}

std::size_t Pool::available() const {
  const std::lock_guard lock(mutex_);
  return limit_ - used_bytes_;
}

std::size_t Pool::idle() const {
  const std::lock_guard lock(mutex_);
  return idle_bytes_;
}

std::size_t Pool::peak() const {
  const std::lock_guard lock(mutex_);
  return peak_bytes_;
}

void Pool::reset_peak() {
  const std::lock_guard lock(mutex_);
  peak_bytes_ = used_bytes_;
}

Pool::Lease Pool::take(std::multimap<std::size_t, Queue::iterator>::iterator entry) {
  Lease lease = std::move(*entry->second);
  idle_bytes_ -= lease.capacity;
  idle_.erase(entry->second);
  by_capacity_.erase(entry);
  return lease;
}

void Pool::shrink_to(std::size_t idle_bytes) {
  // Equal keys stay in the order of insertion, so the first entry of the oldest block's capacity is that block.
  while (idle_bytes_ > idle_bytes) take(by_capacity_.lower_bound(idle_.front().capacity));
}

}  // namespace eigenlift::detail
