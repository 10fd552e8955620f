// The sorts and the sums of searches whose results have any length.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/runtime/launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "cuda/runtime/workspace.hpp"
#include "cuda/search/tree/tree.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail::gpu {
namespace {

template <class T>
struct Entries {
  Index* indices;
  T* distances;

  /// The distances are numbers, and so compare as they are.
  __device__ bool is_before(Index e, T distance, Index index) const {
    return distances[e] < distance || (distances[e] == distance && indices[e] < index);
  }
};

constexpr int most_in_warp = 256;
constexpr int sorting_warps = 4;

/// Sorts short lists where they lie, with a warp to each. An entry's place is the number of those that rank before it.
template <class T>
__global__ void sort_short_kernel(const Index* offsets, Index lists, Entries<T> all) {
  constexpr int warps = sorting_warps;
  constexpr int width = 8;
  __shared__ Index indices[warps][most_in_warp];
  __shared__ __align__(16) T distances[warps][most_in_warp];
  const Entries<T> held{indices[threadIdx.y], distances[threadIdx.y]};
  const Index list = Index{blockIdx.x} * warps + threadIdx.y;
  if (list >= lists) return;
  const Index begin = offsets[list];
  const auto size = static_cast<int>(offsets[list + 1] - begin);
  for (int e = lane_index(); e < (size + width - 1) / width * width; e += warp_size) {
    held.distances[e] = e < size ? all.distances[begin + e] : Format<T>::infinity;
    if (e < size) held.indices[e] = all.indices[begin + e];
  }
  __syncwarp();

  // Returns the sum of the places.
  const auto place_all = [&](const auto& place_of) {
    unsigned sum = 0;
    for (int e = lane_index(); e < size; e += warp_size) {
      const int place = place_of(held.distances[e], held.indices[e]);
      all.indices[begin + place] = held.indices[e];
      all.distances[begin + place] = held.distances[e];
      sum += place;
    }
    __syncwarp();
    return warp_sum(sum);
  };
  const unsigned sum = place_all([&](T distance, Index /*index*/) {
    float nearer = 0;
    for (int j = 0; j < size; j += width)
      for_each_aligned<width>(held.distances + j, [&](int /*e*/, T other) { nearer += other < distance ? 1 : 0; });
    return static_cast<int>(nearer);
  });
  if (2 * sum == size * (size - 1U)) return;  // Equal distances would have shared a place.
  place_all([&](T distance, Index index) {
    int place = 0;
    for (int j = 0; j < size; ++j) place += held.is_before(j, distance, index) ? 1 : 0;
    return place;
  });
}

/// A pass of a merge sort of every list, with a thread to an entry. An entry's place among some sorted pieces is the
/// number of those that rank before it.
template <class T>
struct MergePass {
  const Index* offsets;
  Index lists;
  Index first;  ///< The offset of entry 0.
  Entries<T> from;
  Entries<T> to;
  Index piece = 1;
  Index merged = 128;  ///< Counting so many costs less than more passes would.

  __device__ void operator()(Index e, Index /*col*/, Index /*member*/) const {
    Index list = 0;
    for (Index step = Index{1} << (63 - __clzll(lists)); step > 0; step /= 2)
      list += list + step < lists && offsets[list + step] - first <= e ? step : 0;
    const Index begin = e - ((e - (offsets[list] - first)) & (merged - 1));
    const Index end = smaller(begin + merged, offsets[list + 1] - first);
    const T distance = from.distances[e];
    const Index index = from.indices[e];
    Index place = begin;
    if (piece == 1) {
      for (int j = 0; j < static_cast<int>(end - begin); ++j)
        place += from.is_before(begin + j, distance, index) ? 1 : 0;
    } else {
      for (Index start = begin; start < end; start += piece) {
        const Index size = smaller(piece, end - start);
        Index before = 0;
        for (Index step = piece; step > 0; step /= 2)
          before += before + step <= size && from.is_before(start + before + step - 1, distance, index) ? step : 0;
        place += before;
      }
    }
    to.indices[place] = index;
    to.distances[place] = distance;
  }
};

/// Sorts the lists from `list` to `end`, which start at entry `first`.
template <class T>
void sort_some(const Launcher& launcher, Device& device, const RadiusLists& lists, Index list, Index end, Index first,
               Index size, Index longest) {
  const std::string purpose = message("sorting a list of ", lists.indices.rows, " neighbors");
  const Array indices = allocate(device, ScalarType::index, size, 1, purpose.c_str());
  const Array distances = allocate(device, scalar_type<T>, size, 1, purpose.c_str());
  MergePass<T> pass{static_cast<const Index*>(lists.offsets.data) + list,
                    end - list,
                    first,
                    {static_cast<Index*>(lists.indices.data) + first, static_cast<T*>(lists.distances.data) + first},
                    {static_cast<Index*>(indices.data), static_cast<T*>(distances.data)}};
  for (; pass.piece < longest; pass.piece = std::exchange(pass.merged, 4 * pass.merged)) {
    launcher.for_each({size, 1}, pass);
    std::swap(pass.from, pass.to);
  }
  if (pass.from.indices != indices.data) return;
  launcher.for_each({size, 1}, [from = pass.from, to = pass.to] __device__(Index e, Index, Index) {
    to.indices[e] = from.indices[e];
    to.distances[e] = from.distances[e];
  });
}

}  // namespace

void sort_pairs(const Stream& stream, Device& device, const View& keys, const View& rows, int bits) {
  auto* const key = static_cast<std::uint64_t*>(keys.data);
  auto* const row = static_cast<Row*>(rows.data);
  const auto n = static_cast<int>(keys.rows);
  with_workspace(stream, device, "ordering points", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, key, key + n, row, row + n, n, 0, bits, stream.get());
  });
}

void accumulate(const Stream& stream, Device& device, const View& counts) {
  auto* const values = static_cast<Index*>(counts.data);
  with_workspace(stream, device, "summing counts", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, values, values, counts.rows, stream.get());
  });
}

void sort_lists(Stream& stream, Device& device, const RadiusLists& lists, const Budget& budget) {
  const Launcher launcher(stream);
  const Index n = lists.offsets.rows - 1;
  const auto* const offsets = static_cast<const Index*>(lists.offsets.data);
  const auto longest = static_cast<Index>(launcher.largest({n, 1}, [=] __device__(Index i, Index, Index) {
    return static_cast<std::uint64_t>(offsets[i + 1] - offsets[i]);
  }));
  if (longest < 2) return;
  if (longest <= most_in_warp) {
    return with_real(lists.distances.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launch(stream, sort_short_kernel<T>, divide_up(n, sorting_warps), dim3(warp_size, sorting_warps), offsets, n,
             Entries<T>{static_cast<Index*>(lists.indices.data), static_cast<T*>(lists.distances.data)});
    });
  }

  // The second buffer takes as many whole lists as the budget allows.
  const Index fitting = std::max(longest, budget.share(Use::top_k) / (8 + size_of(lists.distances.type)) - 128);
  const std::vector<Index> starts =
      lists.indices.rows <= fitting ? std::vector<Index>() : peek<Index>(device, lists.offsets);
  const auto sort = is_single(lists.distances.type) ? sort_some<float> : sort_some<double>;
  if (starts.empty()) return sort(launcher, device, lists, 0, n, 0, lists.indices.rows, longest);
  for (Index list = 0, end = 0; starts[list] < lists.indices.rows; list = end) {
    end = std::upper_bound(starts.begin(), starts.end(), starts[list] + fitting) - starts.begin() - 1;
    sort(launcher, device, lists, list, end, starts[list], starts[end] - starts[list], longest);
  }
}

}  // namespace eigenlift::detail::gpu
