// Jacobi's method with several lanes to a member, which they hold in shared memory. A sweep goes in rounds, as a
// tournament does, and the rotations of one round have no column in common.
#include <cuda/std/bit>

#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/complex_launcher.cuh"
#include "src/dense/jacobi_kernel.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// Neighboring lanes, as a team. Their number is a power of two.
struct LaneTeam {
  int size;
  int rank = static_cast<int>(threadIdx.x);
  unsigned mask = whole_warp >> (warp_size - size) << threadIdx.y * size;

  template <class F>
  __device__ void for_each(Index count, const F& f) const {
    for (int k = rank; k < static_cast<int>(count); k += size) f(k);
    wait();
  }
  __device__ void wait() const { __syncwarp(mask); }
  template <class Combine>
  __device__ double reduce(double x, Combine combine) const {
    for (int lanes = size / 2; lanes > 0; lanes /= 2) x = combine(x, __shfl_xor_sync(mask, x, lanes));
    return x;
  }
  __device__ double sum(double x) const {
    return reduce(x, [](double a, double b) { return a + b; });
  }
  __device__ double largest(double x) const {
    return reduce(x, [](double a, double b) { return larger(a, b); });
  }
};

/// An odd pitch spreads a row over the banks, as a column is.
template <class T>
struct SharedMatrix {
  T* data;
  int pitch;

  __device__ T& operator()(int i, int j) const { return data[i + j * pitch]; }
};

template <class T>
struct alignas(16) Match {
  Rotation<T> rotation;
  short p;
  short q;
};

/// A member's shared memory has a round's matches, the matrix, and its right vectors.
template <class T>
__host__ __device__ Index member_bytes(Index m, Index n) {
  return (n + 1) / 2 * Index{sizeof(Match<T>)} + round_up(((m | 1) + (n | 1)) * n * Index{sizeof(T)}, 16);
}

/// A block is one warp, and its rows are teams.
template <class T>
__global__ __launch_bounds__(warp_size) void jacobi_kernel(EIGENLIFT_IN_PLACE JacobiJob job) {
  extern __shared__ uint4 jacobi_memory[];
  const Index member = Index{blockIdx.x} * blockDim.y + threadIdx.y;
  if (member >= job.matrices.count) return;
  const LaneTeam team{static_cast<int>(blockDim.x)};
  const auto m = static_cast<int>(job.matrices.rows);
  const auto n = static_cast<int>(job.matrices.cols);
  const bool hermitian = job.left.data == nullptr;
  const int pairs = (n + 1) / 2;
  auto* const matches = reinterpret_cast<Match<T>*>(jacobi_memory + threadIdx.y * (member_bytes<T>(m, n) / 16));
  const SharedMatrix<T> a{reinterpret_cast<T*>(matches + pairs), m | 1};
  const SharedMatrix<T> v{&a(0, n), n | 1};
  const auto for_each_entry = [&](int rows, const auto& f) {
    team.for_each(rows * n, [&](int e) { f(e % rows, e / rows); });
  };
  for_each_entry(m, [&](int i, int j) { a(i, j) = Strided<const T>(job.matrices)(i, j, member); });

  const Jacobi<T, LaneTeam, SharedMatrix<T>> jacobi(job, member, team, a, v);
  const auto for_each_match = [&](int count, const auto& f) {
    team.for_each(count, [&](int i) {
      for (int t = 0; t < pairs; ++t) {
        if (const Match<T> match = matches[t]; match.rotation.rotates) f(match.rotation, match.p, match.q, i);
      }
    });
  };
  jacobi.run([&] {
    bool rotated = false;
    const int last = 2 * pairs - 1;  // It stays while the others circle. With an odd n it is a bye.
    for (int round = 0; round < last; ++round) {
      bool rotates = false;
      team.for_each(pairs, [&](int t) {
        const int p = (round + t) % last;
        const int q = t == 0 ? last : (round + last - t) % last;
        const int low = smaller(p, q);
        const int high = larger(p, q);
        matches[t] = {high < n ? jacobi.rotation_for(low, high) : Rotation<T>(), short(low), short(high)};
        rotates |= matches[t].rotation.rotates;
      });
      if (!__any_sync(team.mask, rotates)) continue;
      rotated = true;
      for_each_match(m, [&](const Rotation<T>& rotation, int p, int q, int i) {
        rotation.apply(a(i, p), a(i, q));
        if (i < n) rotation.apply(v(i, p), v(i, q));
      });
      if (!hermitian) continue;
      for_each_match(n,
                     [&](const Rotation<T>& rotation, int p, int q, int j) { rotation.apply(a(p, j), a(q, j), true); });
      team.for_each(pairs, [&](int t) {
        if (matches[t].rotation.rotates) jacobi.settle(matches[t].rotation, matches[t].p, matches[t].q);
      });
    }
    return rotated;
  });
  for_each_entry(n, [&](int i, int j) { Strided<T>(job.right)(i, j, member) = v(i, j); });
  if (!hermitian) for_each_entry(m, [&](int i, int j) { Strided<T>(job.left)(i, j, member) = a(i, j); });
}

}  // namespace

void CudaLinalg::jacobi(const JacobiJob& job) {
  const Index m = job.matrices.rows;
  const Index n = job.matrices.cols;
  int room = 0;
  check(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, stream_.device()), "asking for a limit");
  with_field<thrust::complex>(job.matrices.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const auto team = cuda::std::bit_ceil(static_cast<unsigned>(std::min<Index>(m, warp_size)));
    const unsigned teams = warp_size / team;
    const Index bytes = teams * member_bytes<T>(m, n);
    if (m <= TinyMatrix<T>::most_rows || bytes > room) return run_jacobi(ComplexLauncher(stream_), job);
    launch(stream_, jacobi_kernel<T>, divide_up(job.matrices.count, teams),
           {dim3(team, teams), static_cast<int>(bytes)}, job);
  });
}

}  // namespace eigenlift::detail::gpu
