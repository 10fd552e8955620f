// A thread computes a block of distances that stays in its cache, keeps each query's best, and goes on to the next.
#include <algorithm>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/distance/scratch.hpp"
#include "src/runtime/parallel.hpp"
#include "src/search/ranking.hpp"
#include "src/search/tile_order.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// A query's best points so far. Pruning it to k whenever it doubles costs a constant time a point, whatever k is.
template <class T>
class TopK {
 public:
  explicit TopK(Index k) : k_(static_cast<std::size_t>(k)) {}

  void insert(Candidate candidate) {
    if (!(candidate < bound_)) return;
    candidates_.push_back(candidate);
    if (candidates_.size() < 2 * k_) return;
    const auto last = candidates_.begin() + static_cast<Index>(k_ - 1);
    std::nth_element(candidates_.begin(), last, candidates_.end());
    bound_ = *last;
    candidates_.resize(k_);
  }

  /// Inserts the points from index `first` on, except `self`. Most groups of them fail one vectorized test.
  void insert(const T* distances, Index count, Index first, Index self) {
    constexpr Index group = 32;
    for (Index start = 0; start < count; start += group) {
      const Index end = std::min(start + group, count);
      const T limit = bound_.limit<T>(first + start);
      T hopeful = 0;
#pragma omp simd reduction(+ : hopeful)
      for (Index i = start; i < end; ++i) hopeful += distances[i] > limit ? T(0) : T(1);
      for (Index i = start; hopeful != 0 && i < end; ++i) {
        if (!(distances[i] > limit) && first + i != self) insert({Keys<T>::of(distances[i]), first + i});
      }
    }
  }

  void insert(const TopK& other) {
    for (const Candidate& candidate : other.candidates_) insert(candidate);
  }

  /// The best k, in order.
  const std::vector<Candidate>& ranked() {
    std::sort(candidates_.begin(), candidates_.end());
    candidates_.resize(k_, blank<T>());
    return candidates_;
  }

 private:
  std::size_t k_;
  Candidate bound_ = blank<T>();
  std::vector<Candidate> candidates_;
};

template <class T>
class Search {
  using Lists = std::vector<TopK<T>>;
  static constexpr Index height = DistanceBlock::most_points;

 public:
  explicit Search(const NeighborJob& job)
      : job_(job), indices_(job.indices), distances_(job.distances), order_(divide_up(job.points.rows, height)) {}

  /// Threads share the queries. If there are too few, they also share the order, and merge what they found.
  void run() {
    const Index n = job_.queries.rows;
    const int threads = threads_for(distance_nanoseconds(n, job_.points.rows, job_.points.cols));
    const Index width = std::min(n, height);
    const Index groups = divide_up(n, width);
    const Index splits = std::clamp<Index>(divide_up(Index{4} * (threads - 1), groups), 1, order_.tiles);
    std::vector<Lists> found(static_cast<std::size_t>(splits > 1 ? groups * splits : 0));

    parallel_for_with({job_.points, height, width}, groups * splits, threads, [&](Index task, Scratch& scratch) {
      const Index first = task / splits * width;
      Lists lists = walk(first, std::min(width, n - first), task % splits, splits, scratch);
      if (splits > 1) {
        found[task] = std::move(lists);
      } else {
        for (std::size_t q = 0; q < lists.size(); ++q) write(first + static_cast<Index>(q), lists[q]);
      }
    });
    parallel_for(splits > 1 ? n : 0, threads, [&](Index query, int /*worker*/) {
      const auto list = [&](Index split) -> auto& { return found[query / width * splits + split][query % width]; };
      for (Index split = 1; split < splits; ++split) list(0).insert(list(split));
      write(query, list(0));
    });
  }

 private:
  /// The best points on one split of the order, for `width` queries from `first` on. The first split takes the seeds
  /// too.
  Lists walk(Index first, Index width, Index split, Index splits, Scratch& scratch) const {
    const Index k = job_.indices.cols;
    Lists lists(static_cast<std::size_t>(width), TopK<T>(k));
    for (Index q = 0; job_.seeded && split == 0 && q < width; ++q) {
      for (Index j = 0; j < k; ++j) lists[q].insert({Keys<T>::of(distances_(first + q, j)), indices_(first + q, j)});
    }

    std::vector<T> tile(static_cast<std::size_t>(height * width));
    for (Index visit = order_.start(split, splits); visit < order_.start(split + 1, splits); ++visit) {
      const Index row = order_.tile(visit) * height;
      const Index rows = std::min(height, job_.points.rows - row);
      const View out{tile.data(), job_.points.type, rows, width, 1, height};
      scratch.compute({job_.metric, rows_of(job_.points, row, rows), rows_of(job_.queries, first, width), out}, 0,
                      {rows, width});
      for (Index q = 0; q < width; ++q)
        lists[q].insert(&tile[q * height], rows, job_.first_index + row, job_.self ? *job_.self + first + q : -1);
    }
    return lists;
  }

  void write(Index query, TopK<T>& list) const {
    Index j = 0;
    for (const Candidate& neighbor : list.ranked()) {
      indices_(query, j) = neighbor.index;
      distances_(query, j++) = Keys<T>::distance(neighbor.key);
    }
  }

  const NeighborJob& job_;
  Strided<Index> indices_;
  Strided<T> distances_;
  TileOrder order_;
};

}  // namespace

void search_directly(const NeighborJob& job) {
  with_real(job.points.type, [&](auto tag) { Search<typename decltype(tag)::type>(job).run(); });
}

}  // namespace eigenlift::detail::cpu
