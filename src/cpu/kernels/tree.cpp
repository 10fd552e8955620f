// Takes queries through a tree one by one. The members of a leaf or a node fill the lanes of a few vectors.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "src/cpu/kernels/kernels.hpp"
#include "src/search/result_sets.hpp"

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {
namespace {

constexpr int width = BoxTree::width;

// A bit for each lane of one vector that is at most the limit. Compilers do not find these instructions by themselves.
// NOLINTBEGIN(portability-simd-intrinsics)
#if defined(__AVX512F__)
constexpr int mask_bytes = 64;
unsigned lanes_at_most(const float* x, float limit) {
  return _mm512_cmple_ps_mask(_mm512_load_ps(x), _mm512_set1_ps(limit));
}
unsigned lanes_at_most(const double* x, double limit) {
  return _mm512_cmple_pd_mask(_mm512_load_pd(x), _mm512_set1_pd(limit));
}
#elif defined(__AVX2__)
constexpr int mask_bytes = 32;
unsigned lanes_at_most(const float* x, float limit) {
  return _mm256_movemask_ps(_mm256_cmp_ps(_mm256_load_ps(x), _mm256_set1_ps(limit), _CMP_LE_OQ));
}
unsigned lanes_at_most(const double* x, double limit) {
  return _mm256_movemask_pd(_mm256_cmp_pd(_mm256_load_pd(x), _mm256_set1_pd(limit), _CMP_LE_OQ));
}
#else
constexpr int mask_bytes = 8;
unsigned lanes_at_most(const float* x, float limit) { return (x[0] <= limit ? 1 : 0) | (x[1] <= limit ? 2 : 0); }
unsigned lanes_at_most(const double* x, double limit) { return *x <= limit ? 1 : 0; }
#endif
// NOLINTEND(portability-simd-intrinsics)

/// A query's sum for each member of a leaf or a node.
template <class T>
struct Sums {
  alignas(64) T values[width] = {};

  EIGENLIFT_HOST_DEVICE unsigned at_most(T limit) const {
    unsigned mask = 0;
    EIGENLIFT_UNROLL
    for (int j = 0; j < width; j += mask_bytes / sizeof(T)) mask |= lanes_at_most(values + j, limit) << j;
    return mask;
  }

  /// Of the members that have a bit, one whose sum is about the least.
  EIGENLIFT_HOST_DEVICE int least(unsigned among) const {
    unsigned first = ~0U;
#pragma omp simd reduction(min : first)
    for (unsigned j = 0; j < width; ++j)
      first = smaller(first, (leading_bits(values[j]) & ~(width - 1U)) | j | ((among >> j & 1) - 1));
    return static_cast<int>(first % width);
  }
};

/// `Depth` is the number of coordinates, or 0 for any.
template <class Metric, int Depth, class Results>
class Traversal {
  using T = typename Metric::Scalar;

 public:
  Traversal(const Metric& metric, const TreeJob& job, Index query)
      : metric_(metric),
        job_(job),
        tree_(job.tree),
        results_(job, query, {hits_, 1, most_hits}),
        query_row_(query),
        self_(job.self(query)) {}

  /// `home` is a leaf whose points give a good first bound, or none.
  void run(Row home) {
    const Strided<const T> queries(job_.queries);
    bool finite = true;
    for (int k = 0; k < d(); ++k) finite &= is_finite(query_[k] = queries(query_row_, k));
    const bool complete =
        !finite || (home == BoxTree::none || !Results::narrows ? descend(tree_.levels - 1, 0) : climb(home));
    if (!results_.finish(complete)) job_.leave_over<T>(query_row_);
  }

 private:
  EIGENLIFT_HOST_DEVICE int d() const { return Depth > 0 ? Depth : tree_.d; }

  // These two return false if the query has run out of visits.

  /// Scans a leaf, and then the rest of each node above it.
  EIGENLIFT_HOST_DEVICE bool climb(Row box) {
    scan(box);
    for (int level = 0; level < tree_.levels; ++level, box /= width) {
      if (!descend(level, box / width, ~(1U << box % width))) return false;
    }
    return true;
  }

  __attribute__((noinline)) bool descend(int level, Row node, unsigned open = ~0U) {
    const Metric metric = metric_;
    const T* lows = tree_.lows<T>(level, node);
    const T* highs = tree_.highs<T>(level, node);
    Sums<T> sums;
    for (int k = 0; k < d(); ++k, lows += width, highs += width) {
      const T x = query_[k];
#pragma omp simd
      for (int j = 0; j < width; ++j) step_across(metric, sums.values[j], k, lows[j], highs[j], x, x);
    }
    while ((open &= within_reach(sums)) != 0) {
      // The order matters only while the bound is loose.
      const int child = Results::narrows && __builtin_popcount(open) > 3 ? sums.least(open) : __builtin_ctz(open);
      const Row box = node * width + child;
      open &= ~(1U << child);
      if (tree_.copies_in(level, box) >= job_.surplus()) continue;
      if (--visits_left_ < 0) return false;
      if (level == 0) scan(box);
      if (level > 0 && !descend(level - 1, box)) return false;
    }
    return true;
  }

  __attribute__((noinline)) void scan(Row leaf) {
    const Metric metric = metric_;
    const T* const points = tree_.leaf<T>(leaf);
    Sums<T> sums;
    for (int k = 0; k < d(); ++k) {
      const T* const x = points + Index{k} * width;
      const T y = query_[k];
      const T weight = weight_of(metric, k);
#pragma omp simd
      for (int j = 0; j < width; ++j) take_step(metric, sums.values[j], x[j], x[j], y, y, weight);
    }
    const Row* const rows = tree_.rows + Index{leaf} * width;
    for (unsigned hits = within_reach(sums); hits != 0; hits &= hits - 1) {
      const int j = __builtin_ctz(hits);
      if (rows[j] != self_) results_.add(distance(sums.values[j], points + j), rows[j]);
    }
    ceiling_ = ceiling_of(metric, d(), results_.bound());
  }

  /// As `may_reach`.
  EIGENLIFT_HOST_DEVICE unsigned within_reach(const Sums<T>& sums) const {
    return sums.at_most(ceiling_) | (Metric::screened ? 0 : ~sums.at_most(Format<T>::largest));
  }

  EIGENLIFT_HOST_DEVICE T distance(T sum, const T* point) {
    if constexpr (Metric::guarded) {
      if (needs_redoing(metric_, sum, Point<T>{point, width, d()}, Point<T>{query_, 1, d()})) return redo(point);
    }
    return metric_.finish(sum);
  }

  __attribute__((noinline)) T redo(const T* point) {
    T result = 0;
    const auto row = [&](const T* data, Index cols, Index stride) {
      return View{const_cast<T*>(data), scalar_type<T>, 1, cols, 1, stride};
    };
    redo_distance({job_.metric, row(point, d(), width), row(query_, d(), 1), row(&result, 1, 1)}, 0, 0, 0);
    return result;
  }

  const Metric& metric_;
  const TreeJob& job_;
  const BoxTree& tree_;
  static constexpr int most_hits = NearestSet<T>::most_in_order;
  Hit<T> hits_[most_hits];
  Results results_;
  Index query_row_;
  Row self_;
  Index visits_left_ = job_.most_visits;
  T ceiling_ = ceiling_of(metric_, d(), results_.bound());
  T query_[Depth > 0 ? Depth : BoxTree::most_d] = {};
};

template <int Depth, class Results, class Metric>
__attribute__((noinline, flatten)) void take_through(const Metric& metric, const TreeJob& job, Index begin, Index end) {
  for (Index place = begin; place < end; ++place) {
    Traversal<Metric, Depth, Results>(metric, job, job.order == nullptr ? place : job.order[place])
        .run(job.order == job.tree.rows ? static_cast<Row>(place / width) : BoxTree::none);
  }
}

}  // namespace

__attribute__((flatten)) void traverse(const TreeJob& job, Index begin, Index end) {
  with_traversal(job, [&](const auto& metric, auto depth, auto results) {
    take_through<depth(), typename decltype(results)::type>(metric, job, begin, end);
  });
}

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
