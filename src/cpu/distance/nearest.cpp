// A thread computes a block of distances that stays in its cache, keeps each query's best, and goes on to the next.
#include "src/cpu/distance/nearest.hpp"

#include <algorithm>
#include <vector>

#include "src/cpu/distance/scratch.hpp"
#include "src/distance/ranking.hpp"
#include "src/runtime/parallel.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// A query's best points so far. Pruning it to k whenever it doubles costs a constant time a point, whatever k is.
template <class T>
class Shortlist {
 public:
  explicit Shortlist(Index k) : k_(static_cast<std::size_t>(k)) {}

  void offer(Candidate candidate) {
    if (!(candidate < bound_)) return;
    candidates_.push_back(candidate);
    if (candidates_.size() < 2 * k_) return;
    const auto last = candidates_.begin() + static_cast<Index>(k_ - 1);
    std::nth_element(candidates_.begin(), last, candidates_.end());
    bound_ = *last;
    candidates_.resize(k_);
  }

  /// Offers the points from index `first` on, except `self`. Most groups of them fail one vectorised test.
  void offer(const T* distances, Index count, Index first, Index self) {
    constexpr Index group = 32;
    for (Index start = 0; start < count; start += group) {
      const Index end = std::min(start + group, count);
      const T limit = bound_.limit<T>(first + start);
      T hopeful = 0;
#pragma omp simd reduction(+ : hopeful)
      for (Index i = start; i < end; ++i) hopeful += distances[i] > limit ? T(0) : T(1);
      for (Index i = start; hopeful != 0 && i < end; ++i) {
        if (!(distances[i] > limit) && first + i != self) offer({Keys<T>::of(distances[i]), first + i});
      }
    }
  }

  void offer(const Shortlist& other) {
    for (const Candidate& candidate : other.candidates_) offer(candidate);
  }

  /// The best k, in order.
  const std::vector<Candidate>& ranked() {
    std::sort(candidates_.begin(), candidates_.end());
    candidates_.resize(k_, nobody);
    return candidates_;
  }

 private:
  static constexpr Candidate nobody{Keys<T>::last, no_neighbour};

  std::size_t k_;
  Candidate bound_ = nobody;
  std::vector<Candidate> candidates_;
};

template <class T>
class Search {
  using Shortlists = std::vector<Shortlist<T>>;
  static constexpr Index height = DistanceBlock::most_points;

 public:
  explicit Search(const NeighbourJob& job)
      : job_(job), indices_(job.indices), distances_(job.distances), tour_(divide_up(job.points.rows, height)) {}

  /// Threads share the queries. If there are too few, they also share the tour, and merge what they found.
  void run() {
    const Index n = job_.queries.rows;
    const int threads = threads_for(distance_nanoseconds(n, job_.points.rows, job_.points.cols));
    const Index width = std::min(n, height);
    const Index groups = divide_up(n, width);
    const Index legs = std::clamp<Index>(divide_up(Index{4} * (threads - 1), groups), 1, tour_.tiles);
    std::vector<Shortlists> found(static_cast<std::size_t>(legs > 1 ? groups * legs : 0));

    parallel_for_with({job_.points, height, width}, groups * legs, threads, [&](Index task, Scratch& scratch) {
      const Index first = task / legs * width;
      Shortlists lists = walk(first, std::min(width, n - first), task % legs, legs, scratch);
      if (legs > 1) {
        found[task] = std::move(lists);
      } else {
        for (std::size_t q = 0; q < lists.size(); ++q) write(first + static_cast<Index>(q), lists[q]);
      }
    });
    parallel_for(legs > 1 ? n : 0, threads, [&](Index query, int /*worker*/) {
      const auto list = [&](Index leg) -> auto& { return found[query / width * legs + leg][query % width]; };
      for (Index leg = 1; leg < legs; ++leg) list(0).offer(list(leg));
      write(query, list(0));
    });
  }

 private:
  /// The best points on one leg of the tour, for `width` queries from `first` on. The first leg takes the seeds too.
  Shortlists walk(Index first, Index width, Index leg, Index legs, Scratch& scratch) const {
    const Index k = job_.indices.cols;
    const Index d = job_.points.cols;
    Shortlists lists(static_cast<std::size_t>(width), Shortlist<T>(k));
    for (Index q = 0; job_.seeded && leg == 0 && q < width; ++q) {
      for (Index j = 0; j < k; ++j) lists[q].offer({Keys<T>::of(distances_(first + q, j)), indices_(first + q, j)});
    }

    std::vector<T> tile(static_cast<std::size_t>(height * width));
    for (Index visit = tour_.start(leg, legs); visit < tour_.start(leg + 1, legs); ++visit) {
      const Index row = tour_.tile(visit) * height;
      const Index rows = std::min(height, job_.points.rows - row);
      const View out{tile.data(), job_.points.type, rows, width, 1, height};
      scratch.compute({job_.metric, job_.points.block(row, 0, rows, d), job_.queries.block(first, 0, width, d), out}, 0,
                      0, 0, rows, width);
      for (Index q = 0; q < width; ++q)
        lists[q].offer(&tile[q * height], rows, job_.first_index + row, job_.self ? *job_.self + first + q : -1);
    }
    return lists;
  }

  void write(Index query, Shortlist<T>& list) const {
    Index j = 0;
    for (const Candidate& neighbour : list.ranked()) {
      indices_(query, j) = neighbour.index;
      distances_(query, j++) = Keys<T>::distance(neighbour.key);
    }
  }

  const NeighbourJob& job_;
  Strided<Index> indices_;
  Strided<T> distances_;
  Tour tour_;
};

}  // namespace

void nearest(const NeighbourJob& job) {
  with_real(job.points.type, [&](auto tag) { Search<typename decltype(tag)::type>(job).run(); });
}

}  // namespace eigenlift::detail::cpu
