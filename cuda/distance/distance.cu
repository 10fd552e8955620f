// Distances on the GPU.
#include "cuda/distance/nearest.hpp"
#include "cuda/distance/pairwise.hpp"
#include "cuda/lazy/sweep.hpp"
#include "cuda/product/product.hpp"
#include "cuda/runtime/areas.hpp"
#include "cuda/runtime/launcher.cuh"
#include "src/distance/normalise.hpp"
#include "src/distance/portable_backend.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// A warp that shares a point. Every lane gets the same bits from a reduction.
struct Warp {
  static constexpr int size = warp_size;
  int rank;

  __device__ double sum(double x) const { return warp_sum(x); }
  __device__ double largest(double x) const {
    return warp_reduce(x, [](double a, double b) { return larger_magnitude(a, b); });
  }
};

/// Over an extent of one warp's rows, which the launcher gives to one warp, by a column for each point.
template <class T>
struct WarpNormaliseKernel {
  NormaliseKernel<T> job;

  __device__ void operator()(Index lane, Index i, Index /*member*/) const {
    job.normalise(Warp{static_cast<int>(lane)}, job.points + i * job.d);
  }
};

class CudaDistance final : public PortableDistance<Launcher, true> {
 public:
  CudaDistance(Stream& stream, Device& device) : PortableDistance(Launcher(stream)), device_(device) {}

  void pairwise(const DistanceJob& job) override {
    if (product_distances(launcher_.stream(), device_, job)) return;
    with_real(job.out.type, [&](auto tag) { gpu::pairwise<typename decltype(tag)::type>(launcher_.stream(), job); });
  }

  void nearest(const NeighbourJob& job) override {
    if (!product_neighbours(launcher_.stream(), device_, job)) gpu::nearest(launcher_.stream(), device_, job);
  }

  bool is_direct(const Formula& metric, Index d) const override {
    return !allows_product(metric) || d < least_product_d;
  }

  /// A quarter of a millisecond's work at the least.
  Index ample_tile() const override { return Index{1} << 26; }

  bool fuses(const Formula& metric, ScalarType type, Index d) const override {
    return sweeps(metric, type, d) || (type == ScalarType::float32 && allows_product(metric));
  }

  bool reduce(const Formula& metric, const View& x, const View& y, const Pass& pass) override {
    if (pass.repertoire != (x.type == ScalarType::float32 ? Repertoire::floats : Repertoire::reals)) return false;
    if (product_reduction(launcher_.stream(), device_, metric, x, y, pass)) return true;
    if (!sweeps(metric, x.type, x.cols)) return false;
    sweep(launcher_.stream(), device_, metric, x, y, pass);
    return true;
  }

  /// The team depends on d alone, so that equal points stay equal whatever matrices they are in.
  void normalise(const View& points, Normalisation how, const double* root_weights) override {
    with_real(points.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const NormaliseKernel<T> job{static_cast<T*>(points.data), points.cols, how, root_weights};
      if (points.cols < warp_size) return launcher_.for_each({points.rows, 1}, job);
      launcher_.for_each({warp_size, points.rows}, WarpNormaliseKernel<T>{job});
    });
  }

 private:
  Device& device_;
};

}  // namespace

std::unique_ptr<DistanceBackend> make_distance(Stream& stream, Device& device) {
  return std::make_unique<CudaDistance>(stream, device);
}

}  // namespace eigenlift::detail::gpu
