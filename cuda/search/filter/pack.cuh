// Packs points for the filter, in one pass and at one scale, and leaves out surplus copies.
#pragma once

#include "cuda/pairs/tensor/prepare/encoding.cuh"
#include "cuda/pairs/tensor/prepare/sample.cuh"
#include "cuda/runtime/workspace.hpp"
#include "cuda/search/filter/epilogue.cuh"

namespace eigenlift::detail::gpu {

/// A power of two that brings the median norm near 16, with a warp to each sampled point. Its limits keep the
/// distances that the filter can rank clear of overflow and underflow, where they would tie.
template <class T>
__global__ void scale_kernel(Rows<T> points, const T* center, const T* roots, T* scale) {
  __shared__ double norms[warp_size];
  const Index i = draw(threadIdx.x / warp_size, points.count);
  double norm = 0;
  for (Index k = lane_index(); k < points.d; k += warp_size) {
    const double value = (double{points(i)[k]} - double{center[k]}) * (roots == nullptr ? 1 : roots[k]);
    norm += value * value;
  }
  norm = warp_sum(norm);
  if (lane_index() == 0) norms[threadIdx.x / warp_size] = norm;
  __syncthreads();
  norm = norms[lane_index()];
  norm = warp_median(norm, norm > 0 && norm <= Format<double>::largest);
  constexpr int furthest = sizeof(T) == 4 ? 32 : 400;
  if (threadIdx.x == 0) *scale = ldexp(1.0, norm > 0 ? smaller(larger(4 - ilogb(norm) / 2, -furthest), furthest) : 0);
}

/// In double.
template <class T>
__device__ double length_of(Point<T> point, bool aligned) {
  double square = 0;
#pragma unroll 4
  for (Index k = 0; k < point.size; k += piece_size) {
    T piece[piece_size];
    load_piece(point, aligned, k, piece);
#pragma unroll
    for (const double value : piece) square = fma(value, value, square);
  }
  return sqrt(square);
}

/// What brings a length just within a sphere. It is NaN where inner products could overflow, or lose much to underflow.
__device__ inline double factor_to(double sphere, double length) {
  return length >= 0x1p-40 && length <= 0x1p40 ? 0.9999 * sphere / length : Format<double>::nan;
}

template <class T>
struct FilterPack {
  Rows<T> rows;
  const T* center = nullptr;  ///< Padded with zeros to whole steps.
  const T* roots = nullptr;   ///< Of the weights, if there are any, and padded likewise.
  const T* scale = nullptr;
  double kept = 1;  ///< The share of a squared norm that is its bias.
  std::byte* panels = nullptr;
  float* biases = nullptr;
  double sphere = 0;  ///< As in Margins.
  bool are_queries = false;
};

/// A thread to a point, padding included. A block builds each panel in shared memory, so as to store whole lines.
/// A point that is left out may have any panels, since its keys are all infinite or NaN.
template <class Layout, bool Weighted, class T>
__global__ __launch_bounds__(block_points) void filter_pack_kernel(EIGENLIFT_IN_PLACE FilterPack<T> job) {
  __shared__ uint4 panel[panel_bytes / sizeof(uint4)];
  const Rows<T>& rows = job.rows;
  const Index i = Index{blockIdx.x} * block_points + threadIdx.x;
  const Point<T> point = rows(smaller(i, rows.count - 1));
  const bool scales_itself = job.sphere > 0 && job.are_queries;
  const T factor = scales_itself ? T(factor_to(job.sphere, length_of(point, rows.aligned))) : __ldg(job.scale);
  auto* to = reinterpret_cast<uint4*>(job.panels + Index{blockIdx.x} * steps_for<Layout>(rows.d) * panel_bytes);
  double norm = 0;
  double unrounded = 0;
  for (Index k = 0; k < rows.d; k += Layout::coordinates, to += panel_bytes / sizeof(uint4)) {
    constexpr int pieces = Layout::coordinates / piece_size;
    T values[pieces][piece_size];
#pragma unroll
    for (int p = 0; p < pieces; ++p) load_piece(point, rows.aligned, k + p * piece_size, values[p]);
    __syncthreads();
#pragma unroll
    for (int p = 0; p < pieces; ++p) {
      T center[piece_size];
      load_piece<T>({job.center + k, 1, Layout::coordinates}, true, p * piece_size, center);
#pragma unroll
      for (int e = 0; e < piece_size; ++e) values[p][e] -= center[e];
      if constexpr (Weighted) {
        T roots[piece_size];
        load_piece<T>({job.roots + k, 1, Layout::coordinates}, true, p * piece_size, roots);
#pragma unroll
        for (int e = 0; e < piece_size; ++e) values[p][e] *= roots[e];
      }
      float piece[piece_size];
#pragma unroll
      for (int e = 0; e < piece_size; ++e) piece[e] = values[p][e] * factor;
      if (job.sphere > 0) unrounded += sum_of_squares(piece);
      norm += put_piece<Layout>(reinterpret_cast<std::byte*>(panel), threadIdx.x, p, piece);
    }
    __syncthreads();
#pragma unroll
    for (int line = 0; line < line_bytes / 16; ++line)
      to[line * block_points + threadIdx.x] = panel[line * block_points + threadIdx.x];
  }
  if (job.sphere > 0 && !job.are_queries) norm += job.sphere * job.sphere - unrounded;
  const bool within = i < rows.count && norm <= Margins::most_norm * Margins::most_norm;
  job.biases[i] = within ? static_cast<float>(job.kept * norm) : Format<float>::infinity;
}

template <class Layout, class T>
void pack_for_filter(const Stream& stream, const FilterPack<T>& job) {
  launch(stream, job.roots == nullptr ? filter_pack_kernel<Layout, false, T> : filter_pack_kernel<Layout, true, T>,
         divide_up(job.rows.count, block_points), block_points, job);
}

/// The points of a round as the tensor cores take them, and the frame that its queries must share.
template <class Layout, class T>
class PackedPoints {
 public:
  std::byte* memory = nullptr;  ///< The panels, the biases, the center, the roots of the weights and the scale.

  PackedPoints(Index count, Index d, const Weights& weights)
      : padded_(round_up(count, block_points)),
        steps_(steps_for<Layout>(d)),
        weights_(static_cast<const T*>(weights.values)) {}

  Index bytes() const { return padded_ * (steps_ * line_bytes + 4) + (2 * length() + 1) * Index{sizeof(T)}; }
  const T* scale() const { return center() + 2 * length(); }

  /// The job that packs the points from `first` on, which is a multiple of a block's.
  FilterPack<T> job(const Rows<T>& rows, const Margins& margins, Index first = 0) const {
    return {rows,
            center(),
            weights_ == nullptr ? nullptr : center() + length(),
            scale(),
            1 - margins.product,
            memory + first * steps_ * line_bytes,
            biases() + first,
            margins.sphere};
  }

  /// Packs the points about the median of `central`.
  void fill(Stream& stream, const Rows<T>& points, const Rows<T>& central, const Margins& margins) const {
    const FilterPack<T> pack = job(points, margins);
    if (margins.sphere > 0) {
      fit_to_sphere(stream, points, margins.sphere);
      return pack_for_filter<Layout>(stream, pack);
    }
    find_centers<T>(stream, {{central, central}, points.d, 1, center()}, length());
    if (pack.roots != nullptr) {
      Launcher(stream).for_each({length(), 1},
                                [weights = weights_, roots = center() + length(), d = points.d] __device__(
                                    Index k, Index, Index) { roots[k] = k < d ? sqrt(weights[k]) : 0; });
    }
    launch(stream, scale_kernel<T>, 1, warp_size * warp_size, points, pack.center, pack.roots, center() + 2 * length());
    pack_for_filter<Layout>(stream, pack);
  }

  /// The center is the origin, and the longest point sets the scale.
  void fit_to_sphere(Stream& stream, const Rows<T>& points, double sphere) const {
    T* const scale = center() + 2 * length();
    auto* const longest = reinterpret_cast<unsigned*>(center() + length());  // There are no weights.
    set_bytes(stream, center(), 2 * length(), 0);
    Launcher(stream).for_each({points.count, 1}, [=] __device__(Index i, Index, Index) {
      const float own = __double2float_ru(length_of(points(i), points.aligned));
      if (own > __uint_as_float(__ldcg(longest))) atomicMax(longest, __float_as_uint(own));
    });
    Launcher(stream).for_each(
        {1, 1}, [=] __device__(Index, Index, Index) { *scale = T(factor_to(sphere, __uint_as_float(*longest))); });
  }

 private:
  Index length() const { return steps_ * Layout::coordinates; }
  float* biases() const { return reinterpret_cast<float*>(memory + padded_ * steps_ * line_bytes); }
  T* center() const { return reinterpret_cast<T*>(biases() + padded_); }

  Index padded_;
  Index steps_;
  const T* weights_;
};

/// Of identical points only the first `wanted` can be neighbors. Each point draws one of that many lots, and a table
/// keeps the first point for each value and lot. A point is surplus if it has an earlier copy under every lot.
/// Collisions in the table only let surplus points stay.
template <class T>
struct Copies {
  Rows<T> points;
  unsigned wanted;
  unsigned* hashes = nullptr;
  unsigned* table = nullptr;  ///< Starts as all ones, with a slot for each point.
  float* biases = nullptr;

  __device__ unsigned lot(Index i) const { return draw(i, wanted); }
  __device__ unsigned& slot(unsigned hash, unsigned lot) const { return table[draw(hash + lot, points.count)]; }

  __device__ void enter(Index i) const {
    std::uint64_t hash = 0;
    for (Index k = 0; k < points.d; k += piece_size) {
      T piece[piece_size];
      load_piece(points(i), points.aligned, k, piece);
#pragma unroll
      for (const T value : piece) hash = (hash ^ hash >> 32 ^ bit_cast<typename Format<T>::Bits>(value)) * golden_bits;
    }
    hashes[i] = hash >> 32;
    unsigned& first = slot(hashes[i], lot(i));
    if (i < __ldcg(&first)) atomicMin(&first, static_cast<unsigned>(i));
  }

  __device__ void judge(Index i) const {
    for (unsigned l = 0; l < wanted; ++l) {
      const unsigned first = slot(hashes[i], l);
      if (first >= i || hashes[first] != hashes[i] || lot(first) != l) return;
    }
    bool identical = true;
    for (Index k = 0; identical && k < points.d; k += piece_size) {
      T own[piece_size];
      load_piece(points(i), points.aligned, k, own);
      for (unsigned l = 0; l < wanted; ++l) {
        T other[piece_size];
        load_piece(points(slot(hashes[i], l)), points.aligned, k, other);
#pragma unroll
        for (int e = 0; e < piece_size; ++e) identical &= own[e] == other[e];
      }
    }
    if (identical) biases[i] = Format<float>::infinity;
  }
};

}  // namespace eigenlift::detail::gpu
