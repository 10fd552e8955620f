// Centers points, splits off the principal directions, and lays out the rest as panels.
#pragma once

#include "cuda/pairs/tensor/prepare/encoding.cuh"
#include "cuda/pairs/tensor/prepare/plan.cuh"

namespace eigenlift::detail::gpu {

/// What was packed of a point.
struct Packed {
  double whole;      ///< Its squared distance from the center.
  double remainder;  ///< The squared norm of what the panels hold.
  double scale;      ///< That is this power of two times their numbers.
  double along[directions];
};

/// The lanes that share a point.
constexpr int packing_team = 8;

__device__ inline double team_sum(double x) {
  for (int lanes = 1; lanes < packing_team; lanes *= 2) x += __shfl_xor_sync(whole_warp, x, lanes);
  return x;
}

/// Packs one point: as zeros if it has no coordinates or is further than √most from the center. The center's and the
/// basis's rows are aligned, and the latter padded to whole pieces.
template <class Layout, bool Split, class T>
__device__ Packed pack_point(const T* row, const T* center, Index d, const double* basis, double most,
                             std::byte* panels, int steps, int point) {
  using Real = typename Layout::Real;
  using Exact = std::conditional_t<Split, double, Real>;
  const Index first = threadIdx.x % packing_team * piece_size;
  constexpr int stride = packing_team * piece_size;
  const auto load_centered = [&](Index k, Exact(&piece)[piece_size]) {
    T own[piece_size];
    T middle[piece_size];
    load_piece<T>({row, 1, d}, true, k, own);
    load_piece<T>({center, 1, d}, true, k, middle);
#pragma unroll
    for (int e = 0; e < piece_size; ++e) piece[e] = Exact{own[e]} - Exact{middle[e]};
  };
  // Calls `f(p, e, value)` with each direction's coordinates from k on.
  const auto for_each_direction = [&](Index k, auto f) {
#pragma unroll
    for (int p = 0; Split && p < directions; ++p) {
      double direction[piece_size];
      load_piece<double>({basis + p * basis_stride(d), 1, k + piece_size}, true, k, direction);
#pragma unroll
      for (int e = 0; e < piece_size; ++e) f(p, e, direction[e]);
    }
  };

  Packed packed{};
#pragma unroll(Split ? 1 : 2)
  for (Index k = first; k < d; k += stride) {
    Exact piece[piece_size];
    load_centered(k, piece);
    packed.whole += sum_of_squares(piece);
    for_each_direction(k, [&](int p, int e, double value) { packed.along[p] += value * piece[e]; });
  }
  packed.whole = team_sum(packed.whole);
  const bool valid = packed.whole <= most;
#pragma unroll
  for (int p = 0; Split && p < directions; ++p) packed.along[p] = team_sum(valid ? packed.along[p] : 0);

  // A norm just below 2¹⁵ keeps every coordinate within a half's range, and all that count far above its least.
  const int exponent = sizeof(Real) == 4 && valid ? ilogb(larger(packed.whole, 0x1p-110)) / 2 - 14 : 0;
  packed.scale = two_to_the_whole<double>(exponent);
  const auto inverse = two_to_the_whole<Exact>(-exponent);
#pragma unroll(Split ? 1 : 2)
  for (auto k = static_cast<unsigned>(first); k < steps * Layout::coordinates; k += stride) {
    Exact piece[piece_size] = {};
    if (valid && k < d) {
      load_centered(k, piece);
      for_each_direction(k, [&](int p, int e, double value) { piece[e] -= value * packed.along[p]; });
    }
    Real scaled[piece_size];
#pragma unroll
    for (int e = 0; e < piece_size; ++e) scaled[e] = piece[e] * inverse;
    packed.remainder += put_piece<Layout>(panels + Index{k / Layout::coordinates} * panel_bytes, point,
                                          k % Layout::coordinates / piece_size, scaled);
  }
  packed.remainder = team_sum(packed.remainder) * packed.scale * packed.scale;
  return packed;
}

}  // namespace eigenlift::detail::gpu
