// The CPU's searches, beside those that both back ends share.
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "src/cpu/areas.hpp"
#include "src/cpu/distance/scratch.hpp"
#include "src/cpu/launcher.hpp"
#include "src/search/portable_backend.hpp"

namespace eigenlift::detail::cpu {
namespace {

template <class T>
void sort_each(const RadiusLists& lists) {
  const auto* const offsets = static_cast<const Index*>(lists.offsets.data);
  auto* const indices = static_cast<Index*>(lists.indices.data);
  auto* const distances = static_cast<T*>(lists.distances.data);
  const int threads = threads_for(30 * static_cast<double>(lists.indices.rows));
  std::vector<std::vector<Candidate>> spare(static_cast<std::size_t>(threads));
  parallel_for(lists.offsets.rows - 1, threads, [&](Index query, int worker) {
    // Copies of one point come in order.
    const auto falls = [&](Index e) {
      return distances[e] != distances[e - 1] ? distances[e] < distances[e - 1] : indices[e] < indices[e - 1];
    };
    Index in_order = offsets[query] + 1;
    while (in_order < offsets[query + 1] && !falls(in_order)) ++in_order;
    if (in_order >= offsets[query + 1]) return;

    std::vector<Candidate> list = std::move(spare[worker]);  // Another thread's may share its cache line.
    list.clear();
    for (Index e = offsets[query]; e < offsets[query + 1]; ++e) list.push_back({Keys<T>::of(distances[e]), indices[e]});
    std::sort(list.begin(), list.end());
    Index place = offsets[query];
    for (const Candidate& neighbor : list) {
      indices[place] = neighbor.index;
      distances[place++] = Keys<T>::distance(neighbor.key);
    }
    spare[worker] = std::move(list);
  });
}

class CpuSearch final : public PortableSearch<Launcher> {
 public:
  using PortableSearch::PortableSearch;

  SearchCosts costs(const Formula& /*metric*/, const View& points) const override {
    const auto d = static_cast<double>(points.cols * size_of(points.type)) / 4;  // Doubles count twice.
    const double threads = omp_get_max_threads();
    const double visit = 15 + 2.5 * d;
    return {
        1000, 0.05 * (d + 8) / threads, 60 / threads, 8, 5000, 50 + (100 + 5 * d) / threads, visit / threads, visit, 1,
        1};
  }

  void nearest(const NeighborJob& job) override { search_directly(job); }

  void traverse(const TreeJob& job) override {
    constexpr Index run = 64;
    const Index n = job.queries.rows;
    parallel_for(divide_up(n, run), threads_for(500 * static_cast<double>(n)), [&](Index task, int /*worker*/) {
      kernels().traverse(job, task * run, std::min(n, (task + 1) * run));
    });
  }

  void accumulate(Device& /*device*/, const View& counts) override {
    auto* const first = static_cast<Index*>(counts.data);
    Index sum = 0;
    for (Index i = 0; i < counts.rows; ++i) sum += std::exchange(first[i], sum);
  }

  void sort_lists(Device& /*device*/, const RadiusLists& lists, const Budget& /*budget*/) override {
    is_single(lists.distances.type) ? sort_each<float>(lists) : sort_each<double>(lists);
  }

 private:
  /// A radix sort, from the lowest digit. It has an odd number of passes, and so ends in the second column.
  void sort_pairs(Device& /*device*/, const View& keys, const View& rows, int bits) override {
    const Index n = keys.rows;
    const auto passes = static_cast<int>(divide_up(bits, 10) | 1);
    const auto digit_bits = static_cast<int>(divide_up(bits, passes));
    auto* const key = static_cast<std::uint64_t*>(keys.data);
    auto* const row = static_cast<Row*>(rows.data);
    for (int pass = 0; pass < passes; ++pass) {
      const Index from = pass % 2 * n;
      const auto digit = [&](Index i) { return key[i] >> pass * digit_bits & ((1U << digit_bits) - 1); };
      std::vector<Index> places(std::size_t{1} << digit_bits);
      for (Index i = from; i < from + n; ++i) ++places[digit(i)];
      Index next = n - from;
      for (Index& place : places) next += std::exchange(place, next);
      for (Index i = from; i < from + n; ++i) {
        const Index to = places[digit(i)]++;
        key[to] = key[i];
        row[to] = row[i];
      }
    }
  }
};

}  // namespace

SearchBackend& search() {
  static auto* const backend = new CpuSearch(Launcher());  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
