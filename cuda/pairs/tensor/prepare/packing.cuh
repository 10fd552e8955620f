// The second step of the tensor-core path: pack points for the tier that the plan chose.
#pragma once

#include "cuda/pairs/tensor/prepare/planning.cuh"
#include "cuda/pairs/tensor/prepare/terms.cuh"

namespace eigenlift::detail::gpu {

/// One side's panels and terms. The tiers share the memory, since only one of them runs.
struct PackedSide {
  Panels panels;
  std::byte* sizes;
  std::byte* along;
  Index members;

  template <class Real>
  __host__ __device__ Terms<Real> terms() const {
    return {reinterpret_cast<typename Terms<Real>::Sizes*>(sizes),
            reinterpret_cast<typename Terms<Real>::Along*>(along), panels.member_stride};
  }
  __host__ __device__ Index points() const { return members * panels.blocks * block_points; }
};

/// Room for the points of a job, or for one part of them after another.
template <class T>
class Packing {
 public:
  /// For at most so many points, in this layout. Unless x is y, it also takes sides that differ. Throws OutOfMemory.
  Packing(Device& device, const Planning<T>& planning, const View& x, const View& y, Index members, bool x_is_y);

  /// Gives the points aligned rows.
  void load(Device& device, const View& x, const View& y);
  const View& x_rows() const { return rows_[0]; }
  const View& y_rows() const { return rows_[1]; }

  /// Packs what was loaded, once the planning has run.
  void pack(Stream& stream, const Planning<T>& planning, Index first_member = 0);
  const PackedSide& x() const { return sides_[0]; }
  const PackedSide& y() const { return sides_[one_side_ ? 0 : 1]; }

 private:
  Index members_;
  bool one_side_ = false;
  Workspace workspace_;
  Array copies_[2];  ///< Empty for a side that has aligned rows already.
  View rows_[2];
  PackedSide sides_[2] = {};
};

}  // namespace eigenlift::detail::gpu
