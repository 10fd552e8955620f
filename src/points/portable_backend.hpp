// The part of DistanceBackend that needs no tuning, for any launcher.
#pragma once

#include <cmath>

#include "src/metrics/wrapped.hpp"
#include "src/points/backend.hpp"
#include "src/points/condensed.hpp"
#include "src/points/narrow.hpp"
#include "src/points/widen_kernel.hpp"
#include "src/runtime/kernels.hpp"

namespace eigenlift::detail {

/// `Lanes` says whether neighboring calls of a kernel run side by side, as on a GPU.
template <class Launcher, bool Lanes>
class PortableDistance : public DistanceBackend {
 public:
  explicit PortableDistance(Launcher launcher) : launcher_(launcher) {}

  void widen(const View& words, Narrow narrow, const View& points) override {
    const auto run = [&](auto tag) {
      constexpr Narrow from = decltype(tag)::value;
      const auto launch = [&](const auto& kernel) { launcher_.for_each(kernel.extent(words), kernel); };
      is_by_rows(words) ? launch(WidenKernel<from, true>(words, points))
                        : launch(WidenKernel<from, false>(words, points));
    };
    switch (narrow) {
      case Narrow::uint8:
        return run(std::integral_constant<Narrow, Narrow::uint8>());
      case Narrow::int8:
        return run(std::integral_constant<Narrow, Narrow::int8>());
      case Narrow::half:
        return run(std::integral_constant<Narrow, Narrow::half>());
      case Narrow::bfloat16:
        return run(std::integral_constant<Narrow, Narrow::bfloat16>());
      case Narrow::bit:
        return run(std::integral_constant<Narrow, Narrow::bit>());
      case Narrow::none:
        return;
    }
  }

  void fold(const View& totals, const View& parts) override {
    const auto kernel = [] EIGENLIFT_KERNEL(auto total, auto part, Index i, Index j, Index /*member*/) {
      carry(total(i, j), part(i, j));
    };
    run_kernel<Over::reals>(launcher_, extent_of(totals), kernel, totals, parts);
  }

  void select(const View& points, const Index* columns, const View& selected) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto from, auto to, Index i, Index j, Index k) {
      to(i, j, k) = from(i, columns[j], k);
    };
    run_kernel<Over::reals>(launcher_, extent_of(selected), kernel, points, selected);
  }

  void pack(const View& points, const View& packed) override {
    const Index d = points.cols;
    const auto set_bits = [=] EIGENLIFT_KERNEL(auto from, auto to, Index i, Index word, Index k) {
      using T = ScalarIn<decltype(to)>;
      using Bits = typename Format<T>::Bits;
      constexpr int width = 8 * sizeof(T);
      Bits bits = 0;
      const int end = static_cast<int>(smaller<Index>(width, d - word * width));
      for (int bit = 0; bit < end; ++bit) bits |= Bits{from(i, word * width + bit, k) != 0} << bit;
      to(i, word, k) = bit_cast<T>(bits);
    };
    run_kernel<Over::reals>(launcher_, {packed.rows, packed.cols, packed.count, 64}, set_bits, points, packed);
  }

  void count_bits(const View& packed) override {
    const Index words = packed.cols;
    const auto kernel = [=] EIGENLIFT_KERNEL(auto to, Index i, Index /*col*/, Index k) {
      using T = ScalarIn<decltype(to)>;
      typename Format<T>::Bits count = 0;
      for (Index word = 0; word < words; ++word) count += count_ones(bit_cast<decltype(count)>(to(i, word, k)));
      to(i, words, k) = bit_cast<T>(count);
    };
    run_kernel<Over::reals>(launcher_, {packed.rows, 1, packed.count, nanoseconds(words)}, kernel, packed);
  }

  void whiten(const View& prepared, const double* factor) override {
    const Index d = prepared.cols / 3;
    const auto kernel = [=] EIGENLIFT_KERNEL(auto points, Index j, Index i, Index member) {
      using T = ScalarIn<decltype(points)>;
      WideSum sum{};
      for (Index k = 0; k < d; ++k) {
        const double f = factor[j + k * d];
        const double x = points(i, 2 * d + k, member);
        if constexpr (sizeof(T) == 4) {
          sum.high += f * x;
        } else {
          const double product = rounded_product(f, x);
          sum.add({product, fma(f, x, -product)});
        }
      }
      const T high = T(sum.value());
      points(i, 2 * j, member) = high;
      points(i, 2 * j + 1, member) = T((sum.high - high) + sum.low);
    };
    run_kernel<Over::reals>(launcher_, {d, prepared.rows, prepared.count, nanoseconds(d)}, kernel, prepared);
  }

  void wrap(const View& points, const void* half_sides) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index k) {
      using T = ScalarIn<decltype(a)>;
      const T half = static_cast<const T*>(half_sides)[j];
      if (magnitude(a(i, j, k)) > half) a(i, j, k) = std::remainder(a(i, j, k), 2 * half);
    };
    run_kernel<Over::reals>(launcher_, {points.rows, points.cols, points.count, 10}, kernel, points);
  }

  double place_on_sphere(const View& prepared) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index /*col*/, Index k) {
      using T = ScalarIn<decltype(a)>;
      const double given = a(i, 3, k);
      const double latitude = Haversine<T>::latitude(given);
      const double longitude = a(i, 4, k);
      a(i, 0, k) = T(cos(latitude) * cos(longitude));
      a(i, 1, k) = T(cos(latitude) * sin(longitude));
      a(i, 2, k) = T(sin(latitude));
      return bit_cast<std::uint64_t>(std::isnan(given) ? 0 : magnitude(given));
    };
    return bit_cast<double>(
        run_kernel<Over::reals, true>(launcher_, {prepared.rows, 1, prepared.count, 50}, kernel, prepared));
  }

  void add_moments(const MomentsJob& job) override {
    const Index n = job.points.rows;
    const Index shares = job.sums.rows / 2;
    const Index run = divide_up(n, shares);
    const Strided<const double> frame(job.frame);
    const Strided<double> sums(job.sums);
    // A call adds one share of the points to one sum. With lanes, neighboring shares take neighboring points.
    const auto kernel = [=] EIGENLIFT_KERNEL(auto points, Index share, Index a, Index kind) {
      const Index b = a - larger<Index>(kind - 2, 0);
      if (b < 0) return;
      const auto u = [&](Index i, Index k) { return rounded_product<double>(points(i, k), frame(k, 0)) - frame(k, 1); };
      const Index end = Lanes ? n : smaller(n, (share + 1) * run);
      WideSum sum{sums(2 * share, a, kind), sums(2 * share + 1, a, kind)};
      for (Index i = Lanes ? share : share * run; i < end; i += Lanes ? shares : 1)
        sum.add(kind == 0 ? u(i, a) : kind == 1 ? magnitude(u(i, a)) : rounded_product(u(i, a), u(i, b)));
      sums(2 * share, a, kind) = sum.high;
      sums(2 * share + 1, a, kind) = sum.low;
    };
    run_kernel<Over::reals>(launcher_, {shares, job.sums.cols, job.sums.count, nanoseconds(run)}, kernel, job.points);
  }

  void expand(const View& condensed, const View& square) override {
    const Index n = square.rows;
    const auto kernel = [=] EIGENLIFT_KERNEL(auto from, auto to, Index i, Index j, Index /*member*/) {
      to(i, j) = i == j ? 0 : from(condensed_index(n, larger(i, j), smaller(i, j)), 0);
    };
    run_kernel<Over::reals>(launcher_, extent_of(square), kernel, condensed, square);
  }

  void condense(const View& square, const View& condensed) override {
    const Index n = square.rows;
    const auto kernel = [=] EIGENLIFT_KERNEL(auto from, auto to, Index i, Index j, Index /*member*/) {
      if (i > j) to(condensed_index(n, i, j), 0) = from(j, i);
    };
    run_kernel<Over::reals>(launcher_, extent_of(square), kernel, square, condensed);
  }

  std::optional<Cell> find_asymmetry(const View& square) override {
    const Index n = square.rows;
    // The key is 0, or the complement of a faulty cell's position. NaN mirrors NaN, so that any result of pdist passes.
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index /*member*/) {
      const auto image = i > j ? a(j, i) : 0;
      const bool same = i < j || a(i, j) == image || (std::isnan(a(i, j)) && std::isnan(image));
      return same ? 0 : ~static_cast<std::uint64_t>(i + n * j);
    };
    const auto position =
        static_cast<Index>(~run_kernel<Over::reals, true>(launcher_, extent_of(square), kernel, square));
    return position < 0 ? std::nullopt : std::optional(Cell{position % n, position / n});
  }

 protected:
  /// For a kernel that loops over so many values.
  static double nanoseconds(Index steps) { return 2 * static_cast<double>(steps); }

  Launcher launcher_;
};

}  // namespace eigenlift::detail
