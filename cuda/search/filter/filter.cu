// Exact nearest neighbors with a matrix product as a filter. Each round settles the queries that it can, and leaves
// the rest to a finer one: single halves, split halves about a new center, and last the direct search.
#include <climits>
#include <cuda/std/bit>

#include "cuda/pairs/tensor/mainloop/launch.cuh"
#include "cuda/pairs/tensor/prepare/guard.hpp"
#include "cuda/runtime/workspace.hpp"
#include "cuda/search/filter/candidates.cuh"
#include "cuda/search/filter/filter.hpp"
#include "cuda/search/filter/pack.cuh"
#include "cuda/search/select/nearest.hpp"
#include "src/points/tiles.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// More points in a block would leave room for the records of too few queries.
constexpr Index most_points = Index{1} << 20;
/// The bound needs several groups for each neighbor.
constexpr Index points_per_neighbor = 128;

Index padded(Index points) { return round_up(points, block_points); }
int power_of_two_from(Index least) { return static_cast<int>(cuda::std::bit_ceil(static_cast<unsigned>(least))); }
Index wanted_of(const NeighborJob& job) { return job.indices.cols + (job.self ? 1 : 0); }

/// Runs one pass of a struct that has several.
template <class Pass, class Passes>
struct PassKernel {
  Passes passes;

  __device__ void operator()(Index i, Index j, Index /*member*/) const { passes(Pass{}, i, j); }
};

template <class T>
struct GatherKernel {
  Rows<T> rows;
  Strided<T> to;

  __device__ void operator()(Index i, Index k, Index /*member*/) const { to(i, k) = rows(i)[k]; }
};

template <class Layout>
Margins margins_for(Index d, const Card& card) {
  constexpr double rounding = 0x1p-24;
  constexpr double of_norms = 16 * rounding;  // And of the key's own two operations.
  const double subnormal = std::sqrt(static_cast<double>(d)) * rounding;
  if constexpr (std::is_same_v<Layout, SplitHalf>) {
    return {split_half_errors(d, card.wide_sums).product + of_norms, 7 * rounding, subnormal};
  } else {
    return {divide_up(d, 16) * truncation_error(card.wide_sums) + of_norms, 1.01 * 0x1p-11, subnormal};
  }
}

template <class T>
class Search {
 public:
  Search(const JobContext& context, const NeighborJob& job)
      : stream_(context.stream),
        device_(context.device),
        paths_(context.paths),
        job_(job),
        card_(context.card()),
        queries_(job.queries) {}

  /// Returns false, having written nothing, if the memory cannot be had.
  bool run() {
    const Index n = queries_.count;
    Workspace workspace;
    workspace.reserve(radii_, n);
    for (Leftovers& leftovers : leftovers_) {
      workspace.reserve(leftovers.rows, n);
      workspace.reserve(leftovers.count, 1);
    }
    if (!workspace.try_allocate(device_)) return false;
    set_bytes(stream_, radii_, n, 0xff);

    if (paths_.tier != Tier::split_half && !round<SingleHalf>(leftovers_[0])) return false;
    const Index after_first = queries_.count;
    if (queries_.count > 0) round<SplitHalf>(leftovers_[1]);
    if (paths_.reports) paths_.unsettled = {after_first, queries_.count};
    if (queries_.count > 0) search_the_rest();
    return true;
  }

 private:
  template <class Pass, class Passes>
  void pass(Pass, const Passes& passes, Index rows, Index cols = 1) {
    Launcher(stream_).for_each({rows, cols}, PassKernel<Pass, Passes>{passes});
  }

  Finalists<T> empty_list() const {
    const auto k = static_cast<unsigned>(job_.indices.cols);
    return {queries_,
            Rows<T>(job_.points),
            SumOfSquares<T>(job_.metric, queries_.d),
            Strided<Index>(job_.indices),
            Strided<T>(job_.distances),
            k,
            job_.seeded ? k : 0,
            job_.first_index,
            job_.self.value_or(INT64_MIN)};
  }

  /// Settles what it can of `queries_`, waits, and leaves the rest there. Returns false if it has no memory.
  template <class Layout>
  bool round(const Leftovers& leftovers) {
    constexpr bool fine = std::is_same_v<Layout, SplitHalf>;
    const Index m = job_.points.rows;
    const Index wanted = wanted_of(job_);
    const Index steps = steps_for<Layout>(queries_.d);
    Listing<T> listing{empty_list()};
    Finalists<T>& list = listing.list;
    listing.margins = margins_for<Layout>(queries_.d, card_);
    listing.line_points = half_patch_width(card_);
    listing.lines = padded(m) / listing.line_points;
    listing.wanted = wanted;
    // Sorted points can fill a whole group for each neighbor. A finalist costs as much as some 30 direct pairs.
    listing.most_listed = 40 * wanted + std::clamp<Index>(m / (fine ? 32 : 256), 64, 4096);
    listing.radii = radii_;
    listing.leftovers = leftovers;
    // A bucket for each neighbor gives a bound near the k-th distance. A slice is quick to read if it has few lines.
    constexpr Index slice_lines = 32;
    listing.bucket_count = power_of_two_from(std::min<Index>(wanted, listing.lines));
    const unsigned slices = std::max<Index>(listing.bucket_count, power_of_two_from(listing.lines / slice_lines));
    const bool bucketed = slices > static_cast<unsigned>(listing.bucket_count);

    FilterPack<T> points{list.points, nullptr, nullptr, 1 - listing.margins.product};
    FilterPack<T> queries = points;
    Copies<T> copies{list.points, listing.wanted};
    T* center = nullptr;
    T* scale = nullptr;
    Workspace workspace;
    workspace.reserve(center, steps * Layout::coordinates);
    workspace.reserve(scale, 1);
    workspace.reserve(points.panels, padded(m) * steps * line_bytes);
    workspace.reserve(points.biases, padded(m));
    workspace.reserve(copies.hashes, fine ? m : 0);
    workspace.reserve(copies.table, fine ? m : 0);
    // Gathering a finalist from columns takes a transaction for each coordinate.
    const Index row_bytes = 4 * queries_.count * wanted >= m ? aligned_rows_bytes(job_.points) : 0;

    const Index listed_each =
        std::min<Index>(listing.most_listed, fine ? 48 * wanted + m / 64 : 8 * wanted + std::min<Index>(m / 64, 512));
    const Index bytes_each =
        steps * line_bytes + 16 * (listing.lines + slices + listing.bucket_count) + 20 * listed_each + 20;
    constexpr Index roundings = 4096;
    const Index budget = job_.budget.share(Use::filter_queries, workspace.bytes() + row_bytes + roundings);
    const Index fitting = budget / bytes_each / block_points * block_points;
    if (fitting <= 0) return false;
    const Index batch = padded(divide_up(queries_.count, divide_up(queries_.count, fitting)));
    workspace.reserve(queries.panels, batch * steps * line_bytes);
    workspace.reserve(queries.biases, batch);
    workspace.reserve(listing.filter.records, 4 * batch * listing.lines);
    workspace.reserve(listing.filter.minima, 4 * batch * slices);
    workspace.reserve(listing.buckets, bucketed ? batch * listing.bucket_count : 0);
    workspace.reserve(listing.reaches, batch);
    workspace.reserve(listing.counts, batch);
    list.capacity = batch * listed_each;
    workspace.reserve(list.entries, list.capacity);
    workspace.reserve(list.owners, list.capacity);
    workspace.reserve(list.ranges, batch);
    workspace.reserve(list.extent, 1);
    if (!workspace.try_allocate(device_)) return false;
    if (!bucketed) listing.buckets = reinterpret_cast<typename Listing<T>::Line*>(listing.filter.minima);
    const std::optional<Array> rows = row_bytes > 0 ? aligned_rows(device_, job_.points) : std::nullopt;
    if (rows) list.points = Rows<T>(*rows);

    // Only a query's distance from the center enters its margins, so the queries set that.
    find_centers<T>(stream_, {{queries_, queries_}, queries_.d, 1, center}, steps * Layout::coordinates);
    launch(stream_, scale_kernel<T>, 1, warp_size * warp_size, list.points, center, scale);
    points.center = queries.center = center;
    points.scale = queries.scale = listing.scale = scale;
    pack_for_filter<Layout>(stream_, points);
    if constexpr (fine) {
      copies.biases = points.biases;
      set_bytes(stream_, copies.table, m, 0xff);
      pass(typename Copies<T>::Enter{}, copies, m);
      pass(typename Copies<T>::Judge{}, copies, m);
    }

    set_bytes(stream_, leftovers.count, 1, 0);
    for (Index first = 0; first < queries_.count; first += batch) {
      queries.rows = list.queries = queries_.part(first, batch);
      const Index height = padded(list.queries.count);
      pack_for_filter<Layout>(stream_, queries);
      FilterEpilogue& filter = listing.filter;
      filter = {points.biases, queries.biases, filter.records, filter.minima, slices, static_cast<unsigned>(height)};
      set_bytes(stream_, filter.minima, 4 * height * filter.slices, 0x7f);  // Beyond any key that counts.
      // A band as wide as the grid lets each block keep its points while the queries pass.
      const TileSchedule schedule{{points.panels, static_cast<unsigned>(padded(m) / block_points), 0},
                                  {queries.panels, static_cast<unsigned>(height / block_points), 0},
                                  static_cast<int>(steps),
                                  1,
                                  false,
                                  static_cast<unsigned>(steps <= 4 ? card_.multiprocessors : 8)};
      launch_tiles<Layout>(stream_, card_, schedule, listing.filter);
      settle(listing);
    }
    queries_.chosen = leftovers.rows;
    queries_.count = peek<Index>(device_, {leftovers.count, ScalarType::index, 1, 1}).front();
    return true;
  }

  void settle(const Listing<T>& listing) {
    using Passes = Listing<T>;
    const Finalists<T>& list = listing.list;
    const Index n = list.queries.count;
    set_bytes(stream_, list.extent, 1, 0);
    if (listing.filter.slices == 1) {
      pass(typename Passes::AllFour{}, listing, n);
    } else {
      if (listing.filter.slices > static_cast<unsigned>(listing.bucket_count))
        pass(typename Passes::Merge{}, listing, n, listing.bucket_count);
      pass(typename Passes::Bound{}, listing, n, listing.bucket_count);
      pass(typename Passes::Count{}, listing, n, listing.filter.slices);
      pass(typename Passes::Allot{}, listing, n);
      pass(typename Passes::Fill{}, listing, n, listing.filter.slices);
    }
    pass(typename Finalists<T>::Measure{}, list, list.capacity);
    pass(typename Finalists<T>::Rank{}, list, list.capacity);
  }

  void search_the_rest() {
    const Index fitting = job_.budget.share(Use::filter_queries) / 4 / (queries_.d * Index{sizeof(T)});
    const Index batch = std::clamp<Index>(fitting, 1, queries_.count);
    const Array gathered = allocate(device_, scalar_type<T>, batch, queries_.d, "knn: the workspace");
    NeighborJob rest = job_;
    for (Index first = 0; first < queries_.count; first += batch) {
      const Rows<T> part = queries_.part(first, batch);
      rest.queries = rows_of(gathered, 0, part.count);
      Launcher(stream_).for_each({part.count, part.d}, GatherKernel<T>{part, Strided<T>(gathered)});
      search_directly(stream_, device_, rest, part.chosen + first);
    }
  }

  Stream& stream_;
  Device& device_;
  PathOptions& paths_;
  const NeighborJob& job_;
  const Card card_;
  Rows<T> queries_;  ///< Those that are not settled yet.
  double* radii_ = nullptr;
  Leftovers leftovers_[2] = {};
};

}  // namespace

bool filter_takes(const NeighborJob& job) {
  constexpr Index most_d = 1 << 16;  // Keeps a single half's margin below a hundredth.
  constexpr Index most_k = 1024;     // Ranking takes time with its square.
  // A point with no direction is left out, which is right only if its distance is NaN.
  if (traits_of(job.metric).is_angular() && !std::isnan(job.metric.undefined)) return false;
  return job.queries.cols <= most_d && job.indices.cols <= most_k && job.queries.rows <= UINT_MAX &&
         job.points.rows >= points_per_neighbor * wanted_of(job);
}

void search_by_filter(const JobContext& context, const NeighborJob& job) {
  const Index m = job.points.rows;
  const Index point_bytes =
      steps_for<SplitHalf>(job.points.cols) * line_bytes + job.points.cols * size_of(job.points.type) + 12;
  const Index fitting = std::min(job.budget.share(Use::filter_points) / point_bytes, most_points);
  if (fitting < 2 * points_per_neighbor * wanted_of(job) && fitting < m)
    return search_directly(context.stream, context.device, job);
  const Index blocks = divide_up(m, fitting);  // Of one size, so that each has enough points.
  for (Index block = 0; block < blocks; ++block) {
    const Index first = m / blocks * block + std::min(block, m % blocks);
    NeighborJob part = job;
    part.points = rows_of(job.points, first, m / blocks + (block < m % blocks ? 1 : 0));
    part.first_index += first;
    part.seeded = job.seeded || block > 0;
    const bool done =
        with_real(job.points.type, [&](auto tag) { return Search<typename decltype(tag)::type>(context, part).run(); });
    if (!done) search_directly(context.stream, context.device, part);
  }
}

}  // namespace eigenlift::detail::gpu
