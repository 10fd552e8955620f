// The kind of set, for the short loop, whose sums of squares are |x|² + |y|² − 2 x·y. Hopper's tensor cores give that
// in double. doc/internals/error-bounds.md derives the guard.
#pragma once

#include "cuda/pairs/direct/unstaged.cuh"
#include "cuda/runtime/prefetch.cuh"
#include "cuda/runtime/warp.cuh"

namespace eigenlift::detail::gpu {

/// Adds a product of 16 × 8 and 8 × 8. Lanes 4 g to 4 g + 3 share rows g and g + 8, and give the right factor's column
/// g.
__device__ __forceinline__ void add_tile_product(double (&sums)[4], const double (&left)[4], double2 right) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(right.x), "d"(right.y));
#endif
}

/// The same for 16 × 4 and 4 × 8, which are the first halves of those operands.
__device__ __forceinline__ void add_half_product(double (&sums)[4], double2 left, double right) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
               : "d"(left.x), "d"(left.y), "d"(right));
#endif
}

namespace short_loop {

/// Centered points in double. Each run of `padding` has its squared norms, and then a slab for each 8 coordinates, in
/// which a point's are adjacent, its halves alternating. Those of y are times −2. A point that could overflow a float
/// is 0, with the norm −∞.
struct WidePoints {
  static constexpr int slab_width = 8;
  static constexpr int slab_size = slab_width * padding;
  /// Of the coordinates. A sum then has the exponent field that its float would have without it.
  static constexpr double scale = 0x1p-448;
  static constexpr double most_norm = 0x1p120;
  static constexpr double least_sum = 0x1p-100;
  int slabs;

  /// Of a point's squared norm, for a sum to be trusted.
  static EIGENLIFT_HOST_DEVICE double least_share(int d) { return (d + 4) * 0x1p-24; }

  EIGENLIFT_HOST_DEVICE explicit WidePoints(int d) : slabs((d + slab_width - 1) / slab_width) {}

  EIGENLIFT_HOST_DEVICE int each_point() const { return 1 + slabs * slab_width; }
  /// Where the run of point i starts.
  EIGENLIFT_HOST_DEVICE Index run_of(Index i) const { return (i & -padding) * each_point(); }

  // These take a point's place within its run, which is also that of its norm.

  static EIGENLIFT_HOST_DEVICE unsigned place_of_x(unsigned i, unsigned k) {
    return padding + k / slab_width * slab_size + i * slab_width + k % 4 * 2 + k / 4 % 2;
  }
  /// A left operand wants one coordinate of two results side by side, and those are 32 points apart.
  static EIGENLIFT_HOST_DEVICE unsigned place_of_y(unsigned i, unsigned k) {
    return place_of_x((i & ~32U) | (k & 4) * 8, (k & ~4U) | (i & 32) / 8);
  }
};

/// The loop must have four sharers. The set is also an Unstaged one, to which a strip with a doubtful pair falls back.
template <class Kind>
struct Expanded {
  static constexpr bool is_staged = false;

  template <int Apart, int Results, int Lanes>
  static __device__ __forceinline__ void measure(const Arguments<float>& job, const PairSet<float>& set, Strip strip,
                                                 float (&distances)[Results][Lanes]) {
    static_assert(Apart == 32 && Results % 2 == 0);
    constexpr int most_prefetched = 8;  // With more slabs, the cache has no room for two strips beside the points of y.
    const WidePoints layout(set.d);
    const unsigned group = lane_index() / 4;
    const unsigned sharer = lane_index() % 4;
    const double* const xs = set.wide_x + layout.run_of(strip.row);
    const double* const ys = set.wide_y + layout.run_of(strip.col);
    __builtin_assume(__isGlobal(xs));
    const unsigned row = strip.row & (padding - 1);
    const unsigned col = strip.col & (padding - 1);
    const unsigned first_row = row - sharer * Lanes;
    const unsigned next_row = (first_row + 4 * Lanes) % padding;
    double own_norms[Results];
    double sums[Results / 2][Lanes / 2][4];
    const auto sum_of = [&](int i, int r) -> double& { return sums[i / 2][r / 2][i % 2 * 2 + r % 2]; };
    repeat<Results>([&](int i) { own_norms[i] = __ldg(ys + col + i * Apart); });
    for_each_aligned<Lanes>(
        xs + row, [&](int r, double norm) { repeat<Results>([&](int i) { sum_of(i, r) = own_norms[i] + norm; }); });

    // Sharer s reads coordinates s and s + 4 of a slab. It gets columns 2 s and 2 s + 1 of each tile.
    const double* own = ys + WidePoints::place_of_y(col, sharer);
    const double* others = xs + WidePoints::place_of_x(first_row + group / 2 * Lanes + group % 2, sharer);
    const double* ahead = xs + WidePoints::place_of_x(next_row, 0);
    const auto read = [](const double* first, int point) {
      return __ldg(reinterpret_cast<const double2*>(first + point * WidePoints::slab_width));
    };
    await_prefetches();
    prefetch<4 * Lanes * 8, threads, WidePoints>(xs + next_row);
    __syncwarp();
    const auto add_slab = [&](int slab, bool is_half) {
      if (layout.slabs <= most_prefetched)
        prefetch<4 * Lanes * WidePoints::slab_width * 8, threads, WidePoints, most_prefetched>(ahead, slab);
      double2 rows[Results];
      repeat<Results>([&](int i) { rows[i] = read(own, i * Apart); });
      repeat<Lanes / 2>([&](int j) {
        const double2 column = read(others, 2 * j);
        repeat<Results / 2>([&](int i) {
          if (is_half) return add_half_product(sums[i][j], rows[2 * i], column.x);
          add_tile_product(sums[i][j], {rows[2 * i].x, rows[2 * i].y, rows[2 * i + 1].x, rows[2 * i + 1].y}, column);
        });
      });
      own += WidePoints::slab_size;
      others += WidePoints::slab_size;
      ahead += WidePoints::slab_size;
    };
    // Half a last slab saves a sum of exponentials a twentieth, but costs a compiled program more in registers.
    const int whole_slabs = Kind::is_known ? layout.slabs : (set.d + 3) / WidePoints::slab_width;
#pragma unroll 1
    for (int slab = 0; slab < whole_slabs; ++slab) add_slab(slab, false);
    if (whole_slabs < layout.slabs) add_slab(whole_slabs, true);

    bool trusted = true;
    repeat<Results>([&](int i) {
      const int least = larger(__double2hiint(own_norms[i] * WidePoints::least_share(set.d)),
                               __double2hiint(WidePoints::least_sum * WidePoints::scale * WidePoints::scale));
      repeat<Lanes>([&](int r) {  // A shift takes a fraction of a conversion's time.
        const int high = __double2hiint(sum_of(i, r));
        trusted &= high > least;
        distances[i][r] = __uint_as_float(__funnelshift_l(__double2loint(sum_of(i, r)), high, 3));
      });
    });
    Kind::visit(job, set, [&](const auto& metric) {
      repeat<Results * Lanes>(
          [&](int e) { distances[e / Lanes][e % Lanes] = metric.finish(distances[e / Lanes][e % Lanes]); });
    });
    if (trusted) return;
    const auto direct = fall_back<Apart, Results, Lanes>(job, set, strip);
    repeat<Results * Lanes>([&](int e) { distances[e / Lanes][e % Lanes] = direct.values[e / Lanes][e % Lanes]; });
  }

 private:
  template <int Results, int Lanes>
  struct Distances {
    float values[Results][Lanes];
  };

  template <int Apart, int Results, int Lanes>
  static __device__ __noinline__ Distances<Results, Lanes> fall_back(const Arguments<float>& job,
                                                                     const PairSet<float>& set, Strip strip) {
    Distances<Results, Lanes> direct;
    Unstaged<Kind>::template measure<Apart>(job, set, strip, direct.values);
    return direct;
  }
};

}  // namespace short_loop
}  // namespace eigenlift::detail::gpu
