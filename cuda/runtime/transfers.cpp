#include "cuda/runtime/transfers.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "src/runtime/host_memory.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// Long enough to hide a copy's launch, and short enough that all stages fit a processor's cache.
constexpr Index stage_bytes = Index{1} << 20;
/// A copy engine needs no multiprocessor, and is faster than a kernel once it has started.
constexpr Index least_engine_bytes = Index{256} << 10;
/// More threads than this do not copy faster.
constexpr Index most_lanes = 16;
/// A download this large does not stay in the cache.
constexpr Index least_uncached_bytes = Index{64} << 20;

/// From a stage. Where it can, it neither reads the destination into the cache nor pushes the stages out.
void copy_past_cache(const View& from, const View& to) {
#ifdef __SSE2__
  if (to.contiguous()) {
    const auto* const source = static_cast<const char*>(from.data);
    auto* const target = static_cast<char*>(to.data);
    constexpr std::size_t vector = sizeof(__m128i);
    const auto bytes = static_cast<std::size_t>(to.bytes());
    std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(target) % vector);
    std::memcpy(target, source, done);
    for (; done + vector <= bytes; done += vector) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
    std::memcpy(target + done, source + done, bytes - done);
    return _mm_sfence();
  }
#endif
  copy_on_host(from, to);
}

}  // namespace

/// Cuts a matrix into blocks that each fill a stage, and are contiguous where the host matrix is.
class Transfers::Pieces {
 public:
  Pieces(const View& host, const View& device)
      : host_(runs_along_rows(host) ? host.transposed() : host),
        device_(runs_along_rows(host) ? device.transposed() : device),
        tiles_{{host_.rows, host_.cols}, std::min(host_.rows, stage_bytes / size_of(host.type)), 1} {
    tiles_.width = stage_bytes / size_of(host.type) / tiles_.height;
  }

  Index size() const { return tiles_.count(); }
  View on_host(Index k) const { return block_of(host_, tiles_[k]); }
  View on_device(Index k) const { return block_of(device_, tiles_[k]); }
  View in(const Stage& stage, Index k) const {
    const View part = on_host(k);
    return {stage.memory.get(), part.type, part.rows, part.cols, 1, part.rows};
  }

 private:
  View host_;
  View device_;
  TileGrid tiles_;
};

Transfers::Stage& Transfers::Lane::next() {
  Stage& stage = stages[uses++ % stages.size()];
  if (!stage.idle) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, stage_bytes), "pinning a transfer buffer");
    stage.memory.reset(memory);
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    stage.idle.reset(event);
  }
  return stage;
}

void Transfers::move(const View& from, const View& to) {
  const bool plain = from.contiguous() && to.contiguous() && from.conjugated == to.conjugated;
  if (!plain || to.bytes() < least_engine_bytes) return elementwise_.copy(from, to);
  check(cudaMemcpyAsync(to.data, from.data, static_cast<std::size_t>(to.bytes()), cudaMemcpyDefault, stream_.get()),
        "a transfer");
}

template <class Body>
void Transfers::spread(const Pieces& pieces, const Body& body) {
  const Index lanes = std::min({divide_up(pieces.size(), 2), most_lanes, Index{omp_get_max_threads()}});
  const std::lock_guard lock(mutex_);
  lanes_.resize(std::max(lanes_.size(), static_cast<std::size_t>(lanes)));
  parallel_for(lanes, static_cast<int>(lanes), [&](Index lane, int /*worker*/) {
    const DeviceScope scope(stream_.device());
    body(lanes_[static_cast<std::size_t>(lane)], lane * pieces.size() / lanes, (lane + 1) * pieces.size() / lanes);
  });
}

void Transfers::upload(const View& from_host, const View& to_device) {
  const Pieces pieces(from_host, to_device);
  spread(pieces, [&](Lane& lane, Index first, Index end) {
    for (Index k = first; k < end; ++k) {
      const Stage& stage = lane.next();
      check(cudaEventSynchronize(stage.idle.get()), "an upload");
      copy_on_host(pieces.on_host(k), pieces.in(stage, k));
      move(pieces.in(stage, k), pieces.on_device(k));
      check(cudaEventRecord(stage.idle.get(), stream_.get()), "an upload");
    }
  });
}

void Transfers::download(const View& from_device, const View& to_host) {
  const Pieces pieces(to_host, from_device);
  spread(pieces, [&](Lane& lane, Index first, Index end) {
    const auto request = [&](Index k) {
      const Stage& stage = lane.next();
      move(pieces.on_device(k), pieces.in(stage, k));
      check(cudaEventRecord(stage.idle.get(), stream_.get()), "a download");
      return &stage;
    };
    const Stage* arriving = request(first);
    for (Index k = first; k < end; ++k) {
      const Stage* following = k + 1 < end ? request(k + 1) : nullptr;
      check(cudaEventSynchronize(arriving->idle.get()), "a download");
      if (to_host.bytes() < least_uncached_bytes) {
        copy_on_host(pieces.in(*arriving, k), pieces.on_host(k));
      } else {
        copy_past_cache(pieces.in(*arriving, k), pieces.on_host(k));
      }
      arriving = following;
    }
  });
}

}  // namespace eigenlift::detail::gpu
