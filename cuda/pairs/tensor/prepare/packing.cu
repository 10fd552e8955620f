#include "cuda/pairs/tensor/prepare/pack.cuh"
#include "cuda/pairs/tensor/prepare/packing.cuh"

namespace eigenlift::detail::gpu {
namespace {

template <class T>
struct PackJob {
  Points<T> points;
  PackedSide sides[2];
  TierCosts costs;
  const Plan* plan;
  const double* basis;
};

template <class Layout, bool Split, class T>
__device__ void pack_side(const PackJob<T>& job, Tier tier) {
  using Real = typename Layout::Real;
  const auto& from = job.points.sides[blockIdx.y];
  const PackedSide& to = job.sides[blockIdx.y];
  const Guard& guard = job.costs.tiers[static_cast<int>(tier)].guard;
  const Terms<Real> terms = to.terms<Real>();
  const int steps = steps_for<Layout>(job.points.d);
  const unsigned teams = blockDim.x / packing_team;
  for (Index at = blockIdx.x * teams + threadIdx.x / packing_team; at < to.points(); at += gridDim.x * teams) {
    const auto block = static_cast<unsigned>(at / block_points);
    const unsigned member = block / to.panels.blocks;
    const Index i = at - Index{member} * to.panels.blocks * block_points;
    const Packed packed = pack_point<Layout, Split>(&from.matrix(i, 0, member), job.points.center(member),
                                                    i < from.count ? job.points.d : 0, job.basis, guard.most,
                                                    to.panels.first_panel(block, steps), steps, at % block_points);
    if (threadIdx.x % packing_team != 0) continue;
    terms.sizes[at] = {Real(packed.remainder), Real(guard.floor(packed.remainder, packed.whole, Split)),
                       Real(packed.scale), 0};
#pragma unroll
    for (int p = 0; Split && p < directions; ++p) terms.along[at].values[p] = Real(packed.along[p]);
  }
}

template <class T>
__global__ __launch_bounds__(256, 3) void pack_kernel(EIGENLIFT_IN_PLACE PackJob<T> job) {
  const Plan plan = *job.plan;
  const auto pack = [&](auto layout) {
    if (plan.split) return pack_side<decltype(layout), true>(job, plan.tier);
    pack_side<decltype(layout), false>(job, plan.tier);
  };
  if constexpr (sizeof(T) == 4) {
    if (plan.tier == Tier::split_half) pack(SplitHalf{});
  }
  if (plan.tier == Tier::full_double) pack(FullDouble{});
}

}  // namespace

template <class T>
Packing<T>::Packing(Device& device, const Planning<T>& planning, const View& x, const View& y, Index members,
                    bool x_is_y)
    : members_(members) {
  for (int s = 0; s < (x_is_y ? 1 : 2); ++s) {
    const View& points = s == 0 ? x : y;
    PackedSide& side = sides_[s];
    side.members = varies(points, members) ? members : 1;
    const Index count = side.members * round_up(points.rows, block_points);
    workspace_.reserve(side.panels.data, count * planning.steps() * line_bytes);
    workspace_.reserve(side.sizes, count * 4 * planning.real_bytes());
    workspace_.reserve(side.along, count * directions * planning.real_bytes());
    if (!has_aligned_rows(points)) copies_[s] = allocate_aligned_rows(device, points);
  }
  workspace_.allocate(device);
}

template <class T>
void Packing<T>::load(Device& device, const View& x, const View& y) {
  one_side_ = are_same_points(x, y, members_);
  for (int s = 0; s < (one_side_ ? 1 : 2); ++s) {
    const View& points = s == 0 ? x : y;
    rows_[s] = copies_[s].buffer ? copies_[s].block(0, 0, points.rows, points.cols) : points;
    if (copies_[s].buffer) copy(device, points.members(0, rows_[s].count), rows_[s]);
    Panels& panels = sides_[s].panels;
    panels.blocks = static_cast<unsigned>(divide_up(points.rows, block_points));
    panels.member_stride = varies(points, members_) ? panels.blocks : 0;
  }
  if (one_side_) rows_[1] = rows_[0];
}

template <class T>
void Packing<T>::pack(Stream& stream, const Planning<T>& planning, Index first_member) {
  const Points<T> points = planning.centered(rows_[0], rows_[1], first_member);
  launch(stream, pack_kernel<T>, dim3(3 * stream.multiprocessors(), one_side_ ? 1 : 2), 256,
         PackJob<T>{points, {x(), y()}, planning.costs(), planning.plan(), planning.basis()});
}

template class Packing<float>;
template class Packing<double>;

}  // namespace eigenlift::detail::gpu
