#include "cuda/pairs/tensor/mainloop/panels.cuh"
#include "cuda/pairs/tensor/prepare/planning.cuh"

namespace eigenlift::detail::gpu {
namespace {

constexpr float never = Format<float>::infinity;

template <class T>
TierCosts costs_for(const Card& card, const PathOptions& forced, Index d, bool root, int redo_each) {
  constexpr bool single = sizeof(T) == 4;
  const auto cost_of = [&](Tier tier, bool possible, Errors errors, Card::ProductCost cost) {
    const Guard guard = guard_for<T>(errors, root);
    const float plain = possible && guard.useful() && forced.tier.value_or(tier) == tier ? cost.share(d) : never;
    const float with_directions = plain + 0.02F + 8.0F / d;
    return TierCost{guard, forced.split == true ? never : plain, forced.split == false ? never : with_directions};
  };
  // A product must promise a tenth less than the direct kernel, since the sample only estimates what is redone.
  return {{cost_of(Tier::split_half, single, split_half_errors(d, card.wide_sums), card.split_half_cost()),
           cost_of(Tier::full_double, card.fast_doubles, full_double_errors(d), Card::full_double_cost(single))},
          forced.tier ? never : 0.9F,
          redo_each};
}

}  // namespace

template <class T>
Planning<T>::Planning(const JobContext& context, const SumOfSquares<T>& metric, const View& x, const View& y,
                      Index members, bool doubles, int redo_each)
    : d_(x.cols),
      members_(members),
      center_stride_(varies(x, members) && varies(y, members) ? round_up(d_, piece_size) : 0),
      costs_(costs_for<T>(context.card(), context.paths, d_, metric.is_root(), redo_each)) {
  workspace_.reserve(centers_, round_up(d_, piece_size) + center_stride_ * (members - 1));
  workspace_.reserve(gram_, sample_size * sample_size);
  workspace_.reserve(basis_, directions * basis_stride(d_));
  workspace_.reserve(plan_, 1);

  TierCost& in_double = costs_.tiers[static_cast<int>(Tier::full_double)];
  if (!doubles || !fits(x, y, metric.is_angular())) in_double.cost = in_double.split_cost = never;
  const bool forced = context.paths.tier == Tier::direct;
  applies_ = (allows(Tier::split_half) || allows(Tier::full_double) || forced) && fits(x, y, metric.is_angular());
}

template <class T>
bool Planning<T>::allows(Tier tier) const {
  const TierCost& costs = costs_.tiers[static_cast<int>(tier)];
  return costs.cost != never || costs.split_cost != never;
}

template <class T>
Index Planning<T>::steps() const {
  return allows(Tier::full_double) ? steps_for<FullDouble>(d_) : steps_for<SplitHalf>(d_);
}

/// A call's workspace must be within 3 times its inputs plus 64 MiB. A normalized copy of them counts towards that,
/// and the counts of doubtful pairs take less than 24 MiB for any result that a card holds.
template <class T>
bool Planning<T>::fits(const View& x, const View& y, bool normalized) const {
  const Index block_bytes = steps() * panel_bytes + block_points * (4 + directions) * real_bytes();
  const auto excess = [&](const View& side) {
    const Index each = divide_up(side.rows, block_points) * block_bytes - (normalized ? 2 : 3) * side.member(0).bytes();
    return each * (varies(side, members_) ? members_ : 1) + aligned_rows_bytes(side);
  };
  return workspace_.bytes() + excess(x) + (are_same_points(x, y, members_) ? 0 : excess(y)) <= Index{40} << 20;
}

template <class T>
void Planning<T>::run(Stream& stream, Device& device, const View& x, const View& y) {
  workspace_.allocate(device);
  const Points<T> points = centered(x, y, 0);
  find_centers(stream, points, round_up(d_, piece_size));
  multiply_sample(stream, points, gram_);
  make_plan(stream, points, gram_, costs_, plan_, basis_);
}

template <class T>
Points<T> Planning<T>::centered(const View& x, const View& y, Index first_member) const {
  return {{Rows<T>(x), Rows<T>(y)}, d_, members_, centers_ + first_member * center_stride_, center_stride_};
}

template <class T>
Plan Planning<T>::read_plan(Device& device) const {
  return bit_cast<Plan>(peek<Index>(device, {plan_, ScalarType::index, 1, 1}).front());
}

template class Planning<float>;
template class Planning<double>;

}  // namespace eigenlift::detail::gpu
