// Recycled device memory, and the limit on it.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "src/runtime/fork.hpp"

namespace eigenlift::detail {

/// Memory from a back end. The deleter frees it.
using Block = std::shared_ptr<void>;

/// All work of a context is ordered on one stream, so a block may be handed out again as soon as it is given back.
class Pool {
 public:
  struct Lease {
    Block block;
    std::size_t capacity = 0;
    std::size_t bytes = 0;  ///< What was asked for. The limit and the peak count this.
  };

  /// `allocate` returns null when the memory is exhausted.
  Pool(std::size_t limit, std::function<Block(std::size_t)> allocate);

  /// Throws OutOfMemory past the limit and Shortage if the memory is not there, starting the message with `purpose()`.
  Lease acquire(std::size_t bytes, const std::function<std::string()>& purpose);
  void release(Lease lease) noexcept;

  /// Frees the idle blocks.
  void trim();
  /// Frees the idle blocks, and from now on each block as it is given back.
  void close();

  /// What the limit still allows. The device itself may have less.
  std::size_t available() const;
  /// The bytes of the idle blocks.
  std::size_t idle() const;

  std::size_t peak() const;
  void reset_peak();

 private:
  using Queue = std::list<Lease>;

  Lease take(std::multimap<std::size_t, Queue::iterator>::iterator entry);
  void shrink_to(std::size_t idle_bytes);

  const std::size_t limit_;
  const std::function<Block(std::size_t)> allocate_;

  mutable Mutex mutex_;
  Queue idle_;  ///< The longest idle first.
  std::multimap<std::size_t, Queue::iterator> by_capacity_;
  std::size_t idle_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::size_t most_ever_used_ = 0;
  bool closed_ = false;
};

}  // namespace eigenlift::detail
