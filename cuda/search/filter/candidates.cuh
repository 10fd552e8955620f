// From the filter's records to exact neighbors: bound each query's k-th distance, list the points within the bound,
// compute those directly, and rank them.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include <climits>

#include "cuda/pairs/direct/rows.cuh"
#include "cuda/search/filter/epilogue.cuh"
#include "cuda/search/select/top_k.cuh"

namespace eigenlift::detail::gpu {

/// One list for all the queries of a batch, in which each has a range.
template <class T>
struct Finalists {
  struct Range {
    unsigned start;
    unsigned size;
  };
  struct Extent {
    unsigned long long asked;
    unsigned long long unused;  ///< At the end, because the range that would start there does not fit.
  };
  /// The key of an entry whose distance is still to be computed.
  static constexpr std::int64_t unmeasured = INT64_MIN;

  Rows<T> queries;
  Rows<T> points;
  SumOfSquares<T> metric;
  WeightedNorm<T> weighted;  ///< It takes the place of that if it has weights.
  InnerProduct<T> inner;
  Strided<Index> indices;
  Strided<T> distances;
  unsigned k;
  unsigned seeds;  ///< k if the results hold neighbors already, which then start each range.
  Index first_index;
  Index self;  ///< The index of query 0's own point, or a number that no query brings up to 0.

  Candidate* entries = nullptr;
  unsigned* owners = nullptr;
  Index capacity = 0;
  Range* ranges = nullptr;
  Extent* extent = nullptr;

  __device__ void put(Index entry, Index query, Candidate candidate) const {
    EIGENLIFT_ASSERT(entry < capacity);
    entries[entry] = candidate;
    owners[entry] = query;
  }
  /// A point of this block, or else a blank if it may not be a neighbor.
  __device__ void put_point(Index entry, Index query, Index index, bool allowed) const {
    put(entry, query, allowed && index != self + queries.origin[query] ? Candidate{unmeasured, index} : blank<T>());
  }
  __device__ void open(Index query, Range range) const {
    ranges[query] = range;
    const Index row = queries.origin[query];
    for (unsigned j = 0; j < seeds; ++j) put(range.start + j, query, {Keys<T>::of(distances(row, j)), indices(row, j)});
  }
  __device__ bool exists(Index entry) const { return entry < smaller<Index>(extent->asked, capacity - extent->unused); }

  /// Each metric has a kernel of its own, since the weighted one takes twice the registers.
  template <class Metric>
  __device__ void measure(const Metric& by, Index entry) const {
    if (!exists(entry) || entries[entry].key != unmeasured) return;
    entries[entry].key =
        Keys<T>::of(direct_distance(by, points, entries[entry].index - first_index, queries, owners[entry]));
  }

  /// Cuts a query's range down to its best k, with a warp.
  __device__ void select(Index query) const {
    const Range range = ranges[query];
    if (range.size <= k) return;
    keep_best(entries + range.start, static_cast<int>(range.size), static_cast<int>(k));
    if (lane_index() == 0) ranges[query].size = k;
  }

  __device__ void rank(Index entry) const {
    if (!exists(entry) || entries[entry].index == no_neighbor) return;
    const Candidate own = entries[entry];
    const Range range = ranges[owners[entry]];
    if (entry >= Index{range.start} + range.size) return;
    unsigned rank = 0;
    for (unsigned other = 0; other < range.size && rank < k; ++other) rank += entries[range.start + other] < own;
    if (rank >= k) return;
    const Index row = queries.origin[owners[entry]];
    indices(row, rank) = own.index;
    distances(row, rank) = Keys<T>::distance(own.key);
  }
};

/// The queries that a round could not settle.
struct Leftovers {
  unsigned* rows;
  unsigned long long* count;
};

/// Lists a batch's finalists. Stripes are merged into a few buckets, each with a least record for each of the four
/// groups. Those belong to different points, so the k-th least of them bounds the k-th distance. Then only the stripes
/// that have a record within the bound are read.
template <class T>
struct Listing {
  struct alignas(16) Line {
    Record groups[4];
  };
  /// The reach of a query that has no bound.
  static constexpr int nowhere = -1;

  Finalists<T> list;
  FilterEpilogue filter{};
  Margins margins{};
  const T* scale = nullptr;
  int line_points = 0;
  int lines = 0;
  unsigned wanted = 0;       ///< k, and one more for a query's own point.
  unsigned most_listed = 0;  ///< A query with more finalists is cheaper in the next round.
  Line* buckets = nullptr;   ///< By bucket and query. With as many buckets as stripes, they are the stripes' minima.
  int bucket_count = 0;
  int* reaches = nullptr;
  unsigned* counts = nullptr;
  double* radii = nullptr;  ///< For each query of the job, the least bound of any round, or NaN.
  Leftovers leftovers{};

  __device__ Line line(int index, Index query) const {
    return load_constant(reinterpret_cast<const Line*>(filter.records) + Index{index} * filter.queries + query);
  }
  __device__ Line minimum(int stripe, Index query) const {
    return load_constant(reinterpret_cast<const Line*>(filter.minima) + Index{stripe} * filter.queries + query);
  }

  __device__ void merge(Index query, int bucket) const {
    Line least = minimum(bucket, query);
#pragma unroll 8
    for (unsigned stripe = bucket + bucket_count; stripe < filter.stripes; stripe += bucket_count) {
      const Line other = minimum(stripe, query);
#pragma unroll
      for (int g = 0; g < 4; ++g) least.groups[g].bits = smaller(least.groups[g].bits, other.groups[g].bits);
    }
    buckets[Index{bucket} * filter.queries + query] = least;
  }

  __device__ void bound(Index query, int bucket) const {
    const Line own = load_constant(buckets + Index{bucket} * filter.queries + query);
    unsigned ranks[4] = {};
#pragma unroll 8
    for (int s = 0; s < bucket_count; ++s) {
      const Line other = load_constant(buckets + Index{s} * filter.queries + query);
#pragma unroll
      for (int e = 0; e < 16; ++e) {  // Of equals, the earlier ranks first.
        const bool earlier = e % 4 < e / 4 ? s <= bucket : s < bucket;
        ranks[e / 4] += other.groups[e % 4].bits - earlier < own.groups[e / 4].bits;
      }
    }
    int last = -1;
#pragma unroll
    for (int g = 0; g < 4; ++g) last = ranks[g] + 1 == wanted ? own.groups[g].bits : last;
    if (last >= 0) set_reach(query, Record{last});
  }

  /// The same with a warp, which bisects on the key where ranking every record would take too long.
  __device__ void bisect(Index query) const {
    int last = INT_MAX;
    for (int bit = 1 << 30; bit > Record::slack; bit /= 2) {
      unsigned within = 0;
#pragma unroll 4
      for (int s = lane_index(); s < bucket_count; s += warp_size) {
        const Line bucket = load_constant(buckets + Index{s} * filter.queries + query);
#pragma unroll
        for (const Record record : bucket.groups) within += record.bits <= last - bit;
      }
      if (warp_sum(within) >= wanted) last -= bit;
    }
    if (lane_index() == 0) set_reach(query, Record{last});
  }

  __device__ void set_reach(Index query, Record last) const {
    const double norm = sqrt(filter.query_biases[query] / (1 - margins.product));
    double& kept = radii[list.queries.origin[query]];
    const double found = margins.radius(last.upper(), norm);
    if (margins.sphere > 0) kept = Format<double>::nan;  // Each round has a sphere of its own.
    if (found <= Margins::most_radius) kept = fmin(kept, found / *scale);
    const double radius = kept * *scale;
    const bool bounded = radius <= Margins::most_radius && norm <= Margins::most_radius;
    reaches[query] = bounded ? __float_as_int(margins.reach(radius, norm)) : nowhere;
    counts[query] = list.seeds;
  }

  /// Calls `visit(line, group, first place, places)` for the points of a stripe that may be within a query's reach.
  template <class Visit>
  __device__ void for_each_run(Index query, int stripe, Visit visit) const {
    const int reach = reaches[query];
    const int stripes = filter.stripes;
    const auto within = [&](const Line& line) {
      return line.groups[0].least_within(reach) | line.groups[1].least_within(reach) |
             line.groups[2].least_within(reach) | line.groups[3].least_within(reach);
    };
    if (!within(minimum(stripe, query))) return;
    constexpr int batch = 8;  // Loads in flight.
    for (int first = stripe; first < lines; first += batch * stripes) {
      unsigned hits = 0;
#pragma unroll
      for (int b = 0; b < batch; ++b)
        hits |= ((first + b * stripes < lines) & within(line(smaller(first + b * stripes, lines - 1), query))) << b;
      for (; hits != 0; hits &= hits - 1) {
        const int index = first + (__ffs(hits) - 1) * stripes;
        const Line hit = line(index, query);
#pragma unroll
        for (int g = 0; g < 4; ++g) {
          const Record record = hit.groups[g];
          const bool all = record.others_within(reach);
          if (record.least_within(reach)) visit(index, g, all ? 0 : record.place(), all ? line_points / 4 : 1);
        }
      }
    }
  }

  __device__ void count(Index query, Index stripe) const {
    unsigned count = 0;
    for_each_run(query, stripe, [&](int /*line*/, int /*group*/, int /*first*/, int places) { count += places; });
    if (count > 0) atomicAdd(counts + query, count);
  }

  __device__ void allot(Index query) const {
    const bool listed = reaches[query] != nowhere && counts[query] <= most_listed;
    const unsigned size = listed ? counts[query] : 0;
    // One addition for a warp, which also keeps neighboring queries' entries together.
    const auto warp = cooperative_groups::coalesced_threads();
    const unsigned through = cooperative_groups::inclusive_scan(warp, size);
    const unsigned last = warp.size() - 1;
    const Index start =
        warp.shfl(warp.thread_rank() == last ? atomicAdd(&list.extent->asked, through) : 0, last) + through - size;
    if (listed && start + size <= list.capacity) {
      list.open(query, {static_cast<unsigned>(start), size});
      counts[query] = start + list.seeds;
      return;
    }
    if (listed && start < list.capacity) list.extent->unused = list.capacity - start;
    reaches[query] = nowhere;
    leftovers.rows[atomicAdd(leftovers.count, 1)] = list.queries.origin[query];
  }

  __device__ void fill(Index query, Index stripe) const {
    for_each_run(query, stripe, [&](int line, int group, int first, int places) {
      const Index start = atomicAdd(counts + query, places);
#pragma unroll 1
      for (int p = 0; p < places; ++p) {
        const Index point = point_in(line, line_points, group, first + p);
        list.put_point(start + p, query, list.first_index + point,
                       filter.point_biases[point] < Format<float>::infinity);
      }
    });
  }
};

}  // namespace eigenlift::detail::gpu
