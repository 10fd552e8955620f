// The two sides of a job as points about a center.
#pragma once

#include <cstdint>

#include "cuda/pairs/direct/rows.cuh"
#include "cuda/runtime/launcher.cuh"
#include "src/ops/arrays.hpp"

namespace eigenlift::detail::gpu {

constexpr std::uint64_t golden_bits = 0x9e3779b97f4a7c15;

/// A repeatable choice at random, which no pattern in the order of the points can meet.
__device__ inline Index draw(std::uint64_t ticket, Index among) {
  std::uint64_t bits = (ticket + 1) * golden_bits;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * golden_bits;
  return static_cast<Index>(__umul64hi(bits, among));
}

/// The median of the values of the lanes that count, or 0 if none does.
template <class T>
__device__ T warp_median(T value, bool counts) {
  const unsigned voters = __ballot_sync(whole_warp, counts);
  const int lane = threadIdx.x % warp_size;
  int rank = 0;
#pragma unroll 4
  for (int other = 0; other < warp_size; ++other) {
    const T rival = __shfl_sync(whole_warp, value, other);
    rank += (voters >> other & 1) != 0 && (rival < value || (rival == value && other < lane));
  }
  const int middle = __ffs(__ballot_sync(whole_warp, counts && rank == __popc(voters) / 2)) - 1;
  return middle < 0 ? T(0) : __shfl_sync(whole_warp, value, middle);
}

template <class T>
struct Points {
  Rows<T> sides[2];  ///< x, then y.
  Index d;
  Index members;
  T* centers = nullptr;
  Index center_stride = 0;  ///< 0 if the members share a center, as they must if a side is broadcast.

  __device__ const T* center(Index member) const { return centers + member * center_stride; }
};

/// Sets each center to the per-column median of a sample, which no outlier or non-finite point drags. Past d
/// it has zeros, up to `length`.
template <class T>
void find_centers(Stream& stream, const Points<T>& points, Index length);

/// Points that stand for a job: the first half from x, the second from y.
constexpr int sample_size = 128;

template <class T>
struct Sampled {
  Point<T> point;
  const T* center;

  Sampled() = default;
  __device__ Sampled(const Points<T>& points, int index) {
    const auto& side = points.sides[index / (sample_size / 2)];
    const Index member = draw(1000 + index, points.members);
    point = side(draw(2000 + index, side.count), member);
    center = points.center(member);
  }
  __device__ double operator[](Index k) const { return double{point[k]} - double{center[k]}; }
};

/// Fills a square matrix with the dot products of the centered sample.
template <class T>
void multiply_sample(Stream& stream, const Points<T>& points, double* gram);

}  // namespace eigenlift::detail::gpu
