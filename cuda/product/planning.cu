#include "cuda/product/formats.cuh"
#include "cuda/product/planning.cuh"
#include "cuda/product/product.hpp"

namespace eigenlift::detail::gpu {
namespace {

constexpr float never = Format<float>::infinity;

/// The costs were fitted on an H100: a part that grows with d, and the finish.
template <class T>
Offers offers_for(const Card& card, Index d, bool root) {
  constexpr bool single = sizeof(T) == 4;
  const auto offer = [&](bool possible, Errors errors, float product, float finish) {
    const Guard guard = guard_for<T>(errors, root);
    const float cost = possible && guard.useful() ? product + finish / d : never;
    return Offer{guard, cost, cost + 0.02F + 8.0F / d};
  };
  // A product must promise a tenth less than the direct kernel, since the sample only estimates what is redone.
  Offers offers{{offer(single, split_half_errors(d, card.wide_sums), card.hopper_tiles ? 0.1F : 0.22F, 14),
                 offer(card.fast_doubles, full_double_errors(d), single ? 0.46F : 0.26F, single ? 28 : 16)},
                0.9F};
  if (probe == nullptr) return offers;
  for (int tier = 0; tier < 2; ++tier) {
    Offer& forced = offers.tiers[tier];
    if (probe->tier && static_cast<int>(*probe->tier) != tier) forced.cost = forced.split_cost = never;
    if (probe->split) (*probe->split ? forced.cost : forced.split_cost) = never;
  }
  if (probe->tier) offers.direct_cost = never;
  return offers;
}

/// Whether a job is so large that a product saves much, and that its preparation is small beside the direct kernel.
bool pays(const Stream& stream, double n, double m, double d, double count) {
  const double pairs_each = n * m * count / stream.multiprocessors();
  constexpr double least_uses = 192;  // Of a point, on average, to repay its packing.
  constexpr double least_work = 3e7;  // Coordinates a multiprocessor: a third of a millisecond on an H100.
  return d >= least_product_d && n * m / (n + m) >= least_uses && pairs_each >= block_points * block_points &&
         pairs_each * d >= least_work;
}

}  // namespace

std::optional<Card> card_for_product(const Stream& stream, const Formula& metric, const View& x, const View& y,
                                     double count) {
  constexpr Index most_d = 1 << 20;  // The bounds on underflow assume it.
  if (!allows_product(metric) || x.cols > most_d) return std::nullopt;
  if (!pays(stream, x.rows, y.rows, x.cols, count) && (probe == nullptr || !probe->any_size)) return std::nullopt;
  const Card card = card_of(stream);
  return card.warp_tiles ? std::optional(card) : std::nullopt;
}

template <class T>
Planning<T>::Planning(const Card& card, const SumOfSquares<T>& metric, const View& x, const View& y, Index members,
                      bool doubles)
    : d_(x.cols),
      members_(members),
      centre_stride_(varies(x, members) && varies(y, members) ? basis_stride(d_) : 0),
      offers_(offers_for<T>(card, d_, metric.is_root())) {
  workspace_.reserve(centres_, d_ + centre_stride_ * (members - 1));
  workspace_.reserve(gram_, sample_size * sample_size);
  workspace_.reserve(basis_, directions * basis_stride(d_));
  workspace_.reserve(plan_, 1);

  Offer& in_double = offers_.tiers[static_cast<int>(Tier::full_double)];
  if (!doubles || !fits(x, y, metric.is_angular())) in_double.cost = in_double.split_cost = never;
  const bool forced = probe != nullptr && probe->tier == Tier::direct;
  applies_ = (offers(Tier::split_half) || offers(Tier::full_double) || forced) && fits(x, y, metric.is_angular());
}

template <class T>
bool Planning<T>::offers(Tier tier) const {
  const Offer& offer = offers_.tiers[static_cast<int>(tier)];
  return offer.cost != never || offer.split_cost != never;
}

template <class T>
Index Planning<T>::steps() const {
  return offers(Tier::full_double) ? steps_for<FullDouble>(d_) : steps_for<SplitHalf>(d_);
}

/// A call's workspace must be within 3 times its inputs plus 64 MiB. A normalised copy of them counts towards that,
/// and the counts of doubtful pairs take less than 24 MiB for any result that a card holds.
template <class T>
bool Planning<T>::fits(const View& x, const View& y, bool normalised) const {
  const Index block_bytes = steps() * panel_bytes + block_points * (4 + directions) * real_bytes();
  const auto excess = [&](const View& side) {
    const Index each = divide_up(side.rows, block_points) * block_bytes - (normalised ? 2 : 3) * side.member(0).bytes();
    return each * (varies(side, members_) ? members_ : 1) + aligned_rows_bytes(side);
  };
  return workspace_.bytes() + excess(x) + (are_same_points(x, y, members_) ? 0 : excess(y)) <= Index{40} << 20;
}

template <class T>
void Planning<T>::run(Stream& stream, Device& device, const View& x, const View& y) {
  workspace_.allocate(device);
  const Points<T> points = centred(points_of<T>(x, y, members_), 0);
  find_centres(stream, points);
  multiply_sample(stream, points, gram_);
  make_plan(stream, points, gram_, offers_, plan_, basis_);
}

template <class T>
Points<T> Planning<T>::centred(Points<T> points, Index first_member) const {
  points.centres = centres_ + first_member * centre_stride_;
  points.centre_stride = centre_stride_;
  return points;
}

template <class T>
Plan Planning<T>::read_plan(Device& device) const {
  return bit_cast<Plan>(peek<Index>(device, {plan_, ScalarType::index, 1, 1}).front());
}

template class Planning<float>;
template class Planning<double>;

}  // namespace eigenlift::detail::gpu
