// The kernel that NVRTC compiles to find the least values in each column of a formula.
#pragma once

#include "cuda/pairs/direct/compiled.cuh"
#include "src/search/ranking.hpp"

namespace eigenlift::detail::gpu {

/// The least `Size` values that have been offered, in order and in registers. Of equals, the earlier comes first.
template <class T, int Size>
struct SortedList {
  using Key = typename Keys<T>::Key;
  static constexpr Key empty = Keys<T>::last;

  Key keys[Size];
  unsigned rows[Size];

  /// No value above or at this enters. It is NaN until the list is full.
  __device__ __forceinline__ T limit() const { return Keys<T>::distance(keys[Size - 1]); }

  __device__ __forceinline__ void offer(T value, unsigned row) {
    const Key key = smaller<Key>(Keys<T>::of(value), empty - 1);  // So NaN takes an empty place.
    repeat<Size>([&](int back) {
      const int j = Size - 1 - back;
      const int before = j > 0 ? j - 1 : 0;
      const bool shifts = j > 0 && key < keys[before];
      if (key < keys[j]) rows[j] = shifts ? rows[before] : row;
      keys[j] = shifts ? keys[before] : smaller(key, keys[j]);
    });
  }
};

/// Fills the Heaps of a CompiledLoop's splits, whose k is at most `Size`.
template <class Loop, int Size>
__device__ __forceinline__ void select_least(const typename Loop::Job& job) {
  using T = typename Loop::T;
  using List = SortedList<T, Size>;
  const Index first_row = blockIdx.y * job.run;
  List lists[Loop::results];
  repeat<Loop::results * Size>([&](int e) { lists[e / Size].keys[e % Size] = List::empty; });
  const auto consume = [&](Strip strip, const auto& /*distances*/, const typename Loop::Values& x) {
    repeat<Loop::results>([&](int i) {
      const T limit = lists[i].limit();
      bool enters = false;
      repeat<Loop::lanes>([&](int r) { enters |= !(x[i][r] >= limit); });
      if (!enters) return;
      asm volatile("");  // Keeps this a branch, which few strips take.
      unsigned entering = 0;
      repeat<Loop::lanes>([&](int r) { entering |= (!(x[i][r] >= limit) & (r < strip.count)) << r; });
      for (; entering != 0; entering &= entering - 1) {
        const int lane = __ffs(static_cast<int>(entering)) - 1;
        T value = x[i][0];
        repeat<Loop::lanes>([&](int r) { value = r == lane ? x[i][r] : value; });
        lists[i].offer(value, static_cast<unsigned>(strip.row - first_row) + lane);
      }
    });
  };
  Loop::run(job, consume, [](bool /*is_last*/) {});

  const Heaps heaps{static_cast<Candidate*>(job.partial), job.k, Index{gridDim.y} * Loop::sharers};
  Loop::for_each_result(job, [&](int i, Index col) {
    Candidate* const heap = heaps.of(col, short_loop::own_split<Loop::sharers>());
    repeat<Size>([&](int j) {  // A list that descends is a heap.
      const auto key = lists[i].keys[j];
      if (j < job.k) heap[job.k - 1 - j] = {key, key == List::empty ? no_neighbor : first_row + lists[i].rows[j]};
    });
  });
}

}  // namespace eigenlift::detail::gpu
