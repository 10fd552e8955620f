// The part of DistanceBackend that needs no tuning, for any launcher.
#pragma once

#include "src/points/point_kernels.hpp"
#include "src/points/square_kernels.hpp"

namespace eigenlift::detail {

/// `Lanes` says whether neighboring calls of a kernel run side by side, as on a GPU.
template <class Launcher, bool Lanes>
class PortableDistance : public DistanceBackend {
 public:
  explicit PortableDistance(Launcher launcher) : launcher_(launcher) {}

  void select(const View& points, const Index* columns, const View& selected) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(selected), SelectKernel<T>{Strided<const T>(points), columns, Strided<T>(selected)});
    });
  }

  void pack(const View& points, const View& packed) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      for_each_loop(extent_of(packed), PackKernel<T>::width,
                    PackKernel<T>{Strided<const T>(points), points.cols, Strided<T>(packed)});
      for_each_loop({packed.rows, 1, packed.count}, packed.cols, CountKernel<T>{Strided<T>(packed), packed.cols});
    });
  }

  void whiten(const View& prepared, const double* factor) override {
    with_real(prepared.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const Index d = prepared.cols / 3;
      for_each_loop({d, prepared.rows, prepared.count}, d, WhitenKernel<T>{Strided<T>(prepared), d, factor});
    });
  }

  void add_moments(const MomentsJob& job) override {
    with_real(job.points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const Index shares = job.sums.rows / 2;
      for_each_loop({shares, job.sums.cols, job.sums.count}, divide_up(job.points.rows, shares),
                    MomentsKernel<T>{Strided<const T>(job.points), job.points.rows, Strided<const double>(job.frame),
                                     Strided<double>(job.sums), shares, Lanes});
    });
  }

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
  /// For a kernel that loops over `steps` values. Only the host's launcher needs to be told.
  template <class Kernel>
  void for_each_loop(Extent extent, [[maybe_unused]] Index steps, const Kernel& kernel) {
    if constexpr (Lanes) {
      launcher_.for_each(extent, kernel);
    } else {
      launcher_.for_each(extent, kernel, 2 * static_cast<double>(steps));
    }
  }

  Launcher launcher_;
};

}  // namespace eigenlift::detail
