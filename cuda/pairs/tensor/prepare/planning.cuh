// The first step of the tensor-core path: what a job settles once for all its pairs. That is their center, their tier
// and the directions to split off, and with these a pair has the same bits in whatever part of the job it is computed.
#pragma once

#include "cuda/pairs/direct/squares.cuh"
#include "cuda/pairs/job_context.hpp"
#include "cuda/pairs/tensor/prepare/plan.cuh"
#include "cuda/runtime/workspace.hpp"

namespace eigenlift::detail::gpu {

/// Whether the members of a batch have points of their own on this side.
inline bool varies(const View& side, Index members) { return members > 1 && side.batch_stride != 0; }

inline bool are_same_points(const View& x, const View& y, Index members) {
  return x.data == y.data && x.rows == y.rows && x.row_stride == y.row_stride && x.col_stride == y.col_stride &&
         (members == 1 || x.batch_stride == y.batch_stride);
}

template <class T>
class Planning {
 public:
  /// Without `doubles`, the plan chooses between split halves and the direct kernel.
  Planning(const JobContext& context, const SumOfSquares<T>& metric, const View& x, const View& y, Index members,
           bool doubles, int redo_each = redo_cost);

  /// Whether the job has a tier whose workspace is within the bound. Only its sizes and the card decide that.
  bool applies() const { return applies_; }
  bool allows(Tier tier) const;
  const TierCosts& costs() const { return costs_; }

  /// The panels of a block of points, and the size of their terms, in the widest tier that it allows.
  Index steps() const;
  Index real_bytes() const { return allows(Tier::full_double) ? sizeof(double) : sizeof(float); }

  /// Takes the job's points in any layout, and is quickest by rows. Throws OutOfMemory.
  void run(Stream& stream, Device& device, const View& x, const View& y);

  // After `run`.

  /// Gives some of the job's points their centers.
  Points<T> centered(const View& x, const View& y, Index first_member) const;
  const Plan* plan() const { return plan_; }
  const double* basis() const { return basis_; }
  /// Waits for the device.
  Plan read_plan(Device& device) const;

 private:
  bool fits(const View& x, const View& y, bool normalized) const;

  Index d_;
  Index members_;
  Index center_stride_;
  TierCosts costs_;
  bool applies_;
  Workspace workspace_;
  T* centers_ = nullptr;
  double* gram_ = nullptr;
  double* basis_ = nullptr;
  Plan* plan_ = nullptr;
};

}  // namespace eigenlift::detail::gpu
