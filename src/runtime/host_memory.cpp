#include "src/runtime/host_memory.hpp"

#include <sys/mman.h>
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "src/runtime/budget.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/tiles.hpp"
#include "src/runtime/veto.hpp"

namespace eigenlift::detail {
namespace {

template <class T>
void copy_tile(const View& from, const View& to) {
  const Strided<const T> source(from);
  const Strided<T> target(to);
  const bool plain = from.row_stride == 1 && to.row_stride == 1 && !from.conjugated;
  for (Index j = 0; j < to.cols; ++j) {
    if (plain) {
      std::copy_n(&source(0, j), to.rows, &target(0, j));
    } else {
      for (Index i = 0; i < to.rows; ++i) target(i, j) = conjugate_if(from.conjugated, source(i, j));
    }
  }
}

Block map_pages(std::size_t bytes) {
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  advise_huge_pages(data, bytes);
  return {data, [bytes](void* memory) {
#ifdef ASAN_UNPOISON_MEMORY_REGION
            ASAN_UNPOISON_MEMORY_REGION(memory, bytes);  // See `allocate`.
#endif
            munmap(memory, bytes);
          }};
}

/// The first address of a matrix, and the one past its last.
std::pair<Index, Index> span_of(const View& view) {
  const Index size = size_of(view.type);
  const Index down = (view.rows - 1) * view.row_stride * size;
  const Index across = (view.cols - 1) * view.col_stride * size;
  const auto origin = reinterpret_cast<Index>(view.data);
  return {origin + smaller<Index>(down, 0) + smaller<Index>(across, 0),
          origin + larger<Index>(down, 0) + larger<Index>(across, 0) + size};
}

}  // namespace

Block allocate_host(std::size_t bytes) {
  if (allocation_is_vetoed()) return nullptr;
  if (bytes > most_unpaged_bytes) return map_pages(bytes);
  constexpr std::size_t cache_line = 64;
  void* data = std::aligned_alloc(cache_line, (bytes + cache_line - 1) / cache_line * cache_line);
  if (data == nullptr) return nullptr;
  return {data, [](void* memory) { std::free(memory); }};
}

void protect(void* block, Index bytes, Protection protection) {
  const int access = protection == Protection::none   ? PROT_NONE
                     : protection == Protection::read ? PROT_READ
                                                      : PROT_READ | PROT_WRITE;
  if (mprotect(block, static_cast<std::size_t>(bytes), access) != 0)
    throw Shortage(message("the system refuses to change the protection of a matrix's ", bytes, " bytes on the host"));
}

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < 2 * huge_page) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
  madvise(static_cast<std::byte*>(data) + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void copy_on_host(View from, View to, int most_threads) {
  if (runs_along_rows(to)) {
    from = from.transposed();
    to = to.transposed();
  }
  // A transposing tile reads one cache line a row, and keeps them all while it goes along the columns.
  constexpr Index tile_size = 16384;
  const Index height = std::min(to.rows, runs_along_rows(from) ? 32 : tile_size);
  const TileGrid tiles{{to.rows, to.cols}, height, tile_size / height};
  const int threads = std::min(most_threads, threads_for(0.1 * static_cast<double>(to.bytes())));
  with_scalar(to.type, [&](auto tag) {
    parallel_for(tiles.count() * to.count, threads, [&](Index task, int /*worker*/) {
      const auto part = [&, tile = tiles[task % tiles.count()]](const View& view) {
        return block_of(view.member(task / tiles.count()), tile);
      };
      copy_tile<typename decltype(tag)::type>(part(from), part(to));
    });
  });
}

bool equal_on_host(View a, View b) {
  if (runs_along_rows(a) && a.col_stride == 1) {
    a = a.transposed();
    b = b.transposed();
  }
  const Index run = a.row_stride == 1 && b.row_stride == 1 ? a.rows : 1;
  const auto run_bytes = static_cast<std::size_t>(run * size_of(a.type));
  std::atomic<bool> equal = true;
  parallel_for(a.cols, threads_for(0.05 * static_cast<double>(a.bytes())), [&](Index j, int /*worker*/) {
    for (Index i = 0; i < a.rows && equal; i += run) {
      if (std::memcmp(a.block(i, j, 1, 1).data, b.block(i, j, 1, 1).data, run_bytes) != 0) equal = false;
    }
  });
  return equal;
}

bool spans_meet(const View& a, const View& b) {
  return !a.empty() && !b.empty() && span_of(a).first < span_of(b).second && span_of(b).first < span_of(a).second;
}

}  // namespace eigenlift::detail
