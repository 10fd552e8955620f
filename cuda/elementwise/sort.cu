// The sort that makes scatter_add_rows repeatable.
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/bit>

#include "cuda/elementwise/passes.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/runtime/array.hpp"

namespace eigenlift::detail::gpu {

void radix_sort(Stream& stream, Device& device, const View& indices, Index bound, const View& sorted) {
  constexpr const char* purpose = "a sort's workspace";
  const DeviceScope scope(stream.device());
  const Array places = allocate(device, ScalarType::index, indices.rows, 1, purpose);
  auto* const numbers = static_cast<Index*>(places.data);
  Launcher(stream).for_each(extent_of(places), [=] __device__(Index i, Index, Index) { numbers[i] = i; });

  const int bits = 64 - cuda::std::countl_zero(static_cast<std::uint64_t>(bound - 1) | 1);
  auto* const keys = static_cast<std::uint64_t*>(sorted.data);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(cub::DeviceRadixSort::SortPairs(workspace, bytes, static_cast<const std::uint64_t*>(indices.data), keys,
                                          static_cast<const std::uint64_t*>(places.data), keys + sorted.col_stride,
                                          indices.rows, 0, bits, stream.get()),
          "sorting indices");
  };
  sort(nullptr);
  sort(allocate(device, ScalarType::boolean, static_cast<Index>(bytes), 1, purpose).data);
}

}  // namespace eigenlift::detail::gpu
