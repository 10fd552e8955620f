// Turns patches of dot products into guarded distances, and stores them.
#pragma once

#include "cuda/pairs/tensor/prepare/terms.cuh"
#include "cuda/pairs/tensor/store/output.cuh"

namespace eigenlift::detail::gpu {

/// An epilogue (see Patch) of products in Real, for distances in T.
template <class Real, class T>
struct StoreEpilogue {
  Output<T> output;
  Terms<Real> x;
  Terms<Real> y;

  /// The padding spreads the tensor cores' layout over the banks.
  static constexpr int padding = 8;
  static __host__ __device__ constexpr int scratch_bytes(int width) {
    return Patch::height * (width + padding) * sizeof(Real);
  }

  static constexpr Tier tier = sizeof(Real) == 4 ? Tier::split_half : Tier::full_double;

  using PointData = typename Terms<Real>::Sizes;

  __device__ Start begin() const { return {output.plan->tier == tier, output.plan->split != 0}; }
  __device__ const PointData* data(Axis axis, Index block) const { return (axis == Axis::x ? x : y).sizes_of(block); }

  template <int Size>
  __device__ __forceinline__ void apply(const Real (&dots)[Size], Patch patch, PatchData<PointData> data, Start start,
                                        std::byte* scratch) const {
    const bool whole = patch.x + 2 * Size <= output.pairs.n && patch.y + Patch::height <= output.pairs.m &&
                       output.first_row(patch.y + Patch::height - 1) <= patch.x;
    unsigned doubts = 0;
    if (!whole || start.split || !output.aligned) {
      doubts = store_turned(dots, patch, data, whole, start.split, scratch);
    } else if (output.metric.is_root()) {
      doubts = store_as_held(dots, patch, data, [](T square) { return quick_root(square); });
    } else {
      doubts = store_as_held(dots, patch, data, [&](T square) { return output.metric.finish_square(square); });
    }
    if (!__any_sync(whole_warp, doubts != 0)) return;
    const unsigned total = warp_sum(doubts);
    if (lane_index() == 0)
      atomicAdd(&output.doubts_in(patch.member, patch.x / block_points, patch.y / block_points), total);
  }

 private:
  /// Stores a whole patch in the tensor cores' layout, in which neighboring lanes fill aligned sectors. Like the other
  /// ways, it returns the number of the lane's marks.
  template <int Size, class Finish>
  __device__ __forceinline__ unsigned store_as_held(const Real (&dots)[Size], Patch patch, PatchData<PointData> data,
                                                    Finish finish) const {
    using Two = std::conditional_t<sizeof(T) == 4, float2, double2>;
    const Strided<T>& out = output.pairs.out;
    T results[Size];
    unsigned doubts = 0;
    int held = 0;
    T* const corner = &out(patch.x, patch.y, patch.member);
    for_each_couple<false>(dots, x, y, patch, data, [&](const Couple<Real>& couple) {
#pragma unroll
      for (int e = 0; e < 2; ++e) {
        results[held++] = couple.trusted[e] ? finish(T(couple.squares[e])) : doubtful_mark;
        doubts += !couple.trusted[e];
      }
      __stcs(reinterpret_cast<Two*>(corner + couple.y * out.col_stride + couple.x),
             Two{results[held - 2], results[held - 1]});
    });
    if (!output.mirrored) return doubts;

    T* image = &out(patch.y + lane_index() / 4, patch.x + lane_index() % 4 * 2, patch.member);
#pragma unroll
    for (int j = 0; j < Size / 4; ++j, image += 8 * out.col_stride) {
#pragma unroll
      for (int e = 0; e < 4; ++e) __stcs(image + e % 2 * out.col_stride + e / 2 * 8, results[4 * j + e]);
    }
    return doubts;
  }

  /// Turns the patch in shared memory, so that neighboring lanes store neighboring results whatever their alignment.
  template <int Size>
  __device__ __forceinline__ unsigned store_turned(const Real (&dots)[Size], Patch patch, PatchData<PointData> data,
                                                   bool whole, bool split, std::byte* scratch) const {
    constexpr int width = 2 * Size;
    auto* const lines = reinterpret_cast<Real(*)[width + padding]>(scratch);
    struct alignas(2 * sizeof(Real)) Two {
      Real first;
      Real second;
    };
    const int lane = lane_index();
    __syncwarp();
#pragma unroll
    for (int e = 0; e < Size; e += 2)
      reinterpret_cast<Two&>(lines[lane / 4 + e / 2 % 2 * 8][e / 4 * 8 + lane % 4 * 2]) = {dots[e], dots[e + 1]};
    __syncwarp();
    const unsigned doubts =
        split ? finish<width, true>(lines, patch, data, whole) : finish<width, false>(lines, patch, data, whole);
    if (output.mirrored) mirror<width>(lines, patch);
    return doubts;
  }

  /// Stores the results, and leaves them in `lines` too if they are to be mirrored.
  template <int Width, bool Split>
  __device__ __forceinline__ unsigned finish(Real (*lines)[Width + padding], Patch patch, PatchData<PointData> data,
                                             bool whole) const {
    using Sizes = typename Terms<Real>::Sizes;
    using Along = typename Terms<Real>::Along;
    constexpr int each = Width / warp_size;
    const Pairs<T>& pairs = output.pairs;
    const int lane = lane_index();
    const Index own = x.index(patch.member, patch.x) + lane;
    const Index others = y.index(patch.member, patch.y);
    Sizes sizes[each];
    Along along[each];
#pragma unroll
    for (int e = 0; e < each; ++e) {
      sizes[e] = data.x[lane + e * warp_size];
      if constexpr (Split) along[e] = load_constant(x.along + own + e * warp_size);
    }

    const int columns = smaller<Index>(pairs.m - patch.y, Patch::height);
    const auto exists = [&](int j, int e) {
      const Index i = patch.x + lane + e * warp_size;
      return j < columns && i < pairs.n && i >= output.first_row(patch.y + j);
    };
    T* out = pairs.out.data + pairs.offset(patch.x + lane, patch.y, patch.member);
    // Each column of a condensed result is a row shorter than the last.
    const int shrinkage = pairs.condensed ? 1 : 0;
    Index stride = pairs.condensed ? pairs.n - patch.y - 2 : pairs.out.col_stride;

    unsigned doubts = 0;
    constexpr int group = Split ? 2 : 4;  // Columns whose loads are in flight together.
    const auto for_each_pair = [](auto f) {
#pragma unroll
      for (int k = 0; k < group * each; ++k) f(k / each, k % each);
    };
#pragma unroll 1
    for (int first = 0; first < columns; first += group) {
      Sizes other[group];
      Along other_along[group];
#pragma unroll
      for (int j = 0; j < group; ++j) {
        other[j] = data.y[first + j];
        if constexpr (Split) other_along[j] = load_constant(y.along + others + first + j);
      }
      Real squares[group][each] = {};
      const auto is_trusted = [&](int j, int e) { return x.is_trusted(squares[j][e], other[j], sizes[e]); };
      bool all_trusted = true;
      for_each_pair([&](int j, int e) {
        squares[j][e] = x.square(lines[first + j][lane + e * warp_size], other[j], sizes[e]);
        if constexpr (Split) squares[j][e] = x.add_along(squares[j][e], other_along[j], along[e]);
        all_trusted &= is_trusted(j, e);
      });

      T results[group][each];
      if (output.metric.is_root()) {
        for_each_pair([&](int j, int e) { results[j][e] = quick_root(T(squares[j][e])); });
      } else {
        for_each_pair([&](int j, int e) { results[j][e] = output.metric.finish_square(T(squares[j][e])); });
      }
      if (!all_trusted) {
        for_each_pair([&](int j, int e) {
          if (is_trusted(j, e)) return;
          results[j][e] = doubtful_mark;
          doubts += whole || exists(first + j, e);
        });
      }

      T* to[group];
#pragma unroll
      for (int j = 0; j < group; ++j, out += stride, stride -= shrinkage) to[j] = out;
      if (whole) {
        for_each_pair([&](int j, int e) { __stcs(to[j] + e * warp_size, results[j][e]); });
      } else {
        for_each_pair([&](int j, int e) {
          if (exists(first + j, e)) __stcs(to[j] + e * warp_size, results[j][e]);
        });
      }
      if (output.mirrored) for_each_pair([&](int j, int e) { lines[first + j][lane + e * warp_size] = results[j][e]; });
    }
    return doubts;
  }

  template <int Width>
  __device__ __forceinline__ void mirror(const Real (*lines)[Width + padding], Patch patch) const {
    const Pairs<T>& pairs = output.pairs;
    const int j = lane_index() % Patch::height;
    const int first = lane_index() / Patch::height;
    const int begin = smaller<Index>(larger<Index>(patch.y + j + 1 - patch.x, 0), Width);
    const int end = smaller<Index>(pairs.n - patch.x, Width);
    T* out = &pairs.out(patch.y + j, patch.x + first, patch.member);
    __syncwarp();
#pragma unroll 8
    for (int i = first; i < Width; i += 2, out += 2 * pairs.out.col_stride) {
      if (i >= begin && i < end) *out = T(lines[j][i]);
    }
  }
};

}  // namespace eigenlift::detail::gpu
