// LU with partial pivoting for many small complex matrices, a block to each. A warp runs down a column.
#include <cuda/std/utility>

#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/complex_launcher.cuh"

namespace eigenlift::detail::gpu {
namespace {

/// For the rows from `begin` to `end` and the columns from `first_col`: target(i, j) −= a(i, k) target(k, j).
template <class T>
__device__ void eliminate(Strided<T> a, Strided<T> target, Index member, int k, int begin, int end, Index first_col,
                          Index cols) {
  for (Index j = first_col + threadIdx.y; j < cols; j += blockDim.y) {
    const T known = target(k, j, member);
    for (int i = begin + threadIdx.x; i < end; i += warp_size) target(i, j, member) -= a(i, k, member) * known;
  }
  __syncthreads();
}

/// Calls `f(j)` for j below `count`, spread over the block, and waits for all.
template <class F>
__device__ void across(Index count, F f) {
  for (Index j = threadIdx.x + warp_size * threadIdx.y; j < count; j += warp_size * blockDim.y) f(j);
  __syncthreads();
}

/// The first of the largest entries of column k from the diagonal down. Every warp finds the same.
template <class T>
__device__ int pivot_row(Strided<T> a, Index member, int n, int k) {
  const auto size = [&](int i) { return abs(a(i, k, member).real()) + abs(a(i, k, member).imag()); };
  const auto better = [&](int i, int j) {
    return size(larger(i, j)) > size(smaller(i, j)) ? larger(i, j) : smaller(i, j);
  };
  int best = k;
  for (int i = k + threadIdx.x; i < n; i += warp_size) best = better(best, i);
  return __shfl_sync(whole_warp, warp_reduce(best, better), 0);
}

template <class T>
__global__ void lu_kernel(Strided<T> a, Strided<Index> swaps, int n, Index count, int* info) {
  for (Index member = blockIdx.x; member < count; member += gridDim.x) {
    for (int k = 0; k < n; ++k) {
      const int row = pivot_row(a, member, n, k);
      const T pivot = a(row, k, member);
      __syncthreads();
      if (threadIdx.x + threadIdx.y == 0) {
        swaps(k, 0, member) = row + 1;
        if (pivot == T(0)) info[member] = k + 1;
      }
      if (pivot == T(0)) break;
      across(n, [&](Index j) { cuda::std::swap(a(k, j, member), a(row, j, member)); });
      across(n - k - 1, [&](Index i) { a(k + 1 + i, k, member) /= pivot; });
      eliminate(a, a, member, k, k + 1, n, k + 1, n);
    }
  }
}

template <class T>
__global__ void solve_kernel(Strided<T> a, Strided<Index> swaps, Strided<T> b, int n, Index sides, Index count) {
  for (Index member = blockIdx.x; member < count; member += gridDim.x) {
    across(sides, [&](Index j) {
      for (int k = 0; k < n; ++k) cuda::std::swap(b(k, j, member), b(swaps(k, 0, member) - 1, j, member));
    });
    for (int k = 0; k < n; ++k) eliminate(a, b, member, k, k + 1, n, 0, sides);
    for (int k = n - 1; k >= 0; --k) {
      across(sides, [&](Index j) { b(k, j, member) /= a(k, k, member); });
      eliminate(a, b, member, k, 0, k, 0, sides);
    }
  }
}

unsigned grid_for(const View& a) { return static_cast<unsigned>(std::min(a.count, batch_chunk)); }

/// A warp for every four columns, up to 16 warps.
dim3 block_for(const View& a) { return {warp_size, static_cast<unsigned>(std::min<Index>(divide_up(a.cols, 4), 16))}; }

}  // namespace

void complex_batch_lu(Stream& stream, const View& a, const View& swaps, int* info) {
  with_real(real_type(a.type), [&](auto tag) {
    using T = thrust::complex<typename decltype(tag)::type>;
    launch(stream, lu_kernel<T>, grid_for(a), block_for(a), Strided<T>(a), Strided<Index>(swaps), narrow(a.rows),
           a.count, info);
  });
}

void complex_batch_solve(Stream& stream, const View& a, const View& swaps, const View& b) {
  with_real(real_type(a.type), [&](auto tag) {
    using T = thrust::complex<typename decltype(tag)::type>;
    launch(stream, solve_kernel<T>, grid_for(a), block_for(b), Strided<T>(a), Strided<Index>(swaps), Strided<T>(b),
           narrow(a.rows), b.cols, a.count);
  });
}

}  // namespace eigenlift::detail::gpu
