// Exact nearest neighbours with a matrix product as a sieve. Each round settles the queries that it can, and leaves
// the rest to a finer one: single halves, split halves about a new centre, and last the direct search.
#include <climits>

#include "cuda/distance/nearest.hpp"
#include "cuda/product/finalists.cuh"
#include "cuda/product/guard.hpp"
#include "cuda/product/probe.hpp"
#include "cuda/product/product.hpp"
#include "cuda/product/sieve_pack.cuh"
#include "cuda/product/tiles.cuh"
#include "cuda/product/workspace.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// More points in a block would leave room for the records of too few queries.
constexpr Index most_points = Index{1} << 20;
/// For a batch of queries. With less, the launches between the products start to count.
constexpr Index ample_workspace = Index{384} << 20;

Index padded(Index points) { return divide_up(points, block_points) * block_points; }
int power_of_two_from(Index least) {
  int power = 1;
  while (power < least) power *= 2;
  return power;
}
Index available(const Device& device) { return static_cast<Index>(device.pool.available()); }
Index wanted_of(const NeighbourJob& job) { return job.indices.cols + (job.self ? 1 : 0); }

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

  __device__ void operator()(Index i, Index k, Index /*member*/) const { to(i, k) = rows.at(i, k); }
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
  Search(Stream& stream, Device& device, const NeighbourJob& job, const Card& card)
      : stream_(stream), device_(device), job_(job), card_(card), queries_(job.queries) {}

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

    const bool coarse = probe == nullptr || probe->tier != Tier::split_half;
    if (coarse && !round<SingleHalf>(leftovers_[0])) return false;
    const Index after_first = queries_.count;
    if (queries_.count > 0) round<SplitHalf>(leftovers_[1]);
    if (probe != nullptr) probe->unsettled = {after_first, queries_.count};
    if (queries_.count > 0) search_directly();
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

  static void reserve_list(Workspace& workspace, Finalists<T>& list, Index queries, Index each) {
    list.capacity = queries * each;
    workspace.reserve(list.entries, list.capacity);
    workspace.reserve(list.owners, list.capacity);
    workspace.reserve(list.ranges, queries);
    workspace.reserve(list.extent, 1);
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
    // Sorted points can fill a whole group for each neighbour. A finalist costs as much as some 30 direct pairs.
    listing.most_listed = 40 * wanted + std::clamp<Index>(m / (fine ? 32 : 256), 64, 4096);
    listing.radii = radii_;
    listing.leftovers = leftovers;
    // A shelf for each neighbour gives a bound near the k-th distance. A slice is quick to read if it has few lines.
    constexpr Index slice_lines = 32;
    listing.shelf_count = power_of_two_from(std::min<Index>(wanted, listing.lines));
    const unsigned slices = std::max<Index>(listing.shelf_count, power_of_two_from(listing.lines / slice_lines));
    const bool shelved = slices > static_cast<unsigned>(listing.shelf_count);

    SievePack<T> points{list.points, nullptr, nullptr, 1 - listing.margins.product};
    SievePack<T> queries = points;
    Copies<T> copies{list.points, listing.wanted};
    T* centre = nullptr;
    T* scale = nullptr;
    Workspace workspace;
    workspace.reserve(centre, steps * Layout::coordinates);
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
        steps * line_bytes + 16 * (listing.lines + slices + listing.shelf_count) + 20 * listed_each + 20;
    constexpr Index roundings = 4096;
    const Index budget = std::min(available(device_) - workspace.bytes() - row_bytes - roundings, ample_workspace);
    const Index fitting = budget / bytes_each / block_points * block_points;
    if (fitting <= 0) return false;
    const Index batch = padded(divide_up(queries_.count, divide_up(queries_.count, fitting)));
    workspace.reserve(queries.panels, batch * steps * line_bytes);
    workspace.reserve(queries.biases, batch);
    workspace.reserve(listing.sieve.records, 4 * batch * listing.lines);
    workspace.reserve(listing.sieve.minima, 4 * batch * slices);
    workspace.reserve(listing.shelves, shelved ? batch * listing.shelf_count : 0);
    workspace.reserve(listing.reaches, batch);
    workspace.reserve(listing.counts, batch);
    reserve_list(workspace, list, batch, listed_each);
    if (!workspace.try_allocate(device_)) return false;
    if (!shelved) listing.shelves = reinterpret_cast<typename Listing<T>::Line*>(listing.sieve.minima);
    const std::optional<Array> rows = row_bytes > 0 ? aligned_rows(device_, job_.points) : std::nullopt;
    if (rows) list.points = Rows<T>(*rows);

    const Launcher launcher(stream_);
    launcher.for_each({warp_size, steps * Layout::coordinates}, QueryCentreKernel<T>{queries_, centre});
    launch(stream_, scale_kernel<T>, 1, warp_size * warp_size, list.points, centre, scale);
    points.centre = queries.centre = centre;
    points.scale = queries.scale = listing.scale = scale;
    pack_for_sieve<Layout>(stream_, points);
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
      pack_for_sieve<Layout>(stream_, queries);
      Sieve& sieve = listing.sieve;
      sieve = {points.biases, queries.biases, sieve.records, sieve.minima, slices, static_cast<unsigned>(height)};
      set_bytes(stream_, sieve.minima, 4 * height * sieve.slices, 0x7f);  // Beyond any key that counts.
      // A band as wide as the grid lets each block keep its points while the queries pass.
      const Product product{{points.panels, static_cast<unsigned>(padded(m) / block_points), 0},
                            {queries.panels, static_cast<unsigned>(height / block_points), 0},
                            static_cast<int>(steps),
                            1,
                            false,
                            static_cast<unsigned>(steps <= 4 ? card_.multiprocessors : 8)};
      launch_tiles<Layout>(stream_, card_, product, listing.sieve);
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
    if (listing.sieve.slices == 1) {
      pass(typename Passes::AllFour{}, listing, n);
    } else {
      if (listing.sieve.slices > static_cast<unsigned>(listing.shelf_count))
        pass(typename Passes::Merge{}, listing, n, listing.shelf_count);
      pass(typename Passes::Bound{}, listing, n, listing.shelf_count);
      pass(typename Passes::Count{}, listing, n, listing.sieve.slices);
      pass(typename Passes::Allot{}, listing, n);
      pass(typename Passes::Fill{}, listing, n, listing.sieve.slices);
    }
    pass(typename Finalists<T>::Measure{}, list, list.capacity);
    pass(typename Finalists<T>::Rank{}, list, list.capacity);
  }

  /// The memory that the first round had is ample for this.
  void search_directly() {
    const Index wanted = wanted_of(job_);
    Finalists<T> list = empty_list();
    const Index each = wanted + list.seeds;
    const Index bytes_each = queries_.d * Index{sizeof(T)} + 36 * each + 8;
    const Index batch =
        std::clamp<Index>(std::min(available(device_) / 4, ample_workspace) / bytes_each, 1, queries_.count);
    constexpr const char* purpose = "knn: the workspace";
    const Array gathered = allocate(device_, scalar_type<T>, batch, queries_.d, purpose);
    const Array indices = allocate(device_, ScalarType::index, batch, wanted, purpose);
    const Array distances = allocate(device_, scalar_type<T>, batch, wanted, purpose);
    Workspace workspace;
    reserve_list(workspace, list, batch, each);
    workspace.allocate(device_);

    const Launcher launcher(stream_);
    for (Index first = 0; first < queries_.count; first += batch) {
      list.queries = queries_.part(first, batch);
      const Index n = list.queries.count;
      const auto top = [&](const View& view) { return view.block(0, 0, n, view.cols); };
      launcher.for_each({n, queries_.d}, GatherKernel<T>{list.queries, Strided<T>(gathered)});
      nearest(stream_, device_,
              {job_.metric, top(gathered), job_.points, job_.first_index, std::nullopt, top(indices), top(distances)});
      launcher.for_each({n, wanted}, AdoptKernel<T>{list, Strided<const Index>(indices), Strided<const T>(distances),
                                                    static_cast<unsigned>(wanted)});
      pass(typename Finalists<T>::Rank{}, list, list.capacity);
    }
  }

  Stream& stream_;
  Device& device_;
  const NeighbourJob& job_;
  const Card card_;
  Rows<T> queries_;  ///< Those that are not settled yet.
  double* radii_ = nullptr;
  Leftovers leftovers_[2] = {};
};

/// The bound needs several groups for each neighbour.
bool has_enough_points(const NeighbourJob& job) { return job.points.rows >= 128 * wanted_of(job); }

bool pays(const NeighbourJob& job) {
  constexpr Index least_queries = 32;  // To repay the packing of the points.
  constexpr Index least_d = 8;         // Below it, a direct pair costs no more than the sieve's finish.
  constexpr double least_work = 2e9;   // Coordinates that take the direct search as long as a round's launches.
  return job.queries.rows >= least_queries && job.queries.cols >= least_d &&
         static_cast<double>(job.queries.size()) * static_cast<double>(job.points.rows) >= least_work;
}

}  // namespace

bool product_neighbours(Stream& stream, Device& device, const NeighbourJob& job) {
  constexpr Index most_d = 1 << 16;  // Keeps a single half's margin below a hundredth.
  constexpr Index most_k = 1024;     // Ranking takes time with its square.
  const Index d = job.queries.cols;
  // A point with no direction is left out, which is right only if its distance is NaN.
  const bool angular = job.metric.kind == MetricKind::cosine || job.metric.kind == MetricKind::correlation;
  if (!allows_product(job.metric) || (angular && !std::isnan(job.metric.undefined))) return false;
  if (d > most_d || job.indices.cols > most_k || job.queries.rows > UINT_MAX || !has_enough_points(job)) return false;
  if (!pays(job) && (probe == nullptr || !probe->any_size)) return false;
  const Card card = card_of(stream);
  if (!card.warp_tiles) return false;

  // A block's panels and rows may take half of the memory, and no more than a few times the batches' workspace.
  const Index point_bytes = steps_for<SplitHalf>(d) * line_bytes + d * size_of(job.points.type) + 12;
  const Index fitting = std::min(std::min(available(device) / 2, 4 * ample_workspace) / point_bytes, most_points);
  if (fitting < 2 * 128 * wanted_of(job) && fitting < job.points.rows) return false;
  const Index blocks = divide_up(job.points.rows, fitting);
  for (Index block = 0; block < blocks; ++block) {
    const Index first = job.points.rows / blocks * block + std::min(block, job.points.rows % blocks);
    NeighbourJob part = job;
    part.points = job.points.block(first, 0, job.points.rows / blocks + (block < job.points.rows % blocks ? 1 : 0), d);
    part.first_index += first;
    part.seeded = job.seeded || block > 0;
    const bool done = with_real(job.points.type, [&](auto tag) {
      return Search<typename decltype(tag)::type>(stream, device, part, card).run();
    });
    if (!done) nearest(stream, device, part);
  }
  return true;
}

}  // namespace eigenlift::detail::gpu
