// From a dot product to a guarded squared distance.
#pragma once

#include "cuda/pairs/tensor/mainloop/panels.cuh"
#include "cuda/pairs/tensor/prepare/plan.cuh"

namespace eigenlift::detail::gpu {

/// What the finish needs of each packed point.
template <class Real>
struct Terms {
  struct alignas(16) Sizes {
    Real norm;
    Real floor;
    Real scale;
    Real weight;  ///< Only for a weighted sum.
  };
  struct alignas(16) Along {
    Real values[directions];
  };

  Sizes* sizes;
  Along* along;
  unsigned member_stride;  ///< In blocks; 0 for a broadcast.

  __device__ Index index(unsigned member, Index point) const {
    return Index{member} * member_stride * block_points + point;
  }

  __device__ const Sizes* sizes_of(Index block) const { return sizes + block * block_points; }

  /// The squared distance of two points' remainders. Doubles are not scaled.
  static __device__ Real square(Real dot, const Sizes& a, const Sizes& b) {
    return sizeof(Real) == 4 ? fma(dot * a.scale, -2 * b.scale, a.norm + b.norm) : fma(dot, Real(-2), a.norm + b.norm);
  }
  /// Adds what lies along the principal directions.
  static __device__ Real add_along(Real square, const Along& a, const Along& b) {
#pragma unroll
    for (int p = 0; p < directions; ++p) square = fma(a.values[p] - b.values[p], a.values[p] - b.values[p], square);
    return square;
  }
  static __device__ bool is_trusted(Real square, const Sizes& a, const Sizes& b) { return square >= a.floor + b.floor; }
};

/// The squared distances of a point of y to two neighboring points of x, and whether the guard vouches for them.
template <class Real>
struct Couple {
  int x;  ///< The first, counted within the patch.
  int y;
  Real squares[2];
  bool trusted[2];
};

/// Calls `f(couple)` for a lane's share of a patch, in the order of its dots.
template <bool Split, class Real, int Size, class F>
__device__ __forceinline__ void for_each_couple(const Real (&dots)[Size], const Terms<Real>& x, const Terms<Real>& y,
                                                Patch patch, PatchData<typename Terms<Real>::Sizes> data, F f) {
  using Sizes = typename Terms<Real>::Sizes;
  using Along = typename Terms<Real>::Along;
  const int first_x = lane_index() % 4 * 2;
  const int first_y = lane_index() / 4;
  const Sizes y_sizes[2] = {data.y[first_y], data.y[first_y + 8]};
  Along y_along[2];
#pragma unroll
  for (int i = 0; Split && i < 2; ++i)
    y_along[i] = load_constant(y.along + y.index(patch.member, patch.y) + first_y + 8 * i);
#pragma unroll
  for (int j = 0; j < Size / 4; ++j) {
    Couple<Real> couples[2];
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const Sizes sizes = data.x[first_x + 8 * j + e];
      Along along{};
      if constexpr (Split) along = load_constant(x.along + x.index(patch.member, patch.x) + first_x + 8 * j + e);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        Real square = x.square(dots[4 * j + 2 * i + e], sizes, y_sizes[i]);
        if constexpr (Split) square = x.add_along(square, along, y_along[i]);
        couples[i].x = first_x + 8 * j;
        couples[i].y = first_y + 8 * i;
        couples[i].squares[e] = square;
        couples[i].trusted[e] = x.is_trusted(square, sizes, y_sizes[i]);
      }
    }
    f(couples[0]);
    f(couples[1]);
  }
}

/// The root of a trusted square, which is a normal number, to within an ulp and with no branch.
__device__ inline float quick_root(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline double quick_root(double x) {
  double reciprocal = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(reciprocal) : "d"(x));
  double root = x * reciprocal;
  for (int step = 0; step < 2; ++step) root = fma(fma(-root, root, x), 0.5 * reciprocal, root);
  return root;
}

}  // namespace eigenlift::detail::gpu
