// A warp takes a group of queries through a tree. To choose a node's next child, each lane looks at one box. To test
// that child or to scan a leaf, each lane looks after one query.
#include "cuda/pairs/direct/rows.cuh"
#include "cuda/runtime/launcher.cuh"
#include "cuda/runtime/unrolled.cuh"
#include "cuda/search/tree/tree.hpp"
#include "src/search/result_sets.hpp"

namespace eigenlift::detail::gpu {
namespace {

static_assert(BoxTree::width == warp_size);

/// The shared memory of a warp: its queries by coordinate, the leaf that it scans and the rows of that, the two corners
/// of the queries' box, and their hits if those fit.
template <class T>
struct SharedLayout {
  static constexpr int most_hits = (20 << 10) / warp_size / sizeof(Hit<T>);
  static_assert(NearestSet<T>::most_in_order <= most_hits);

  int d;
  T* queries = nullptr;

  __device__ T* leaf() const { return queries + d * warp_size; }
  __device__ Row* rows() const { return reinterpret_cast<Row*>(leaf() + d * warp_size); }
  __device__ T* corners() const { return reinterpret_cast<T*>(rows() + warp_size); }
  __device__ Hit<T>* hits() const { return reinterpret_cast<Hit<T>*>(queries) + bytes(0) / sizeof(Hit<T>); }

  /// The compiler may read the corners 16 bytes at a time.
  __host__ __device__ int bytes(int k) const {
    return (d * (2 * warp_size + 2) * sizeof(T) + warp_size * sizeof(Row) + 15) / 16 * 16 +
           (k <= most_hits ? k * warp_size * sizeof(Hit<T>) : 0);
  }
};

/// A NearestSet of floats in registers, for k up to `Size`. The places before the last k are taken by zeros.
template <int Size>
class RegisterSet {
 public:
  static constexpr bool narrows = true;

  __device__ RegisterSet(const TreeJob& job, Index query, HitScratch<float> /*scratch*/) : job_(job), query_(query) {
    repeat<Size>([&](int j) { put(j, j < Size - job.k ? Hit<float>{0} : job.worst_hit<float>()); });
  }

  __device__ float bound() const { return distances_[Size - 1]; }

  __device__ void add(float distance, Row row) {
    const Hit<float> hit = Hit<float>::of(distance, row);
    bool before[Size];
    repeat<Size>([&](int j) { before[j] = hit < at(j); });
#pragma unroll
    for (int j = Size - 1; j >= 0; --j) {
      if (before[j]) put(j, j > 0 && before[j - 1] ? at(j - 1) : hit);
    }
  }

  __device__ bool finish(bool complete) const {
    const bool settled = complete && job_.is_settled_by(at(Size - 1));
    Hit<float>* const end = static_cast<Hit<float>*>(job_.hits) + (query_ + 1) * job_.k;
    repeat<Size>([&](int j) {
      if (j >= Size - job_.k) end[j - Size] = settled ? at(j) : Hit<float>::of(0, BoxTree::none);
    });
    return settled;
  }

 private:
  __device__ Hit<float> at(int j) const { return {std::uint64_t{bit_cast<unsigned>(distances_[j])} << 32 | rows_[j]}; }
  __device__ void put(int j, Hit<float> hit) {
    distances_[j] = hit.distance();
    rows_[j] = hit.row();
  }

  const TreeJob& job_;
  Index query_;
  // Apart, since the compiler would make minima of whole hits, and compare each twice.
  float distances_[Size];
  Row rows_[Size];
};

/// `Depth` is the number of coordinates, or 0 for any.
template <class Metric, int Depth, class Results>
class Traversal {
  using T = typename Metric::Scalar;

 public:
  /// A lane that is not `active` only helps with the boxes.
  __device__ Traversal(const Metric& metric, const TreeJob& job, SharedLayout<T> shared, Results& results, Row self,
                       bool active)
      : metric_(metric), job_(job), tree_(job.tree), shared_(shared), results_(results), self_(self), active_(active) {
    for (int k = 0; k < Depth; ++k) own_[k] = query(k, lane_);
  }

  /// Returns false if the group has run out of visits.
  __device__ bool run() {
    const unsigned actives = __ballot_sync(whole_warp, active_);
    if (actives == 0) return true;
    enclose_queries(actives);

    // A tree's own points find most of their neighbors in their own leaf and the two beside it.
    const bool at_home = Results::narrows && job_.order == tree_.rows;
    const Row home = blockIdx.x;
    int seeds = at_home ? 3 : 0;

    int level = tree_.levels - 1;
    Row node = 0;
    unsigned open = 0;  // A bit for each level, while this lane's box of the present node there is still to be visited.
    const auto enter = [&] {
      const Row box = node * warp_size + lane_;
      const bool scanned = at_home && level == 0 && box + 1 - home <= 2;
      open |= unsigned{!scanned && tree_.copies_in(level, box) < job_.surplus()} << level;
    };
    enter();
    for (int visits_left = static_cast<int>(smaller<Index>(job_.most_visits, INT32_MAX));;) {
      Row leaf = 0;
      if (seeds > 0) {
        --seeds;
        leaf = seeds == 2 ? home : home + 2 * seeds - 1;
        if (leaf >= gridDim.x) continue;
      } else {
        const int child = choose(level, node, open);
        if (child < 0) {
          if (++level == tree_.levels) return true;
          node /= warp_size;
          continue;
        }
        if (--visits_left < 0) return false;
        leaf = node * warp_size + child;
        if (level > 0) {
          --level;
          node = leaf;
          enter();
          continue;
        }
      }
      scan(leaf);
    }
  }

 private:
  __device__ int d() const { return Depth > 0 ? Depth : tree_.d; }
  __device__ T& query(int k, int lane) const { return shared_.queries[k * warp_size + lane]; }
  __device__ T own(int k) const { return Depth > 0 ? own_[k] : query(k, lane_); }
  __device__ T& corner(int k, int side) const { return shared_.corners()[2 * k + side]; }

  __device__ void enclose_queries(unsigned actives) const {
    for (int k = 0; k < d(); ++k) {
      const T x = query(k, active_ ? lane_ : __ffs(actives) - 1);
      const T low = warp_reduce(x, [](T a, T b) { return smaller(a, b); });
      const T high = warp_reduce(x, [](T a, T b) { return larger(a, b); });
      if (lane_ < 2) corner(k, lane_) = lane_ == 0 ? low : high;
    }
    __syncwarp();
  }

  /// The next child of a node that some query may reach, or −1. It closes that child and those that none can reach.
  /// The child nearest to the query with the loosest bound comes first, which serves scattered queries too.
  __device__ int choose(int level, Row node, unsigned& open) const {
    const unsigned bit = 1U << level;
    if (!__any_sync(whole_warp, open & bit)) return -1;
    const unsigned need = active_ ? leading_bits(ceiling_) + 1 : 0;
    const unsigned reach = ~warp_least(~need);
    const int neediest = __ffs(__ballot_sync(whole_warp, need == reach)) - 1;

    const T* const lows = tree_.lows<T>(level, node);
    const T* const highs = lows + d() * warp_size;
    T sum = 0;
    T rank = 0;
    T held[2][Depth > 0 ? Depth : 1];
    for (int k = 0; k < d(); ++k) {
      const T low = __ldg(lows + k * warp_size + lane_);
      const T high = __ldg(highs + k * warp_size + lane_);
      held[0][Depth > 0 ? k : 0] = low;
      held[1][Depth > 0 ? k : 0] = high;
      step_across(metric_, sum, k, low, high, corner(k, 0), corner(k, 1));
      if constexpr (Results::narrows) {  // Of boxes that overlap at the query, one with a near center is the best.
        const T x = query(k, neediest);
        const T gap = gap_between(low, high, x, x);
        const T offset = ((low - x) + (high - x)) / 16;
        rank += gap * gap + offset * offset;
      }
    }
    if (is_trusted<Metric>(sum) && leading_bits(sum) >= reach) open &= ~bit;

    while (true) {
      const unsigned first = warp_least(open & bit ? (leading_bits(rank) & ~(warp_size - 1U)) | lane_ : ~0U);
      if (first == ~0U) return -1;
      const int child = first % warp_size;
      if (lane_ == child) open &= ~bit;
      T own_sum = 0;
      for (int k = 0; k < d(); ++k) {
        const auto side = [&](int upper) {
          if constexpr (Depth > 0)
            return __shfl_sync(whole_warp, held[upper][k], child);
          else
            return __ldg((upper == 0 ? lows : highs) + k * warp_size + child);
        };
        step_across(metric_, own_sum, k, side(0), side(1), own(k), own(k));
      }
      if (__any_sync(whole_warp, active_ && may_reach<Metric>(own_sum, ceiling_))) return child;
    }
  }

  /// Marking the hits first and adding them afterwards keeps the lanes together.
  __device__ void scan(Row leaf) {
    constexpr int run = Metric::screened ? 16 : 4;
    T* const points = shared_.leaf();
    __syncwarp();
    for (int k = 0; k < d(); ++k) points[k * warp_size + lane_] = __ldg(tree_.leaf<T>(leaf) + k * warp_size + lane_);
    shared_.rows()[lane_] = __ldg(tree_.rows + std::size_t{leaf} * warp_size + lane_);
    __syncwarp();

    unsigned misses = 0;
#pragma unroll 1
    for (int first = warp_size - run; first >= 0; first -= run) {
      T sums[run] = {};
      for (int k = 0; k < d(); ++k) {
        const T y = own(k);
        const T weight = weight_of(metric_, k);
        for_each_aligned<run>(points + k * warp_size + first,
                              [&](int j, T x) { take_step(metric_, sums[j], x, x, y, y, weight); });
      }
      if (Metric::screened && Results::narrows && job_.k == 1 && job_.scope.self == Scope::nobody) tighten(sums);
      repeat<run>([&](int j) { misses = with_miss(misses, sums[run - 1 - j]); });
    }
    for (unsigned hits = active_ ? ~misses : 0; hits != 0;) {
      const int j = 31 - __clz(hits);
      hits ^= 1U << j;
      const Row row = shared_.rows()[j];
      if (row != self_) results_.add(distance(points + j), row);
    }
    __syncwarp();
    ceiling_ = ceiling_of(metric_, d(), results_.bound());
  }

  /// Shifts in a bit that is set if a pair with this sum is out of reach. A sign takes a third of the time of a
  /// comparison, and lets a NaN pass, which no result set takes.
  __device__ unsigned with_miss(unsigned misses, T sum) const {
    if constexpr (Metric::screened && sizeof(T) == 4)
      return __funnelshift_l(bit_cast<unsigned>(ceiling_ - sum), misses, 1);
    else
      return 2 * misses + (may_reach<Metric>(sum, ceiling_) ? 0 : 1);
  }

  /// One neighbor must be about as near as the nearest of any points. The margins are for sums that round or are
  /// redone.
  template <int Size>
  __device__ void tighten(const T (&sums)[Size]) {
    T least = ceiling_;
#pragma unroll
    for (const T sum : sums) least = fmin(least, sum);
    ceiling_ = smaller(ceiling_, least * T(1.0001) + 4 * metric_.ceiling(0));
  }

  __device__ T distance(const T* point) const {
    T sum = 0;
    for (int k = 0; k < d(); ++k) {
      const T x = point[k * warp_size];
      take_step(metric_, sum, x, x, own(k), own(k), weight_of(metric_, k));
    }
    return finish_or_redo<Metric, T>(metric_, sum, {point, warp_size, d()}, {&query(0, lane_), warp_size, d()});
  }

  const Metric& metric_;
  const TreeJob& job_;
  const BoxTree& tree_;
  const SharedLayout<T> shared_;
  Results& results_;
  const Row self_;
  const bool active_;
  const int lane_ = lane_index();
  T own_[Depth > 0 ? Depth : 1] = {};
  T ceiling_ = ceiling_of(metric_, d(), results_.bound());
};

/// As many as leave a set its registers.
template <class Results>
constexpr int resident_warps = sizeof(Results) <= 64    ? 32
                               : sizeof(Results) <= 100 ? 28
                                                        : 24;

template <class Metric, int Depth, class Results, class T = typename Metric::Scalar>
__global__ __launch_bounds__(warp_size, sizeof(T) == 4 && resident_threads > 1024
                                            ? resident_warps<Results>
                                            : 16) void traversal_kernel(EIGENLIFT_IN_PLACE TreeJob job,
                                                                        EIGENLIFT_IN_PLACE Metric metric) {
  extern __shared__ uint4 tree_memory[];
  auto* const queries = reinterpret_cast<T*>(tree_memory);
  const SharedLayout<T> layout{Depth > 0 ? Depth : job.tree.d, queries};
  const int lane = lane_index();
  const Index place = Index{blockIdx.x} * job.group + lane;
  const bool exists = lane < job.group && place < job.queries.rows;
  const Index own = exists ? place : place - lane;
  const Index query = job.order == nullptr ? own : job.order[own];
  bool finite = true;
  for (int k = 0; k < layout.d; ++k)
    finite &= is_finite(queries[k * warp_size + lane] = Strided<const T>(job.queries)(query, k));
  __syncwarp();

  Results results(job, query, {layout.hits() + lane, warp_size, layout.most_hits});
  const bool complete =
      Traversal<Metric, Depth, Results>(metric, job, layout, results, job.self(query), exists && finite).run();
  if (exists && !results.finish(complete)) job.leave_over<T>(query);
}

/// In the smallest of these RegisterSets that holds k hits, or else in `Results`.
template <int Depth, class Results, int... Sizes, class Metric>
void launch_traversal(const Stream& stream, const TreeJob& job, const Metric& metric) {
  using T = typename Metric::Scalar;
  // The lists that the warps write to global memory must stay in the cache. Claiming shared memory keeps them few.
  const bool scatters = job.collector.indices != nullptr || job.k > SharedLayout<T>::most_hits;
  const auto start = [&](auto kernel, int hits) {
    const int bytes = std::max(SharedLayout<T>{job.tree.d}.bytes(hits), scatters ? 17 << 10 : 0);
    launch(stream, kernel, divide_up(job.queries.rows, job.group), {warp_size, bytes}, job, metric);
    return true;
  };
  if (!((job.k <= Sizes && start(traversal_kernel<Metric, Depth, RegisterSet<Sizes>>, 0)) || ...))
    start(traversal_kernel<Metric, Depth, Results>, job.k);
}

}  // namespace

void traverse_tree(const Stream& stream, const TreeJob& job) {
  with_traversal(job, [&](const auto& metric, auto depth, auto results) {
    using Results = typename decltype(results)::type;
    constexpr int coordinates = decltype(depth)::value;
    if constexpr (coordinates > 0 && std::is_same_v<Results, NearestSet<float>>) {
      // Longer lists are faster in shared memory.
      launch_traversal<coordinates, Results, 1, 4, 10, 16, 20>(stream, job, metric);
    } else {
      launch_traversal<coordinates, Results>(stream, job, metric);
    }
  });
}

}  // namespace eigenlift::detail::gpu
