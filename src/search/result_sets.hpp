// What takes the points that a traversal finds for a query: the k nearest, or all within a radius.
#pragma once

#include "src/search/tree_job.hpp"

namespace eigenlift::detail {

/// Fast memory for the hits of one query, with room for at least as many as are kept in order.
template <class T>
struct HitScratch {
  Hit<T>* data;
  int stride;
  int size;

  EIGENLIFT_HOST_DEVICE Hit<T>& operator[](int place) const { return data[static_cast<unsigned>(place * stride)]; }
};

/// The k nearest points at a finite distance. They are kept in order if k is small, and otherwise in a heap.
template <class T>
class NearestSet {
 public:
  static constexpr bool narrows = true;
  static constexpr int most_in_order = 32;

  /// A heap that does not fit the scratch is kept in the query's part of the job's hits.
  EIGENLIFT_HOST_DEVICE NearestSet(const TreeJob& job, Index query, HitScratch<T> scratch)
      : job_(job),
        result_(static_cast<Hit<T>*>(job.hits) + query * job.k),
        list_(scratch),
        heap_(job.k <= scratch.size ? scratch : HitScratch<T>{result_, 1, job.k}),
        k_(job.k),
        worst_(job.worst_hit<T>()) {
    for (int j = 0; k_ <= most_in_order && j < k_; ++j) list_[j] = worst_;
  }

  /// No point beyond this is wanted.
  EIGENLIFT_HOST_DEVICE T bound() const { return worst_.distance(); }

  EIGENLIFT_HOST_DEVICE void add(T distance, Row row) {
    Hit<T> hit = Hit<T>::of(distance, row);
    if (k_ <= most_in_order) {  // Passing the whole list costs less than a branch that cannot be predicted.
      const int k = k_;
      for (int j = 0; j < k; ++j) {
        const auto old = list_[j].bits;
        list_[j].bits = smaller(old, hit.bits);
        hit.bits = larger(old, hit.bits);
      }
      worst_ = list_[k - 1];
    } else if (hit < worst_) {
      size_ < k_ ? push(hit) : replace_worst(hit, k_);
      if (size_ == k_) worst_ = at(0);
    }
  }

  /// Writes the result, which is empty unless the traversal was `complete`. Returns whether it is the answer.
  EIGENLIFT_HOST_DEVICE bool finish(bool complete) {
    const bool settled = complete && job_.is_settled_by(worst_);
    const int size = !settled ? 0 : k_ <= most_in_order ? k_ : size_;
    for (int last = smaller(size, size_) - 1; last > 0; --last) {
      const Hit<T> hit = at(last);
      at(last) = at(0);
      replace_worst(hit, last);
    }
    for (int j = 0; j < k_; ++j) result_[j] = j < size ? at(j) : Hit<T>::of(0, BoxTree::none);
    return settled;
  }

 private:
  EIGENLIFT_HOST_DEVICE Hit<T>& at(int place) const { return heap_[place]; }

  EIGENLIFT_HOST_DEVICE void push(Hit<T> hit) {
    int place = size_++;
    for (; place > 0 && at((place - 1) / 2) < hit; place = (place - 1) / 2) at(place) = at((place - 1) / 2);
    at(place) = hit;
  }

  EIGENLIFT_HOST_DEVICE void replace_worst(Hit<T> hit, int size) const {
    int place = 0;
    for (int child = 1; child < size; place = child, child = 2 * child + 1) {
      child += child + 1 < size && at(child) < at(child + 1) ? 1 : 0;
      if (!(hit < at(child))) break;
      at(place) = at(child);
    }
    at(place) = hit;
  }

  const TreeJob& job_;
  Hit<T>* result_;
  HitScratch<T> list_;
  HitScratch<T> heap_;  ///< The same memory as the list, if that is in use.
  int k_;
  int size_ = 0;  ///< Of the heap.
  Hit<T> worst_;
};

/// All points within a finite radius, in no order.
template <class T>
class RadiusSet {
 public:
  static constexpr bool narrows = false;

  EIGENLIFT_HOST_DEVICE RadiusSet(const TreeJob& job, Index query, HitScratch<T> /*scratch*/)
      : to_(job.collector), query_(query), next_(to_.cursors[query]), radius_(magnitude(T(job.scope.radius))) {}

  EIGENLIFT_HOST_DEVICE T bound() const { return radius_; }

  EIGENLIFT_HOST_DEVICE void add(T distance, Row row) {
    if (!(distance <= radius_)) return;
    if (to_.indices != nullptr) to_.put(next_, row, distance);
    ++next_;
  }

  EIGENLIFT_HOST_DEVICE bool finish(bool complete) const {
    if (complete) to_.cursors[query_] = next_;
    return complete;
  }

 private:
  const Collector& to_;
  Index query_;
  Index next_;
  T radius_;
};

/// Calls `f(metric, depth, Tag<Results>)` for a job. The depth is the number of coordinates as a constant, for the
/// usual distances in space and on the globe. Otherwise it is 0, which stands for any.
template <class F>
void with_traversal(const TreeJob& job, const F& f) {
  with_real(job.queries.type, [&](auto tag) {
    with_monotone_metric<typename decltype(tag)::type>(job.metric, job.tree.d, [&](const auto& metric) {
      using Metric = std::decay_t<decltype(metric)>;
      using T = typename Metric::Scalar;
      const auto with_results = [&](auto depth) {
        job.k > 0 ? f(metric, depth, Tag<NearestSet<T>>()) : f(metric, depth, Tag<RadiusSet<T>>());
      };
      if constexpr (std::is_base_of_v<SquaredEuclidean<T>, Metric> || std::is_same_v<Metric, Periodic<float>>) {
        if (job.tree.d == 3) return with_results(std::integral_constant<int, 3>());
      }
      with_results(std::integral_constant < int,
                   std::is_same_v<Metric, Haversine<float>> ? Haversine<T>::columns : 0 > ());
    });
  });
}

}  // namespace eigenlift::detail
