// How the direct main loop cuts its work, and how points reach its registers.
#pragma once

#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {

/// One side of a tile: `Lanes` threads hold `Each` points each. A thread's points are `Lanes` apart, so that a warp
/// stores neighboring results whatever their alignment.
template <int Lanes, int Each>
struct Side {
  static constexpr int lanes = Lanes;
  static constexpr int each = Each;
  static constexpr int points = Lanes * Each;
};

/// A block computes one tile, `Depth` coordinates at a time. `Blocks` of them must fit a multiprocessor's registers.
template <class RowSide, class ColSide, int Depth, int Blocks>
struct Tiling {
  using Rows = RowSide;
  using Cols = ColSide;
  static constexpr int depth = Depth;
  static constexpr int threads = Rows::lanes * Cols::lanes;
  static constexpr int blocks = Blocks;
};

/// The most pairs a thread whose states fit 64 registers, so that two blocks take turns to compute and to store.
template <class State>
using LargeTiles = std::conditional_t<sizeof(State) == 4, Tiling<Side<16, 8>, Side<16, 8>, 16, 2>,
                                      Tiling<Side<16, 8>, Side<16, 4>, 8, 2>>;
/// For jobs and batch members that large tiles would not fill, and for metrics whose steps dwarf their loads.
using MediumTiles = Tiling<Side<8, 4>, Side<8, 4>, 8, 1>;
/// For a few points on both sides. Deep slabs, since little else hides the wait for memory.
using SmallTiles = Tiling<Side<8, 1>, Side<8, 1>, 32, 1>;
/// For a few queries against many points, which is bound by reading the points.
using NarrowTiles = Tiling<Side<128, 1>, Side<1, 4>, 16, 1>;

/// `Depth` coordinates of one side's points, in shared memory. A thread's points are adjacent here, so that it reads
/// them 16 bytes at a time.
template <class T, class Side, int Depth>
struct Slab {
  static constexpr int width = Side::each * sizeof(T) < 16 ? Side::each : 16 / sizeof(T);
  static constexpr int pitch = Side::points + width;  // The padding spreads a point's coordinates over the banks.
  struct alignas(width * sizeof(T)) Vector {
    T values[width];
  };
  alignas(Vector) T values[Depth * pitch];

  /// This permutes the bits of `point`, so the slots of numbers with no bit in common add up.
  static __device__ constexpr int slot(int point) {
    const int nth = point / Side::lanes;
    return (nth / width * Side::lanes + point % Side::lanes) * width + nth % width;
  }

  __device__ void read(int k, int lane, T (&points)[Side::each]) const {
#pragma unroll
    for (int v = 0; v < Side::each / width; ++v) {
      const Vector vector = reinterpret_cast<const Vector*>(values + k * pitch)[v * Side::lanes + lane];
#pragma unroll
      for (int e = 0; e < width; ++e) points[v * width + e] = vector.values[e];
    }
  }
};

/// For each side, whether neighboring threads read one point's coordinates. With very few, most of those would idle.
struct ReadOrder {
  bool x_by_coordinates;
  bool y_by_coordinates;

  static ReadOrder of(const View& x, const View& y) {
    return {runs_along_rows(x) && x.cols > 4, runs_along_rows(y) && y.cols > 4};
  }
};

/// Moves slabs from global memory, at any strides, through registers to shared memory. Neighboring threads read
/// neighboring points or neighboring coordinates, whichever lie closer. Slots outside the matrix get zeros.
template <class T, class Side, int Depth, int Threads>
class SlabLoader {
  static_assert(Threads % Side::points == 0 && Threads % Depth == 0);
  using Target = Slab<T, Side, Depth>;
  static constexpr int loads = (Side::points * Depth + Threads - 1) / Threads;
  static constexpr int coordinate_step = Threads / Side::points;
  static constexpr int point_step = Threads / Depth;

 public:
  /// Of the `points` from row `first` on.
  __device__ SlabLoader(const Strided<const T>& matrix, Index first, Index member, int points, bool by_coordinates)
      : by_coordinates_(by_coordinates),
        points_(points),
        step_(by_coordinates ? point_step * matrix.row_stride : coordinate_step * matrix.col_stride),
        advance_(Depth * matrix.col_stride),
        source_(&matrix(first + first_point(), first_coordinate(), member)),
        slot_(first_coordinate() * Target::pitch + Target::slot(first_point())),
        valid_(valid_loads(Depth)) {}

  /// Starts reading the next slab, which has `depth` coordinates. Only the last has fewer than `Depth`.
  __device__ void fetch(int depth) {
    if (depth < Depth) valid_ = valid_loads(depth);
    const T* source = source_;
#pragma unroll
    for (int r = 0; r < loads; ++r, source += step_) held_[r] = r < valid_ ? __ldg(source) : T(0);
    source_ += advance_;
  }

  /// Stores what was fetched, and notes whether the metric finds any of it delicate.
  template <class Metric>
  __device__ void store(Target& slab, const Metric& metric, bool& delicate) const {
    if (Side::points * Depth < Threads && threadIdx.x >= Side::points * Depth) return;
    T* const target = slab.values + slot_;
#pragma unroll
    for (int r = 0; r < loads; ++r) {
      delicate |= metric.delicate(held_[r]);
      target[by_coordinates_ ? Target::slot(r * point_step) : r * coordinate_step * Target::pitch] = held_[r];
    }
  }

 private:
  __device__ int first_point() const { return by_coordinates_ ? threadIdx.x / Depth : threadIdx.x % Side::points; }
  __device__ int first_coordinate() const { return by_coordinates_ ? threadIdx.x % Depth : threadIdx.x / Side::points; }

  __device__ int valid_loads(int depth) const {
    const int points_left = points_ - first_point();
    const int coordinates_left = depth - first_coordinate();
    const unsigned count = by_coordinates_
                               ? static_cast<unsigned>(points_left + point_step - 1) / point_step
                               : static_cast<unsigned>(coordinates_left + coordinate_step - 1) / coordinate_step;
    return points_left > 0 && coordinates_left > 0 ? count : 0;
  }

  bool by_coordinates_;
  int points_;
  Index step_;
  Index advance_;
  const T* source_;
  int slot_;
  int valid_;
  T held_[loads];
};

}  // namespace eigenlift::detail::gpu
