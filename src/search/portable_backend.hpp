// The part of SearchBackend that needs no tuning, for any launcher.
#pragma once

#include "src/search/backend.hpp"
#include "src/search/curve.hpp"
#include "src/search/tree_building.hpp"

namespace eigenlift::detail {

/// A NeighborJob's results, which take the best of further neighbors.
template <class T>
struct Ranking {
  Strided<Index> indices;
  Strided<T> distances;
  Index k;
  Index seeds;

  explicit Ranking(const NeighborJob& job)
      : indices(job.indices), distances(job.distances), k(job.indices.cols), seeds(job.seeded ? k : 0) {}

  /// `found(j)` gives k candidates in order. The two lists are merged from the back, and so in place.
  template <class Found>
  EIGENLIFT_HOST_DEVICE void merge(Index query, const Found& found) const {
    const auto seed = [&](Index j) { return Candidate{Keys<T>::of(distances(query, j)), indices(query, j)}; };
    Index kept = seeds;
    while (kept > 0 && found(k - kept) < seed(kept - 1)) --kept;
    for (Index taken = k - kept; taken > 0;) {
      const Candidate next = kept > 0 && found(taken - 1) < seed(kept - 1) ? seed(--kept) : found(--taken);
      indices(query, kept + taken) = next.index;
      distances(query, kept + taken) = Keys<T>::distance(next.key);
    }
  }
};

template <class Launcher>
class PortableSearch : public SearchBackend {
 public:
  explicit PortableSearch(Launcher launcher) : launcher_(launcher) {}

  void sift(const View& distances, Index first_point, const Heaps& given, const NeighborJob& job) override {
    const Heaps heaps = given;
    const Index points = distances.cols;
    const Index first = job.first_index + first_point;
    const Index self = job.self.value_or(Scope::nobody);
    const auto kernel = [=] EIGENLIFT_KERNEL(auto from, Index query, Index split, Index /*member*/) {
      using T = ScalarIn<decltype(from)>;
      Candidate* const heap = heaps.of(query, split);
      for (Index j = 0; first_point == 0 && j < heaps.k; ++j) heap[j] = blank<T>();
      Candidate worst = heap[0];
      const Index end = points * (split + 1) / heaps.splits;
      // Marking a run's entries first lets their loads overlap, and keeps a GPU's lanes together.
      constexpr int run = 32;
      for (Index start = points * split / heaps.splits; start < end; start += run) {
        const T limit = Keys<T>::distance(worst.key);
        unsigned marked = 0;
        if (start + run <= end) {
          for (int e = 0; e < run; ++e) marked |= unsigned{!(from(query, start + e) > limit)} << e;
        } else {
          marked = (1U << (end - start)) - 1;
        }
        for (; marked != 0; marked &= marked - 1) {
          const Index j = start + count_ones((marked - 1) & ~marked);
          const Candidate next{Keys<T>::of(from(query, j)), first + j};
          if (!(next < worst) || next.index == self + query) continue;
          Heaps::replace_top(heap, heaps.k, next);
          worst = heap[0];
        }
      }
    };
    const double nanoseconds = 1 + static_cast<double>(points) / static_cast<double>(heaps.splits);
    run_kernel<Over::reals>(launcher_, {distances.rows, heaps.splits, 1, nanoseconds}, kernel, distances);
  }

  void collect(const View& distances, const Index* owners, const Scope& scope, const Collector& to) override {
    constexpr Index run = 64;  // The points of one claim.
    const Index points = distances.cols;
    const bool across = runs_along_rows(distances);  // Neighboring calls read neighboring memory.
    const auto kernel = [=] EIGENLIFT_KERNEL(auto from, Index a, Index b, Index /*member*/) {
      using T = ScalarIn<decltype(from)>;
      const Index i = across ? b : a;
      const Index begin = run * (across ? a : b);
      const Index end = smaller(begin + run, points);
      const Index query = owners == nullptr ? i : owners[i];
      const auto is_within = [&](Index j) { return (from(i, j) <= T(scope.radius)) & (j != scope.self + query); };
      Index count = 0;
      for (Index j = begin; j < end; ++j) count += is_within(j) ? 1 : 0;
      if (count == 0) return;
      Index place = claim(to.cursors[query], count);
      for (Index j = begin; to.indices != nullptr && j < end; ++j) {
        if (is_within(j)) to.put(place++, j, from(i, j));
      }
    };
    const Index runs = divide_up(points, run);
    run_kernel<Over::reals>(launcher_, {across ? runs : distances.rows, across ? distances.rows : runs, 1, run}, kernel,
                            distances);
  }

  Array spatial_order(Device& device, const Formula& metric, const View& points) override {
    const SortPairs sort = [&](const View& keys, const View& rows, int bits) { sort_pairs(device, keys, rows, bits); };
    return is_single(points.type) ? order_along_curve<float>(launcher_, device, metric, points, sort)
                                  : order_along_curve<double>(launcher_, device, metric, points, sort);
  }

  void build(const View& points, const Row* order, const BoxTree& tree) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      build_tree<T>(launcher_, {Strided<const T>(points), points.rows, order, tree});
    });
  }

  void merge(const void* hits, const NeighborJob& job) override {
    is_single(job.points.type) ? merge_hits(static_cast<const Hit<float>*>(hits), job)
                               : merge_hits(static_cast<const Hit<double>*>(hits), job);
  }

  void merge(const View& indices, const View& distances, const Index* owners, const NeighborJob& job) override {
    is_single(job.points.type) ? merge_rows<float>(indices, distances, owners, job)
                               : merge_rows<double>(indices, distances, owners, job);
  }

  void merge(const Heaps& heaps, const NeighborJob& job) override {
    is_single(job.distances.type) ? merge_heaps<float>(heaps, job) : merge_heaps<double>(heaps, job);
  }

  void list_rises(const View& sums, const View& places) override {
    const auto* const before = static_cast<const Index*>(sums.data);
    auto* const listed = static_cast<Index*>(places.data);
    launcher_.for_each({sums.rows - 1, 1}, [=] EIGENLIFT_KERNEL(Index i, Index /*col*/, Index /*member*/) {
      if (before[i + 1] > before[i]) listed[before[i]] = i;
    });
  }

  void cut_off(const View& indices, const View& distances, double most) override {
    const Strided<Index> numbers(indices);
    const auto kernel = [=] EIGENLIFT_KERNEL(auto values, Index i, Index j, Index /*member*/) {
      if (values(i, j) <= most) return;
      numbers(i, j) = -1;
      values(i, j) = Format<ScalarIn<decltype(values)>>::infinity;
    };
    run_kernel<Over::reals>(launcher_, extent_of(distances), kernel, distances);
  }

  template <class T>
  void merge_hits(const Hit<T>* hits, const NeighborJob& job) {
    const Ranking<T> ranking(job);
    const Index first = job.first_index;
    launcher_.for_each(
        merging(job.queries.rows, job), [=] EIGENLIFT_KERNEL(Index query, Index /*col*/, Index /*member*/) {
          ranking.merge(query, [&](Index j) {
            const Hit<T> hit = hits[query * ranking.k + j];
            return hit.row() == BoxTree::none ? blank<T>() : Candidate{Keys<T>::of(hit.distance()), first + hit.row()};
          });
        });
  }

  template <class T>
  void merge_heaps(const Heaps heaps, const NeighborJob& job) {
    const Ranking<T> ranking(job);
    launcher_.for_each(merging(job.indices.rows, job),
                       [=] EIGENLIFT_KERNEL(Index query, Index /*col*/, Index /*member*/) {
                         Candidate* const heap = heaps.of(query, 0);
                         for (Index j = heaps.k; j < heaps.splits * heaps.k; ++j) {
                           if (heap[j] < heap[0]) Heaps::replace_top(heap, heaps.k, heap[j]);
                         }
                         for (Index size = heaps.k - 1; size > 0; --size) {
                           const Candidate worst = heap[0];
                           Heaps::replace_top(heap, size, heap[size]);
                           heap[size] = worst;
                         }
                         ranking.merge(query, [&](Index j) { return heap[j]; });
                       });
  }

  template <class T>
  void merge_rows(const View& found_indices, const View& found_distances, const Index* owners, const NeighborJob& job) {
    const Ranking<T> ranking(job);
    const Strided<const Index> indices(found_indices);
    const Strided<const T> distances(found_distances);
    const Index self = job.self.value_or(Scope::nobody);
    launcher_.for_each(merging(found_indices.rows, job),
                       [=] EIGENLIFT_KERNEL(Index i, Index /*col*/, Index /*member*/) {
                         Index own = 0;
                         while (own < ranking.k && indices(i, own) != self + owners[i]) ++own;
                         ranking.merge(owners[i], [&](Index j) {
                           const Index place = j < own ? j : j + 1;
                           return Candidate{Keys<T>::of(distances(i, place)), indices(i, place)};
                         });
                       });
  }

 protected:
  /// As a SortPairs.
  virtual void sort_pairs(Device& device, const View& keys, const View& rows, int bits) = 0;

  static Extent merging(Index queries, const NeighborJob& job) {
    return {queries, 1, 1, 3 * static_cast<double>(job.indices.cols)};
  }

  Launcher launcher_;
};

}  // namespace eigenlift::detail
