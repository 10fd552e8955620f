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
#include "cuda/search/select/search.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// More points in a block would leave room for the records of too few queries.
constexpr Index most_points = Index{1} << 20;
/// Keeps a single half's margin below a hundredth.
constexpr Index most_filtered_d = 1 << 16;
/// The bound needs several groups for each neighbor.
constexpr Index points_per_neighbor = 128;

Index padded(Index points) { return round_up(points, block_points); }
int power_of_two_from(Index least) { return static_cast<int>(cuda::std::bit_ceil(static_cast<unsigned>(least))); }
Index wanted_of(const NeighborJob& job) { return job.indices.cols + (job.self ? 1 : 0); }

template <class T>
void gather(const Launcher& launcher, const Rows<T>& rows, Strided<T> to) {
  launcher.for_each({rows.count, rows.d}, [=] __device__(Index i, Index k, Index) { to(i, k) = rows(i)[k]; });
}

template <class T>
void leave_out_surplus(const Launcher& launcher, const Copies<T>& copies) {
  launcher.for_each({copies.points.count, 1}, [=] __device__(Index i, Index, Index) { copies.enter(i); });
  launcher.for_each({copies.points.count, 1}, [=] __device__(Index i, Index, Index) { copies.judge(i); });
}

/// From the records of a batch of queries to their neighbors.
template <class T>
void settle(const Launcher& launcher, const Listing<T>& listing) {
  const Finalists<T> list = listing.list;
  const Index n = list.queries.count;
  const Index stripes = listing.filter.stripes;
  const Index buckets = listing.bucket_count;
  const bool many = list.k > 64;  // Ranking by counting takes time with its square.
  set_bytes(launcher.stream(), list.extent, 1, 0);
  if (stripes == 1) {  // A query then needs nothing of any other thread.
    launcher.for_each({n, 1}, [=] __device__(Index query, Index, Index) {
      listing.bound(query, 0);
      listing.count(query, 0);
      listing.allot(query);
      listing.fill(query, 0);
    });
  } else {
    if (stripes > buckets)
      launcher.for_each({n, buckets}, [=] __device__(Index q, Index b, Index) { listing.merge(q, b); });
    if (many) launcher.for_each({warp_size, n}, [=] __device__(Index, Index q, Index) { listing.bisect(q); });
    if (!many) launcher.for_each({n, buckets}, [=] __device__(Index q, Index b, Index) { listing.bound(q, b); });
    launcher.for_each({n, stripes}, [=] __device__(Index q, Index s, Index) { listing.count(q, s); });
    launcher.for_each({n, 1}, [=] __device__(Index q, Index, Index) { listing.allot(q); });
    launcher.for_each({n, stripes}, [=] __device__(Index q, Index s, Index) { listing.fill(q, s); });
  }
  const Extent entries{list.capacity, 1};
  if (listing.margins.sphere > 0) {
    launcher.for_each(entries, [=] __device__(Index entry, Index, Index) { list.measure(list.inner, entry); });
  } else if (list.weighted.weights.values == nullptr) {
    launcher.for_each(entries, [=] __device__(Index entry, Index, Index) { list.measure(list.metric, entry); });
  } else {
    launcher.for_each(entries, [=] __device__(Index entry, Index, Index) { list.measure(list.weighted, entry); });
  }
  if (many) {
    launcher.for_each({warp_size, n}, [=] __device__(Index, Index query, Index) {
      if (listing.reaches[query] != listing.nowhere) list.select(query);
    });
  }
  launcher.for_each(entries, [=] __device__(Index entry, Index, Index) { list.rank(entry); });
}

template <class Layout>
Margins margins_for(Index d, const Formula& metric, const Card& card) {
  constexpr double rounding = 0x1p-24;
  const bool lifts = metric.kind == MetricKind::inner_product;
  const double of_norms = (lifts ? 48 : 16) * rounding;  // And of the key's own two operations.
  const double subnormal = std::sqrt(static_cast<double>(d)) * rounding;
  const double sphere = lifts ? 64 : 0;
  if constexpr (std::is_same_v<Layout, SplitHalf>) {
    return {split_half_errors(d, card.wide_sums).product + of_norms,
            (metric.weights.values == nullptr && !lifts ? 7 : 10) * rounding, subnormal, sphere};
  } else {
    return {divide_up(d, 16) * truncation_error(card.wide_sums) + of_norms, 1.01 * 0x1p-11, subnormal, sphere};
  }
}

template <class T>
class Search : JobContext {
 public:
  /// The job's points are those from `first` on of the `all` that were packed for it, if any were.
  Search(const JobContext& context, const NeighborJob& job, Index first, Index all)
      : JobContext(context), job_(job), first_(first), all_(all), queries_(job.queries) {}

  /// Returns false, having written nothing, if the memory cannot be had.
  bool run() {
    const Index n = queries_.count;
    Workspace workspace;
    workspace.reserve(radii_, n);
    for (Leftovers& leftovers : leftovers_) {
      workspace.reserve(leftovers.rows, n);
      workspace.reserve(leftovers.count, 1);
    }
    if (!workspace.try_allocate(device)) return false;
    set_bytes(stream, radii_, n, 0xff);

    if (paths.tier != Tier::split_half && !round<SingleHalf>(leftovers_[0])) return false;
    const Index after_first = queries_.count;
    if (queries_.count >= (job_.packed == nullptr ? 1 : least_filtered_queries)) round<SplitHalf>(leftovers_[1]);
    if (paths.reports) paths.unsettled = {after_first, queries_.count};
    if (queries_.count > 0) search_the_rest();
    return true;
  }

 private:
  /// Settles what it can of `queries_`, waits, and leaves the rest there. Returns false if it has no memory.
  template <class Layout>
  bool round(const Leftovers& leftovers) {
    constexpr bool fine = std::is_same_v<Layout, SplitHalf>;
    const Index m = job_.points.rows;
    const Index wanted = wanted_of(job_);
    const Index steps = steps_for<Layout>(queries_.d);
    const auto k = static_cast<unsigned>(job_.indices.cols);
    Listing<T> listing{
        {queries_, Rows<T>(job_.points), SumOfSquares<T>(job_.metric, queries_.d),
         WeightedNorm<T>(job_.metric.weights, queries_.d, 2, job_.metric.kind != MetricKind::sqeuclidean),
         InnerProduct<T>({}, queries_.d), Strided<Index>(job_.indices), Strided<T>(job_.distances), k,
         job_.seeded ? k : 0, job_.first_index, job_.self.value_or(INT64_MIN)}};
    Finalists<T>& list = listing.list;
    listing.margins = margins_for<Layout>(queries_.d, job_.metric, card_);
    listing.line_points = half_patch_width(card_);
    listing.lines = padded(m) / listing.line_points;
    listing.wanted = wanted;
    // Sorted points can fill a whole group for each neighbor. A finalist costs as much as some 30 direct pairs.
    listing.most_listed = 40 * wanted + std::clamp<Index>(m / (fine ? 32 : 256), 64, 4096);
    listing.radii = radii_;
    listing.leftovers = leftovers;
    // A bucket for each neighbor gives a bound near the k-th distance. A stripe is quick to read if it has few lines.
    constexpr Index stripe_lines = 32;
    listing.bucket_count = power_of_two_from(std::min<Index>(wanted, listing.lines));
    const unsigned stripes = std::max<Index>(listing.bucket_count, power_of_two_from(listing.lines / stripe_lines));
    const bool bucketed = stripes > static_cast<unsigned>(listing.bucket_count);

    const bool kept = !fine && job_.packed != nullptr;
    PackedPoints<Layout, T> packed(kept ? all_ : m, queries_.d, job_.metric.weights);
    Copies<T> copies{list.points, listing.wanted};
    std::byte* query_panels = nullptr;
    float* query_biases = nullptr;
    Workspace workspace;
    workspace.reserve(packed.memory, kept ? 0 : packed.bytes());
    workspace.reserve(copies.hashes, fine ? m : 0);
    workspace.reserve(copies.table, fine ? m : 0);
    // Gathering a finalist from columns takes a transaction for each coordinate.
    const Index row_bytes = 4 * queries_.count * wanted >= m ? aligned_rows_bytes(job_.points) : 0;

    const Index listed_each =
        std::min<Index>(listing.most_listed, fine ? 48 * wanted + m / 64 : 8 * wanted + std::min<Index>(m / 64, 512));
    const Index bytes_each =
        steps * line_bytes + 16 * (listing.lines + stripes + listing.bucket_count) + 20 * listed_each + 20;
    constexpr Index roundings = 4096;
    const Index budget = job_.budget.share(Use::filter_queries, workspace.bytes() + row_bytes + roundings);
    const Index fitting = budget / bytes_each / block_points * block_points;
    if (fitting <= 0) return false;
    const Index batch = padded(divide_up(queries_.count, divide_up(queries_.count, fitting)));
    workspace.reserve(query_panels, batch * steps * line_bytes);
    workspace.reserve(query_biases, batch);
    workspace.reserve(listing.filter.records, 4 * batch * listing.lines);
    workspace.reserve(listing.filter.minima, 4 * batch * stripes);
    workspace.reserve(listing.buckets, bucketed ? batch * listing.bucket_count : 0);
    workspace.reserve(listing.reaches, batch);
    workspace.reserve(listing.counts, batch);
    list.capacity = batch * listed_each;
    workspace.reserve(list.entries, list.capacity);
    workspace.reserve(list.owners, list.capacity);
    workspace.reserve(list.ranges, batch);
    workspace.reserve(list.extent, 1);
    if (!workspace.try_allocate(device)) return false;
    if (!bucketed) listing.buckets = reinterpret_cast<typename Listing<T>::Line*>(listing.filter.minima);
    const std::optional<Array> rows = row_bytes > 0 ? aligned_rows(device, job_.points) : std::nullopt;
    if (rows) list.points = Rows<T>(*rows);

    // Only a query's distance from the center enters its margins, so the queries set that if they can.
    if (kept) packed.memory = static_cast<std::byte*>(job_.packed);
    if (!kept) packed.fill(stream, list.points, queries_, listing.margins);
    const FilterPack<T> points = packed.job(copies.points, listing.margins, kept ? first_ : 0);
    FilterPack<T> queries = points;
    queries.panels = query_panels;
    queries.biases = query_biases;
    queries.are_queries = true;
    listing.scale = points.scale;
    if constexpr (fine) {
      copies.biases = points.biases;
      set_bytes(stream, copies.table, m, 0xff);
      leave_out_surplus(Launcher(stream), copies);
    }

    set_bytes(stream, leftovers.count, 1, 0);
    for (Index first = 0; first < queries_.count; first += batch) {
      queries.rows = list.queries = queries_.part(first, batch);
      const Index height = padded(list.queries.count);
      pack_for_filter<Layout>(stream, queries);
      FilterEpilogue& filter = listing.filter;
      filter = {points.biases, queries.biases, filter.records, filter.minima, stripes, static_cast<unsigned>(height)};
      set_bytes(stream, filter.minima, 4 * height * filter.stripes, 0x7f);  // Beyond any key that counts.
      // A band as wide as the grid lets each block keep its points while the queries pass.
      const auto band = static_cast<unsigned>(steps <= 4 ? card_.multiprocessors : 8);
      const Panels x{points.panels, static_cast<unsigned>(padded(m) / block_points), 0};
      const Panels y{queries.panels, static_cast<unsigned>(height / block_points), 0};
      launch_tiles<Layout>(stream, card_, {x, y, static_cast<int>(steps), 1, false, band}, listing.filter);
      settle(Launcher(stream), listing);
    }
    queries_.origin.chosen = leftovers.rows;
    queries_.count = peek<Index>(device, {leftovers.count, ScalarType::index, 1, 1}).front();
    return true;
  }

  void search_the_rest() {
    const Index fitting = job_.budget.share(Use::filter_queries) / 4 / (queries_.d * Index{sizeof(T)});
    const Index batch = std::clamp<Index>(fitting, 1, queries_.count);
    const Array gathered = allocate(device, scalar_type<T>, batch, queries_.d, "knn: the workspace");
    NeighborJob rest = job_;
    for (Index first = 0; first < queries_.count; first += batch) {
      const Rows<T> part = queries_.part(first, batch);
      rest.queries = rows_of(gathered, 0, part.count);
      gather(Launcher(stream), part, Strided<T>(gathered));
      search_directly(stream, device, rest, part.origin.chosen + first);
    }
  }

  const NeighborJob& job_;
  Index first_;
  Index all_;
  const Card card_ = card();
  Rows<T> queries_;  ///< Those that are not settled yet.
  double* radii_ = nullptr;
  Leftovers leftovers_[2] = {};
};

}  // namespace

bool filter_takes(const NeighborJob& job) {
  constexpr Index most_k = 1024;  // Ranking takes time with its square.
  // A point with no direction is left out, which is right only if its distance is NaN.
  if (traits_of(job.metric).is_angular() && !std::isnan(job.metric.undefined)) return false;
  return job.queries.cols <= most_filtered_d && job.indices.cols <= most_k && job.queries.rows <= UINT_MAX &&
         job.points.rows >= points_per_neighbor * wanted_of(job);
}

bool worth_packing(ScalarType type, Index d) {
  return d > BoxTree::most_d && d <= most_filtered_d &&
         100 * (steps_for<SingleHalf>(d) * line_bytes + 4) <= 58 * d * size_of(type);
}

Array pack_points(const JobContext& context, const Formula& metric, const View& points, const Budget& budget) {
  constexpr Index least_points = 4096;  // Fewer are searched directly, and their padding would count.
  return with_real(points.type, [&](auto tag) -> Array {
    using T = typename decltype(tag)::type;
    PackedPoints<SingleHalf, T> packed(points.rows, points.cols, metric.weights);
    if (points.rows < least_points || packed.bytes() > budget.share(Use::tree)) return {};
    Array memory = allocate(context.device, ScalarType::boolean, packed.bytes(), 1, "the packed points");
    packed.memory = static_cast<std::byte*>(memory.data);
    const Rows<T> rows(points);
    packed.fill(context.stream, rows, rows, margins_for<SingleHalf>(points.cols, metric, context.card()));
    return memory;
  });
}

void search_by_filter(const JobContext& context, const NeighborJob& job) {
  const Index m = job.points.rows;
  const Index point_bytes =
      steps_for<SplitHalf>(job.points.cols) * line_bytes + job.points.cols * size_of(job.points.type) + 12;
  const Index fitting =
      job.packed != nullptr ? most_points : std::min(job.budget.share(Use::filter_points) / point_bytes, most_points);
  if (fitting < 2 * points_per_neighbor * wanted_of(job) && fitting < m)
    return search_directly(context.stream, context.device, job);
  const Index blocks = divide_up(m, fitting);
  const auto start = [&](Index block) {
    const Index even = even_start(m, blocks, block);
    return job.packed == nullptr ? even : std::min(padded(even), m);
  };
  for (Index block = 0; block < blocks; ++block) {
    const Index first = start(block);
    NeighborJob part = job;
    part.points = rows_of(job.points, first, start(block + 1) - first);
    part.first_index += first;
    part.seeded = job.seeded || block > 0;
    const bool done = with_real(
        job.points.type, [&](auto tag) { return Search<typename decltype(tag)::type>(context, part, first, m).run(); });
    if (!done) search_directly(context.stream, context.device, part);
  }
}

}  // namespace eigenlift::detail::gpu
