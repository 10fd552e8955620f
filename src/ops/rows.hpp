// The kernel that sums rows by index, for any launcher.
#pragma once

#include "src/ops/reducers.hpp"

namespace eigenlift::detail {

/// Sums the rows of each index, given the indices in order. It goes in two rounds, so that no call has a long way to
/// go however the rows are shared out: first over chunks that have one index throughout, and then over each result.
struct ScatterKernel {
  const Index* indices;  ///< Ascending.
  const Index* order;    ///< The row that each came from.
  Index size;
  Index chunk;
  void* chunk_sums;  ///< Column by column, for the whole chunks.
  bool first_round;

  template <class T, class State = typename Sum<T>::State>
  EIGENLIFT_HOST_DEVICE void operator()(Strided<T> from, Strided<T> to, Index i, Index j, Index /*member*/) const {
    State* const sums = static_cast<State*>(chunk_sums) + j * (size / chunk);
    Index begin = first_round ? i * chunk : first_from(i);
    const Index end = first_round ? begin + chunk : first_from(i + 1);
    if (first_round && indices[begin] != indices[end - 1]) return;

    constexpr int batch = 4;  // Loads in flight.
    const Sum<T> sum;
    State state{};
    while (begin < end) {
      const Index to_boundary = chunk - (begin & (chunk - 1));
      if (!first_round && to_boundary == chunk && end - begin >= chunk) {
        sum.merge(state, sums[begin / chunk]);
        begin += chunk;
      } else {
        const auto count = static_cast<int>(smaller<Index>(batch, smaller(end - begin, to_boundary)));
        sum.merge(state, sum.template of<batch>([&](int r) { return from(order[begin + r], j); }, count));
        begin += count;
      }
    }
    if (first_round) {
      sums[i] = state;
    } else {
      to(i, j) = sum.result(state);
    }
  }

 private:
  /// The first place whose index is at least this one.
  EIGENLIFT_HOST_DEVICE Index first_from(Index index) const {
    Index low = 0;
    for (Index high = size; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (indices[middle] < index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace eigenlift::detail
