#include "src/runtime/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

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

}  // namespace

Block allocate_host(std::size_t bytes) {
  if (allocation_is_vetoed()) return nullptr;
  constexpr std::size_t cache_line = 64;
  void* data = std::aligned_alloc(cache_line, (bytes + cache_line - 1) / cache_line * cache_line);
  if (data == nullptr) return nullptr;
  advise_huge_pages(data, bytes);
  return {data, [](void* memory) { std::free(memory); }};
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

}  // namespace eigenlift::detail
