// The first step of the product path: what a job settles once for all its pairs. That is their centre, their tier and
// the directions to split off, and with these a pair has the same bits in whatever part of the job it is computed.
#pragma once

#include "cuda/product/card.cuh"
#include "cuda/product/plan.cuh"
#include "cuda/product/squares.cuh"
#include "cuda/product/workspace.hpp"

namespace eigenlift::detail::gpu {

/// The card, if a product is allowed, possible and worth while for `count` times the pairs of x and y.
std::optional<Card> card_for_product(const Stream& stream, const Formula& metric, const View& x, const View& y,
                                     double count);

/// Whether the members of a batch have points of their own on this side.
inline bool varies(const View& side, Index members) { return members > 1 && side.batch_stride != 0; }

inline bool are_same_points(const View& x, const View& y, Index members) {
  return x.data == y.data && x.rows == y.rows && x.row_stride == y.row_stride && x.col_stride == y.col_stride &&
         (members == 1 || x.batch_stride == y.batch_stride);
}

template <class T>
Points<T> points_of(const View& x, const View& y, Index members) {
  const auto side = [](const View& view) -> typename Points<T>::Side {
    return {static_cast<const T*>(view.data), view.row_stride, view.col_stride, view.batch_stride, view.rows};
  };
  return {{side(x), side(y)}, x.cols, members};
}

template <class T>
class Planning {
 public:
  /// Without `doubles`, the plan chooses between split halves and the direct kernel.
  Planning(const Card& card, const SumOfSquares<T>& metric, const View& x, const View& y, Index members, bool doubles);

  /// Whether the job has a tier whose workspace is within the bound. Only its sizes and the card decide that.
  bool applies() const { return applies_; }
  bool offers(Tier tier) const;
  const Offers& offers() const { return offers_; }

  /// The panels of a block of points, and the size of their terms, in the widest tier on offer.
  Index steps() const;
  Index real_bytes() const { return offers(Tier::full_double) ? sizeof(double) : sizeof(float); }

  /// Takes the job's points in any layout, and is quickest by rows. Throws OutOfMemory.
  void run(Stream& stream, Device& device, const View& x, const View& y);

  // After `run`.

  /// Gives some of the job's points their centres.
  Points<T> centred(Points<T> points, Index first_member) const;
  const Plan* plan() const { return plan_; }
  const double* basis() const { return basis_; }
  /// Waits for the device.
  Plan read_plan(Device& device) const;

 private:
  bool fits(const View& x, const View& y, bool normalised) const;

  Index d_;
  Index members_;
  Index centre_stride_;
  Offers offers_;
  bool applies_;
  Workspace workspace_;
  T* centres_ = nullptr;
  double* gram_ = nullptr;
  double* basis_ = nullptr;
  Plan* plan_ = nullptr;
};

}  // namespace eigenlift::detail::gpu
