// The coefficient-wise kernels, written once for any launcher.
//
// A launcher owns the geometry. It provides:
//   Complex<Real>                 its complex type
//   for_each(extent, kernel)      calls kernel(row, col, member) for the whole extent
//   largest(extent, kernel)       the same, returning the largest of the kernel's 64-bit keys
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "src/ops/arrays.hpp"
#include "src/ops/backend.hpp"
#include "src/ops/rows.hpp"
#include "src/runtime/portable.hpp"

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

template <class T>
struct KeepKernel {
  Strided<T> matrix;
  Part part;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index k) const {
    if (part == Part::upper ? i > j : i < j) matrix(i, j, k) = T(0);
    if constexpr (!std::is_arithmetic_v<T>) {
      if (part == Part::hermitian && i == j) matrix(i, j, k) = T(matrix(i, j, k).real());
    }
  }
};

template <class T>
struct ScaleKernel {
  Strided<T> matrix;
  int exponent;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index k) const {
    T& x = matrix(i, j, k);
    if constexpr (std::is_arithmetic_v<T>) {
      x = std::ldexp(x, exponent);
    } else {
      x = T(std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent));
    }
  }
};

/// The key of a finite coefficient is its magnitude's bits, which order as the magnitudes do. That of any other is the
/// complement of its position, so the first of those beats everything.
template <class T>
struct SurveyKernel {
  Strided<const T> matrix;
  Extent extent;
  bool lower_only;

  EIGENLIFT_HOST_DEVICE std::uint64_t operator()(Index i, Index j, Index k) const {
    if (lower_only && i < j) return 0;
    const T x = matrix(i, j, k);
    std::uint64_t key = 0;
    if constexpr (std::is_arithmetic_v<T>) {
      key = magnitude(x);
    } else {
      key = larger(magnitude(x.real()), magnitude(x.imag()));
    }
    return key <= magnitude(DBL_MAX) ? key : ~static_cast<std::uint64_t>(i + extent.rows * (j + extent.cols * k));
  }

  static EIGENLIFT_HOST_DEVICE std::uint64_t magnitude(double x) { return bit_cast<std::uint64_t>(x) << 1 >> 1; }
};

/// All of ElementwiseBackend but `copy` and `run`, whose tiling is each back end's own.
template <class Launcher>
class PortableElementwise : public ElementwiseBackend {
 public:
  explicit PortableElementwise(Launcher launcher) : launcher_(launcher) {}

  void gather(const View& from, const View& indices, const View& to) override {
    with_scalar<Launcher::template Complex>(to.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(to), GatherKernel<T>{Strided<const T>(from), static_cast<const Index*>(indices.data),
                                                        Strided<T>(to)});
    });
  }

  void scatter_add(Device& device, const View& from, const View& indices, const View& to) override {
    constexpr const char* purpose = "scatter_add_rows' workspace";
    const Array sorted = allocate(device, ScalarType::index, from.rows, 2, purpose);
    sort_indices(device, indices, to.rows, sorted);

    Index chunk = 32;  // A power of two that balances the chunks of a result against the rows left over.
    while (4 * chunk * chunk < from.rows) chunk *= 2;
    const Index chunks = from.rows / chunk;
    const Array sums =
        allocate(device, ScalarType::index, chunks * Index{sizeof(Accumulator) / sizeof(Index)}, to.cols, purpose);
    const auto* const keys = static_cast<const Index*>(sorted.data);
    with_field<Launcher::template Complex>(to.type, [&](auto tag) {
      using Kernel = ScatterKernel<typename decltype(tag)::type>;
      Kernel kernel{decltype(Kernel::from)(from),
                    keys,
                    keys + from.rows,
                    from.rows,
                    chunk,
                    static_cast<typename Kernel::State*>(sums.data),
                    decltype(Kernel::to)(to),
                    true};
      if (chunks > 0) launcher_.for_each({chunks, to.cols}, kernel, static_cast<double>(chunk));
      kernel.first_round = false;
      launcher_.for_each(extent_of(to), kernel, static_cast<double>(20 + std::min(chunk, from.rows / to.rows)));
    });
  }

  void keep(const View& matrix, Part part) override {
    if (part == Part::all) return;
    with_field<Launcher::template Complex>(matrix.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(matrix), KeepKernel<T>{Strided<T>(matrix), part});
    });
  }

  void scale(const View& matrix, int exponent) override {
    with_field<Launcher::template Complex>(matrix.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(matrix), ScaleKernel<T>{Strided<T>(matrix), exponent});
    });
  }

  Survey survey(const View& matrix, Part part) override {
    const Extent extent = extent_of(matrix);
    const std::uint64_t key = with_field<Launcher::template Complex>(matrix.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      return launcher_.largest(
          extent, SurveyKernel<T>{Strided<const T>(matrix), extent, part == Part::lower || part == Part::hermitian});
    });
    const auto position = static_cast<Index>(~key);
    if (position < 0) return {std::nullopt, bit_cast<double>(key)};
    const Index column = position / extent.rows;
    return {Survey::Position{position % extent.rows, column % extent.cols, column / extent.cols}};
  }

 protected:
  /// Sorts indices below `bound`, stably, into the first column of `sorted`, and their places into the second.
  virtual void sort_indices(Device& device, const View& indices, Index bound, const View& sorted) = 0;

  Launcher launcher_;
};

}  // namespace eigenlift::detail
