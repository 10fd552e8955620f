#include "src/mpi/ring.hpp"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/shortage.hpp"

namespace eigenlift::detail {
namespace {

Index block_bytes(const Operand& points, Index height) { return height * points.cols * size_of(points.type); }

}  // namespace

Ring::Ring(Team& team, const Census& census, Device& device, const Operand& share, Index height)
    : team_(team),
      census_(census),
      device_(device),
      share_(share),
      height_(height),
      messages_(team, block_bytes(share, height), census.message_bytes),
      stages_(device, height),
      own_blocks_(device, share, height) {
  const Index bytes = block_bytes(share, height);
  if (team.size() == 1 || bytes == 0) return;
  worker_.emplace();
  for (Block& buffer : buffers_) {
    buffer = allocate_host(static_cast<std::size_t>(bytes));
    if (!buffer) throw Shortage(message(team.function(), ": the host has no room for a block of ", bytes, " bytes"));
  }
}

/// The first stop at or after `step`. Shares that have run out are passed over, so they cost no message and no wait.
std::optional<Ring::Stop> Ring::stop_from(Index step, std::size_t turn) const {
  const int size = team_.size();
  for (; step / size * height_ < census_.largest_share; ++step) {
    const auto hops = static_cast<int>(step % size);
    const int origin = (team_.rank() - hops + size) % size;
    const Index offset = step / size * height_;
    const Index rows = std::min(height_, census_.starts[origin + 1] - census_.starts[origin] - offset);
    if (rows > 0)
      return Stop{step, hops, origin, offset, {buffers_[turn % 2].get(), share_.type, rows, share_.cols, 1, rows}};
  }
  return std::nullopt;
}

View Ring::on_host(const Stop& stop) const {
  return stop.hops > 0 ? stop.buffer : share_.host().view.block(stop.offset, 0, stop.buffer.rows, share_.cols);
}

Array Ring::on_device(const Stop& stop) {
  if (stop.buffer.empty()) return {stop.buffer, nullptr};
  return stop.hops == 0 && share_.value ? std::exchange(claimed_, {}) : stages_.upload(on_host(stop));
}

/// Comes before the work on the previous stop is queued, so that `pack` need not wait for that work.
void Ring::claim(const Stop& own) {
  if (!share_.value || own.buffer.empty()) return;
  claimed_ = own_blocks_.raw(own.offset);
  claimed_is_ready_ = device_.mark();
}

/// Readies a block of our own for sending.
void Ring::pack(const Stop& own) {
  if (!travels_on(own) || own.buffer.empty()) return;
  if (!share_.value) return copy_on_host(on_host(own), own.buffer, omp_get_max_threads());
  device_.download_after(claimed_is_ready_, claimed_, own.buffer);
  if (own.offset == 0) ++device_.counters.downloads;
  device_.counters.bytes_downloaded += static_cast<std::size_t>(own.buffer.bytes());
}

/// What a rank does while its messages are under way.
void Ring::work(const std::optional<Stop>& stop, const std::optional<Stop>& next, const Visitor& visit) {
  const bool visits = stop && visit;
  const bool next_is_ours = next && next->hops == 0;
  const Array block = visits ? on_device(*stop) : Array();
  if (next_is_ours) claim(*next);
  if (visits) visit(block, census_.starts[stop->origin] + stop->offset);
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
  std::size_t turn = 0;
  team_.agree();

  // The first pass has no stop of its own, and only fetches the next.
  std::optional<Stop> stop;
  do {
    const std::optional<Stop> next = stop_from(stop ? stop->step + 1 : 0, turn++);
    if (next && next->hops > 0) messages_.receive(next->buffer.data, next->buffer.bytes(), behind);
    if (stop && travels_on(*stop)) messages_.send(stop->buffer.data, stop->buffer.bytes(), ahead);
    try {
      if (!error) beside_messages([&] { work(stop, next, visit); });
    } catch (...) {
      error = std::current_exception();
    }
    messages_.wait();
    stop = next;
  } while (stop);
  if (error) std::rethrow_exception(error);
}

}  // namespace eigenlift::detail
