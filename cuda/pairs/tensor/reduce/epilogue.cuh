// Turns patches of dot products into guarded distances, and reduces them instead of storing them.
#pragma once

#include "cuda/elementwise/fused.cuh"
#include "cuda/pairs/direct/rows.cuh"
#include "cuda/pairs/tensor/prepare/terms.cuh"

namespace eigenlift::detail::gpu {

/// What the epilogues (see Patch) with a result for each point of y share. Each state in global memory belongs to one
/// thread, so the results are repeatable. For that the tiles must be dealt in runs, x fastest: then only a few
/// consecutive blocks of the grid meet one point of y.
template <class Real>
struct Reducing {
  using PointData = typename Terms<Real>::Sizes;

  SumOfSquares<float> metric;
  Rows<float> x_rows;
  Rows<float> y_rows;
  Terms<Real> x;
  Terms<Real> y;
  bool split;
  unsigned ways;                   ///< At least as many as the blocks of the grid that meet one point of y.
  Accumulator* partial = nullptr;  ///< By way, part of a block of x, and point of y.
  Index first_x = 0;               ///< Of the band that this launch multiplies.

  __device__ Start begin() const { return {true, split}; }
  __device__ const PointData* data(Axis axis, Index block) const {
    return axis == Axis::x ? x.sizes_of(block) + first_x : y.sizes_of(block);
  }

  /// The state for the points of x from `row` on, of which a thread takes `each` in a patch.
  __device__ Accumulator* state(Index row, Index col, int each) const {
    return partial + (blockIdx.x % ways * (block_points / each) + row % block_points / each) * y_rows.count + col;
  }

  __device__ __noinline__ float redo(Index row, Index col) const {
    return direct_distance(metric, x_rows, row, y_rows, col);
  }
};

/// For a program that is all Tail, adds no vector, and is a sum. It needs no change of layout, and few registers.
template <class Real>
struct SumEpilogue : Reducing<Real> {
  using Base = Reducing<Real>;
  using Base::first_x, Base::metric, Base::redo, Base::state, Base::x, Base::x_rows, Base::y, Base::y_rows;
  using typename Base::PointData;

  Tail<float> tail;  ///< Its weights, or else ones, are in the data.
  bool is_gaussian;  ///< Whether a term is just the exponential of a scaled square.

  static __host__ __device__ constexpr int scratch_bytes(int /*width*/) { return 0; }
  static constexpr int points_each(int width) { return width; }

  template <int Size>
  __device__ __forceinline__ void apply(const Real (&dots)[Size], Patch patch, PatchData<PointData> data, Start start,
                                        std::byte* /*scratch*/) const {
    patch.x += first_x;
    const int present = smaller<Index>(x_rows.count - patch.x, 2 * Size);
    float sums[4] = {};
    std::uint64_t left_out = !is_gaussian || present < 2 * Size ? add_any(dots, patch, data, start, present, sums)
                             : start.split                      ? add_gaussians<true>(dots, patch, data, sums)
                                                                : add_gaussians<false>(dots, patch, data, sums);
    for (; left_out != 0; left_out &= left_out - 1) {
      const int e = __ffsll(static_cast<long long>(left_out)) - 1;
      if (x_of(e) >= present || patch.y + y_of(e) >= y_rows.count) continue;
      float redone[] = {redo(patch.x + x_of(e), patch.y + y_of(e))};
      map(redone);
      const float term = redone[0] * float(data.x[x_of(e)].weight);
      sums[0] += e % 4 < 2 ? term : 0;
      sums[2] += e % 4 < 2 ? 0 : term;
    }

    // The even lanes of each four take the first point of y, and the odd ones the second.
    const int i = lane_index() % 2;
    const float first = sums[0] + sums[1];
    const float second = sums[2] + sums[3];
    float sum = (i == 0 ? first : second) + __shfl_xor_sync(whole_warp, i == 0 ? second : first, 1);
    sum += __shfl_xor_sync(whole_warp, sum, 2);
    const Index col = patch.y + lane_index() / 4 + 8 * i;
    if (lane_index() % 4 < 2 && col < y_rows.count)  // Atomic only so that nobody waits for the old value.
      atomicAdd(&reinterpret_cast<WideSum*>(state(patch.x, col, 2 * Size))->high, double{sum});
  }

 private:
  static __device__ int x_of(int e) { return e / 4 * 8 + lane_index() % 4 * 2 + e % 2; }
  static __device__ int y_of(int e) { return lane_index() / 4 + e / 2 % 2 * 8; }

  // These add term e of a lane to sums[e % 4], or else set bit e of their result.

  /// With no branch among its steps, the exponentials overlap the rest, and no term waits in a register.
  template <bool Split, int Size>
  __device__ __forceinline__ std::uint64_t add_gaussians(const Real (&dots)[Size], Patch patch,
                                                         PatchData<PointData> data, float (&sums)[4]) const {
    unsigned left_out[2] = {};
    int e = 0;
    for_each_couple<Split>(dots, x, y, patch, data, [&](const Couple<Real>& couple) {
      for (int r = 0; r < 2; ++r, ++e) {
        const float term = tail_exponential(float(couple.squares[r]) * tail.factor);
        const float weight = data.x[couple.x + r].weight;
        if (couple.trusted[r]) sums[e % 4] += term * weight;
        if (!couple.trusted[r]) left_out[e / 32] |= 1U << e % 32;
      }
    });
    return std::uint64_t{left_out[1]} << 32 | left_out[0];
  }

  template <int Size>
  __device__ __forceinline__ std::uint64_t add_any(const Real (&dots)[Size], Patch patch, PatchData<PointData> data,
                                                   Start start, int present, float (&sums)[4]) const {
    float terms[Size];
    bool trusted = present == 2 * Size;
    int held = 0;
    const auto keep = [&](const Couple<Real>& couple) {
      terms[held++ % Size] = couple.squares[0];
      terms[held++ % Size] = couple.squares[1];
      trusted &= couple.trusted[0] & couple.trusted[1];
    };
    if (start.split) {
      for_each_couple<true>(dots, x, y, patch, data, keep);
    } else {
      for_each_couple<false>(dots, x, y, patch, data, keep);
    }

    std::uint64_t left_out = 0;
    if (!trusted) {
      repeat<Size>([&](int e) {
        const bool kept = x.is_trusted(terms[e], data.x[x_of(e)], data.y[y_of(e)]) & (x_of(e) < present);
        left_out |= std::uint64_t{!kept} << e;
      });
    }

    if (metric.is_root()) repeat<Size>([&](int e) { terms[e] = quick_root(terms[e]); });
    if (metric.is_angular()) repeat<Size>([&](int e) { terms[e] = metric.finish_square(terms[e]); });
    map(terms);
    if (trusted) {
      repeat<Size>([&](int e) { sums[e % 4] += terms[e] * float(data.x[x_of(e)].weight); });
    } else {
      repeat<Size>(
          [&](int e) { sums[e % 4] += (left_out >> e & 1) != 0 ? 0 : terms[e] * float(data.x[x_of(e)].weight); });
    }
    return left_out;
  }

  /// Turns distances into the terms that the weights multiply.
  template <int Size>
  __device__ __forceinline__ void map(float (&values)[Size]) const {
    const auto apply = [&](auto f) { repeat<Size>([&](int e) { values[e] = f(values[e]); }); };
#pragma unroll 1
    for (int s = 0; s < tail.size; ++s) with_map(tail.steps[s], apply);
    if (tail.exponential) apply([&](float value) { return tail_exponential(value * tail.factor); });
  }
};

/// For any program and reduction. It turns a patch in shared memory, so that each lane has half of one point's line.
struct ReduceEpilogue : Reducing<float> {
  Chain<float> chain;

  /// The gaps, one between a line's halves and one after it, spread both layouts over the banks.
  static constexpr int gap = 4;
  static __host__ __device__ constexpr int pitch(int width) { return width + 2 * gap; }
  static __host__ __device__ constexpr int scratch_bytes(int width) { return Patch::height * pitch(width) * 4; }
  static constexpr int points_each(int width) { return width / 2; }

  template <int Size>
  __device__ __forceinline__ void apply(const float (&dots)[Size], Patch patch, PatchData<PointData> data, Start start,
                                        std::byte* scratch) const {
    constexpr int lanes = Chain<float>::lanes;
    patch.x += first_x;
    auto* const lines = reinterpret_cast<float(*)[pitch(2 * Size)]>(scratch);
    bool trusted = true;
    const auto put = [&](const Couple<float>& couple) {
      reinterpret_cast<float2&>(lines[couple.y][couple.x + (couple.x < Size ? 0 : gap)]) = {couple.squares[0],
                                                                                            couple.squares[1]};
      trusted &= couple.trusted[0] & couple.trusted[1];
    };
    __syncwarp();
    if (start.split) {
      for_each_couple<true>(dots, x, y, patch, data, put);
    } else {
      for_each_couple<false>(dots, x, y, patch, data, put);
    }
    const bool finished = !__all_sync(whole_warp, trusted);
    __syncwarp();

    const int line = lane_index() / 2;
    const int half = lane_index() % 2;
    const Index row = patch.x + half * Size;
    const Index col = patch.y + line;
    const int count = col < y_rows.count ? smaller<Index>(x_rows.count - row, Size) : 0;
    if (count <= 0) return;
    float* const own = lines[line] + half * (Size + gap);
    if (finished) finish_with_care(own, row, col, count, {data.x + half * Size, data.y + line});

    Accumulator* const kept = state(row, col, Size);
    Accumulator accumulator[] = {*kept};
#pragma unroll 1
    for (int first = 0; first < count; first += lanes) {
      float strip[1][lanes];
      auto& values = strip[0];
      for_each_aligned<lanes>(own + first, [&](int r, float value) { values[r] = value; });
      if (!finished && metric.is_root()) repeat<lanes>([&](int r) { values[r] = quick_root(values[r]); });
      if (!finished && metric.is_angular()) repeat<lanes>([&](int r) { values[r] = metric.finish_square(values[r]); });
      chain.consume({row + first, col, 1, smaller(lanes, count - first)}, strip, accumulator);
    }
    *kept = accumulator[0];
  }

 private:
  /// Turns a lane's squares into distances. The lanes redo their doubtful pairs side by side.
  __device__ __forceinline__ void finish_with_care(float* squares, Index row, Index col, int count,
                                                   PatchData<PointData> data) const {
    std::uint64_t doubtful = 0;
#pragma unroll 8
    for (int r = 0; r < count; ++r) {
      doubtful |= std::uint64_t{!x.is_trusted(squares[r], data.x[r], *data.y)} << r;
      squares[r] = metric.is_root() ? quick_root(squares[r]) : metric.finish_square(squares[r]);
    }
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int r = __ffsll(static_cast<long long>(doubtful)) - 1;
      squares[r] = redo(row + r, col);
    }
  }
};

}  // namespace eigenlift::detail::gpu
