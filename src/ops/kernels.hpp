// The coefficient-wise kernels, written once for any launcher.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "src/ops/arrays.hpp"
#include "src/ops/backend.hpp"
#include "src/ops/generators.hpp"
#include "src/runtime/kernels.hpp"

namespace eigenlift::detail {

template <class T>
struct CopyKernel {
  Strided<const T> from;
  Strided<T> to;
  bool conjugated;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index k) const {
    to(i, j, k) = conjugate_if(conjugated, from(i, j, k));
  }
};

/// The bits of a magnitude, which order as the magnitudes do. Of a complex number it takes the larger part.
template <class T>
EIGENLIFT_HOST_DEVICE std::uint64_t magnitude_key(T x) {
  if constexpr (has_parts<T>)
    return larger(magnitude_key(x.real()), magnitude_key(x.imag()));
  else
    return bit_cast<std::uint64_t>(double{x}) << 1 >> 1;
}

template <class T>
EIGENLIFT_HOST_DEVICE T times_power_of_two(T x, int exponent) {
  if constexpr (has_parts<T>)
    return T(std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent));
  else
    return std::ldexp(x, exponent);
}

/// All of ElementwiseBackend but `copy`, `run` and `scatter_add`, which are each back end's own.
template <class Launcher>
class PortableElementwise : public ElementwiseBackend {
 public:
  explicit PortableElementwise(Launcher launcher) : launcher_(launcher) {}

  void gather(const View& from, const View& indices, const View& to) override {
    const auto* const rows = static_cast<const Index*>(indices.data);
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, auto b, Index i, Index j, Index /*member*/) {
      b(i, j) = a(rows[i], j);
    };
    run_kernel<Over::scalars>(launcher_, extent_of(to), kernel, from, to);
  }

  void randomize(const View& to, std::uint64_t seed) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index /*member*/) {
      a(i, j) = random_at<ScalarIn<decltype(a)>>(i, j, seed);
    };
    run_kernel<Over::scalars>(launcher_, extent_of(to), kernel, to);
  }

  void space(const View& to, Number low, Number high) override {
    const Index size = to.rows;
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index /*col*/, Index /*member*/) {
      ScalarIn<decltype(a)> ends[2];
      memcpy(static_cast<void*>(ends), low.bytes, sizeof(*ends));
      memcpy(static_cast<void*>(ends + 1), high.bytes, sizeof(*ends));
      a(i, 0) = spaced_at(i, size, ends[0], ends[1]);
    };
    run_kernel<Over::scalars>(launcher_, extent_of(to), kernel, to);
  }

  void keep(const View& matrix, Part part) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index k) {
      if (part == Part::upper ? i > j : i < j) a(i, j, k) = 0;
      if constexpr (has_parts<ScalarIn<decltype(a)>>) {
        if (part == Part::hermitian && i == j) a(i, j, k).imag(0);
      }
    };
    if (part != Part::all) run_kernel<Over::fields>(launcher_, extent_of(matrix), kernel, matrix);
  }

  void scale(const View& matrix, int exponent) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index k) {
      a(i, j, k) = times_power_of_two(a(i, j, k), exponent);
    };
    run_kernel<Over::fields>(launcher_, extent_of(matrix), kernel, matrix);
  }

  Survey survey(const View& matrix, Part part) override {
    const Extent extent = extent_of(matrix);
    const bool lower_only = part == Part::lower || part == Part::hermitian;
    // The key of a coefficient that is not finite is the complement of its position, so the first beats everything.
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index k) {
      const std::uint64_t key = lower_only && i < j ? 0 : magnitude_key(a(i, j, k));
      return key <= magnitude_key(DBL_MAX) ? key : ~static_cast<std::uint64_t>(i + extent.rows * (j + extent.cols * k));
    };
    const std::uint64_t key = run_kernel<Over::fields, true>(launcher_, extent, kernel, matrix);
    const auto position = static_cast<Index>(~key);
    if (position < 0) return {std::nullopt, bit_cast<double>(key)};
    const Index column = position / extent.rows;
    return {Survey::Position{position % extent.rows, column % extent.cols, column / extent.cols}};
  }

 protected:
  Launcher launcher_;
};

}  // namespace eigenlift::detail
