// Conversions between condensed and square distances, written once for any launcher (see elementwise/kernels.hpp).
#pragma once

#include "src/distance/backend.hpp"
#include "src/distance/pairs.hpp"

namespace eigenlift::detail {

template <class T>
struct ExpandKernel {
  Strided<const T> condensed;
  Strided<T> square;
  Index n;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    square(i, j) = i == j ? T(0) : condensed(condensed_index(n, larger(i, j), smaller(i, j)), 0);
  }
};

template <class T>
struct CondenseKernel {
  Strided<const T> square;
  Strided<T> condensed;
  Index n;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    if (i > j) condensed(condensed_index(n, i, j), 0) = square(j, i);
  }
};

/// The key is 0, or the complement of a faulty cell's position. NaN mirrors NaN, so that any result of pdist passes.
template <class T>
struct AsymmetryKernel {
  Strided<const T> square;
  Index n;

  EIGENLIFT_HOST_DEVICE std::uint64_t operator()(Index i, Index j, Index /*member*/) const {
    if (i < j) return 0;
    const T entry = square(i, j);
    const T image = i == j ? T(0) : square(j, i);
    const bool same = entry == image || (std::isnan(entry) && std::isnan(image));
    return same ? 0 : ~static_cast<std::uint64_t>(i + n * j);
  }
};

/// The part of DistanceBackend that needs no tuning.
template <class Launcher>
class PortableDistance : public DistanceBackend {
 public:
  explicit PortableDistance(Launcher launcher) : launcher_(launcher) {}

  void expand(const View& condensed, const View& square) override {
    with_real(square.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(square),
                         ExpandKernel<T>{Strided<const T>(condensed), Strided<T>(square), square.rows});
    });
  }

  void condense(const View& square, const View& condensed) override {
    with_real(square.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(square),
                         CondenseKernel<T>{Strided<const T>(square), Strided<T>(condensed), square.rows});
    });
  }

  std::optional<Cell> find_asymmetry(const View& square) override {
    const std::uint64_t key = with_real(square.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      return launcher_.largest(extent_of(square), AsymmetryKernel<T>{Strided<const T>(square), square.rows});
    });
    if (key == 0) return std::nullopt;
    const auto position = static_cast<Index>(~key);
    return Cell{position % square.rows, position / square.rows};
  }

 protected:
  Launcher launcher_;
};

}  // namespace eigenlift::detail
