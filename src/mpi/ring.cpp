#include "src/mpi/ring.hpp"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "src/runtime/budget.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

Index block_bytes(const Input& points, Index height) { return height * points.cols * size_of(points.type); }

}  // namespace

Ring::Ring(Team& team, const Partition& partition, Device& device, const Input& share, Index height)
    : team_(team),
      partition_(partition),
      device_(device),
      share_(share),
      height_(height),
      messages_(team, block_bytes(share, height), partition.message_bytes),
      uploads_(device, height) {
  const Index bytes = block_bytes(share, height);
  if (team.size() == 1 || bytes == 0) return;
  worker_.emplace();
  for (Block& buffer : buffers_) {
    buffer = allocate_host(static_cast<std::size_t>(bytes));
    if (!buffer) throw Shortage(message(team.function(), ": the host has no room for a block of ", bytes, " bytes"));
  }
}

/// The first hop at or after `step`. Shares that have run out are passed over, so they cost no message and no wait.
std::optional<Ring::Hop> Ring::hop_from(Index step, std::size_t slot) const {
  const int size = team_.size();
  for (; step / size * height_ < partition_.largest_share; ++step) {
    const auto hops = static_cast<int>(step % size);
    const int origin = (team_.rank() - hops + size) % size;
    const Index offset = step / size * height_;
    const Index rows = std::min(height_, partition_.starts[origin + 1] - partition_.starts[origin] - offset);
    if (rows > 0)
      return Hop{step, hops, origin, offset, {buffers_[slot % 2].get(), share_.type, rows, share_.cols, 1, rows}};
  }
  return std::nullopt;
}

View Ring::on_host(const Hop& hop) const {
  return hop.hops > 0 ? hop.buffer : View(share_.row_block(device_, hop.offset, hop.buffer.rows));
}

Array Ring::on_device(const Hop& hop) {
  if (hop.buffer.empty()) return {hop.buffer, nullptr};
  return hop.hops == 0 && !share_is_on_host() ? std::exchange(own_block_, {}) : uploads_.upload(on_host(hop));
}

/// Comes before the work on the previous hop is queued, so that `pack` need not wait for that work.
void Ring::fetch_own(const Hop& own) {
  if (share_is_on_host() || own.buffer.empty()) return;
  own_block_ = {};
  own_block_ = share_.row_block(device_, own.offset, own.buffer.rows);
  own_block_is_ready_ = device_.mark();
}

/// Readies a block of our own for sending.
void Ring::pack(const Hop& own) {
  if (!travels_on(own) || own.buffer.empty()) return;
  if (share_is_on_host()) return copy_on_host(on_host(own), own.buffer, omp_get_max_threads());
  device_.download_after(own_block_is_ready_, own_block_, own.buffer);
  if (own.offset == 0) device_.counters->add(Count::downloads);
  device_.counters->add(Count::bytes_downloaded, own.buffer.bytes());
}

/// What a rank does while its messages are under way.
void Ring::work(const std::optional<Hop>& hop, const std::optional<Hop>& next, const Visitor& visit) {
  const bool visits = hop && visit;
  const bool next_is_ours = next && next->hops == 0;
  const Array block = visits ? on_device(*hop) : Array();
  if (next_is_ours) fetch_own(*next);
  if (visits) visit(block, partition_.starts[hop->origin] + hop->offset);
  if (next_is_ours) pack(*next);
}

/// Most MPIs move data only while they are being called, and a task may keep its thread for as long as it computes.
void Ring::beside_messages(const std::function<void()>& task) {
  if (!worker_) return task();
  // The CPU back end needs the cores, and is slow beside a network. A GPU is the other way round.
  const std::chrono::microseconds pause(device_.address_space == Device::host ? 200 : 0);
  std::future<void> done = worker_->start(task);
  while (!messages_.poll() && done.wait_for(pause) == std::future_status::timeout) std::this_thread::yield();
  done.get();
}

void Ring::circulate(const Visitor& visit) {
  const int ahead = (team_.rank() + 1) % team_.size();
  const int behind = (team_.rank() + team_.size() - 1) % team_.size();
  std::exception_ptr error;
  std::size_t slot = 0;
  team_.agree();

  // The first pass has no hop of its own, and only fetches the next.
  std::optional<Hop> hop;
  do {
    const std::optional<Hop> next = hop_from(hop ? hop->step + 1 : 0, slot++);
    if (next && next->hops > 0) messages_.receive(next->buffer.data, next->buffer.bytes(), behind);
    if (hop && travels_on(*hop)) messages_.send(hop->buffer.data, hop->buffer.bytes(), ahead);
    try {
      if (!error) beside_messages([&] { work(hop, next, visit); });
    } catch (...) {
      error = std::current_exception();
    }
    messages_.wait();
    hop = next;
  } while (hop);
  if (error) std::rethrow_exception(error);
}

}  // namespace eigenlift::detail
