// Centers points, splits off the principal directions, and lays out the rest as panels.
#include "cuda/pairs/tensor/prepare/encoding.cuh"
#include "cuda/pairs/tensor/prepare/packing.cuh"
#include "cuda/runtime/unrolled.cuh"

namespace eigenlift::detail::gpu {
namespace {

/// What was packed of a point.
struct Packed {
  double whole;      ///< Its squared distance from the center.
  double remainder;  ///< The squared norm of what the panels hold.
  double scale;      ///< That is this power of two times their numbers.
  double along[directions];
};

/// The lanes that share a point. They depend on d alone, so that a point is packed alike in every job.
__device__ int packing_team(int d) { return d <= 256 ? 8 : warp_size; }

__device__ double team_sum(double x, int team) {
  for (int lanes = team / 2; lanes > 0; lanes /= 2) x += __shfl_xor_sync(whole_warp, x, lanes);
  return x;
}

template <class T>
struct Piece {
  T values[piece_size];

  static __device__ Piece at(const T* aligned) { return load_constant(reinterpret_cast<const Piece*>(aligned)); }
};

/// Packs one point: as zeros if it has no coordinates or is further than √most from the center. The point, the center
/// and the basis's rows are aligned, and the last two padded with zeros to whole pieces.
template <class Layout, bool Split, class T>
__device__ Packed pack_point(const T* row, const T* center, int d, int team, const double* basis, double most,
                             std::byte* panels, int steps, int point) {
  using Real = typename Layout::Real;
  using Exact = std::conditional_t<Split, double, Real>;
  const int first = (threadIdx.x & (team - 1)) * piece_size;
  const int stride = team * piece_size;
  // Calls `f(k, centered piece)` for a lane's pieces of so many coordinates, and returns the k after them. The whole
  // ones have a loop without branches, so that their loads overlap.
  const auto for_each_piece = [&](int size, auto f) {
    const auto centered = [&](int k, const Piece<T>& own) {
      const auto middle = Piece<T>::at(center + k);
      Exact piece[piece_size];
      repeat<piece_size>([&](int e) { piece[e] = Exact{own.values[e]} - Exact{middle.values[e]}; });
      f(k, piece);
    };
    int k = first;
#pragma unroll 1
    for (; !Split && k + stride + piece_size <= size; k += 2 * stride) {
      const Piece<T> two[] = {Piece<T>::at(row + k), Piece<T>::at(row + k + stride)};
      repeat<2>([&](int i) { centered(k + i * stride, two[i]); });
    }
#pragma unroll 1
    for (; k < size; k += stride) {
      Piece<T> own;
      load_piece<T>({row, 1, size}, true, k, own.values);
      centered(k, own);
    }
    return k;
  };
  // Calls `f(p, e, value)` with each direction's coordinates from k on.
  const auto for_each_direction = [&](int k, auto f) {
    repeat<Split ? directions : 0>([&](int p) {
      const double* const own = basis + p * static_cast<int>(basis_stride(d)) + basis_place(k);
      repeat<piece_size / 2>([&](int two) {
        const double2 values = __ldg(reinterpret_cast<const double2*>(own + basis_place(2 * two)));
        f(p, 2 * two, values.x);
        f(p, 2 * two + 1, values.y);
      });
    });
  };

  Packed packed{};
  for_each_piece(d, [&](int k, const Exact(&piece)[piece_size]) {
    packed.whole += sum_of_squares(piece);
    for_each_direction(k, [&](int p, int e, double value) { packed.along[p] += value * piece[e]; });
  });
  packed.whole = team_sum(packed.whole, team);
  const bool valid = packed.whole <= most;
  repeat<Split ? directions : 0>([&](int p) { packed.along[p] = team_sum(valid ? packed.along[p] : 0, team); });

  // A norm just below 2¹⁵ keeps every coordinate within a half's range, and all that count far above its least.
  const int exponent = sizeof(Real) == 4 && valid ? ilogb(larger(packed.whole, 0x1p-110)) / 2 - 14 : 0;
  packed.scale = two_to_the_whole<double>(exponent);
  const auto inverse = two_to_the_whole<Exact>(-exponent);
  const auto put = [&](unsigned k, Real(&piece)[piece_size]) {
    return put_piece<Layout>(panels + Index{k / Layout::coordinates} * panel_bytes, point,
                             k % Layout::coordinates / piece_size, piece);
  };
  const int end = for_each_piece(valid ? d : 0, [&](int k, Exact(&piece)[piece_size]) {
    for_each_direction(k, [&](int p, int e, double value) { piece[e] -= value * packed.along[p]; });
    Real scaled[piece_size];
    repeat<piece_size>([&](int e) { scaled[e] = piece[e] * inverse; });
    packed.remainder += put(k, scaled);
  });
#pragma unroll 1
  for (int k = end; k < steps * Layout::coordinates; k += stride) {
    Real zeros[piece_size] = {};
    put(k, zeros);
  }
  packed.remainder = team_sum(packed.remainder, team) * packed.scale * packed.scale;
  return packed;
}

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
  const auto d = static_cast<int>(job.points.d);
  const int team = packing_team(d);
  const unsigned teams = blockDim.x / team;
  for (Index at = blockIdx.x * teams + threadIdx.x / team; at < to.points(); at += gridDim.x * teams) {
    const auto block = static_cast<unsigned>(at / block_points);
    const unsigned member = block / to.panels.blocks;
    const Index i = at - Index{member} * to.panels.blocks * block_points;
    const Packed packed =
        pack_point<Layout, Split>(&from.matrix(i, 0, member), job.points.center(member), i < from.count ? d : 0, team,
                                  job.basis, guard.most, to.panels.first_panel(block, steps), steps, at % block_points);
    if ((threadIdx.x & (team - 1)) != 0) continue;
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
