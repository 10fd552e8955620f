// Whether Eigen, the CPU back end or the GPU takes a request. The choice follows from sizes and from how the user's
// Eigen was compiled. Times are in nanoseconds, and err in Eigen's favor. doc/internals/offload.md has their source.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "eigenlift/core/offload.hpp"
#include "src/api/rates.hpp"
#include "src/dense/backend.hpp"
#include "src/eval/placement.hpp"
#include "src/graph/sides.hpp"
#include "src/runtime/free_memory.hpp"
#include "src/runtime/parallel.hpp"

namespace eigenlift::detail::offload {

std::atomic<std::size_t> least_work = 0;

namespace {

/// Another side must be this many times as fast as Eigen, since the estimates are rough.
constexpr double margin = 1.4;

std::atomic<Mode> chosen_mode = Mode::automatic;
std::atomic<bool> is_mode_chosen = false;  ///< Not until the environment has been read.

Mode current_mode() {
  if (is_mode_chosen) return chosen_mode;
  const char* const variable = std::getenv("EIGENLIFT_OFFLOAD");
  const std::string_view text = variable == nullptr ? "" : variable;
  const Mode mode = text == "off" ? Mode::off : text == "always" ? Mode::always : Mode::automatic;
  if (mode == Mode::automatic && !text.empty())
    std::fprintf(stderr, "eigenlift: EIGENLIFT_OFFLOAD is '%s', but must be off or always; it is ignored\n", variable);
  set_mode(mode);
  return mode;
}

/// A job's time on the host, in double. It has rows × cols × depth terms.
struct HostRate {
  double blocked;  ///< How many terms of a matrix product each is like.
  double plain;    ///< The further time for each term.
  double square;   ///< And for each of depth².
  double shared;   ///< The speed grows as this power of the threads.
};

struct Recipe {
  HostRate eigen;
  HostRate ours;
  double passes;       ///< The CPU back end's, over all that is sent either way.
  const Rates* rates;  ///< The device's, or null for those of a product.
};

Recipe recipe_of(const Request& request) {
  const auto either = [&](HostRate with_vectors, HostRate without) { return request.more ? with_vectors : without; };
  const HostRate our_svd = either({0, 0.45, 110, 0.3}, {0, 0.2, 50, 0.3});
  // clang-format off
  switch (request.job) {
    case Job::product:            return {{1,    0, 0, 0.8}, {1,   0, 0, 0.8}, 2,  nullptr};
    case Job::hermitian_product:  return {{1.2,  0, 0, 0},   {1,   0, 0, 0.8}, 5,  nullptr};
    case Job::triangular_product: return {{0.6,  0, 0, 0},   {1,   0, 0, 0.8}, 5,  nullptr};
    case Job::triangular_solve:   return {{0.9,  0, 0, 0},   {1,   0, 0, 0.8}, 4,  nullptr};
    case Job::cholesky:           return {{0.35, 0, 0, 0},   {0.4, 0, 0, 0.5}, 8,  &cholesky_rates};
    case Job::lu:                 return {{0.8,  0, 0, 0.1}, {0.8, 0, 0, 0.1}, 8,  &lu_rates};
    case Job::qr:                 return {{1.3,  0, 0, 0.2}, {1.5, 0, 0, 0.3}, 10, &qr_rates};
    case Job::eigh:
      return {either({0, 0.5, 35, 0}, {0, 0.12, 40, 0}), either({0, 0.22, 70, 0.3}, {0, 0.1, 35, 0.3}), 4, &hermitian_rates};
    case Job::eig:
      return {either({0, 5.5, 0, 0}, {0, 4.5, 0, 0}), either({0, 2, 350, 0}, {0, 1.5, 350, 0}), 4, &general_rates};
    case Job::svd:
      return {either({0, 0.45, 250, 0.1}, {0, 0.25, 200, 0}), our_svd, 20, &singular_rates};
    case Job::jacobi_svd:
      return {{0, 1, 9 * static_cast<double>(request.depth), 0}, our_svd, 20, &singular_rates};
  }
  // clang-format on
  __builtin_unreachable();
}

/// The three estimates for one request.
class Estimate {
 public:
  explicit Estimate(const Request& request) : request_(request) {
    const auto rows = static_cast<double>(request.rows);
    const auto cols = static_cast<double>(request.cols);
    const double others = request.job == Job::triangular_solve ? depth_ * depth_ + rows * cols
                          : recipe_.rates == nullptr ? (rows + cols) * depth_ + (request.more ? rows * cols : 0)
                                                     : rows * cols;
    bytes_ = (rows * cols + others) * static_cast<double>(size_of(request.type));
  }

  double in_eigen(Baseline baseline) const {
    const double time = on_host(recipe_.eigen, baseline.vector_bytes, omp_in_parallel() != 0 ? 1 : baseline.threads);
    return baseline.optimized ? time : 15 * time;
  }

  double on_cpu(Device& device) const {
    const int vector_bytes = device.linalg().vector_bytes();
    const double copies = overhead + on_all_threads(recipe_.passes * bytes_ * copy_time);
    const double alone = on_host(recipe_.ours, vector_bytes, 1);
    if (!is_spectrum(request_.job)) return copies + on_host(recipe_.ours, vector_bytes, threads_for(alone));
    const int threads = device.linalg().lapack_threads(request_.rows * request_.cols, request_.depth);
    // Without LAPACK, our spectra are Eigen's QR iteration and divide and conquer, in double.
    return copies + (threads > 0 ? on_host(recipe_.ours, vector_bytes, threads) : 5 * alone);
  }

  double on_gpu() const {
    const double transfers = std::max(bytes_ / bytes_per_nanosecond, on_all_threads(bytes_ * copy_time));
    if (recipe_.rates == nullptr) return 4 * overhead + transfers + size_ * depth_ * 0.00006 + 50 * depth_;
    return 4 * overhead + transfers + recipe_.rates->on_device(size_, depth_) + size_;
  }

  /// Whether the host has room for our copies, which Eigen would not make.
  bool fits() const { return bytes_ < (64 << 20) || 3 * bytes_ < static_cast<double>(free_host_memory()); }

 private:
  static constexpr double overhead = 25'000;
  static constexpr double copy_time = 0.1;  ///< For a byte, on one thread.

  double on_host(HostRate rate, int vector_bytes, int threads) const {
    const double term = rate.blocked * (vector_bytes >= 32 ? 0.04 : 0.14) + rate.plain;
    const double time = size_ * depth_ * term * (is_single(request_.type) ? 0.5 : 1) + depth_ * depth_ * rate.square;
    const bool waits = request_.job == Job::lu && threads > 4;  // It starts many teams on little work.
    return time / std::pow(threads, rate.shared) + (waits ? 25 * depth_ * depth_ : 0);
  }

  const Request& request_;
  const Recipe recipe_ = recipe_of(request_);
  const double size_ = static_cast<double>(request_.rows * request_.cols) * (is_complex_type(request_.type) ? 4 : 1);
  const double depth_ = static_cast<double>(request_.depth);
  double bytes_;  ///< That go to the device and back.
};

Device* fastest(const Request& request, Baseline baseline) {
  ContextState& context = current_context();
  const Estimate estimate(request);
  const double eigens = estimate.in_eigen(baseline);
  Device* best = nullptr;
  double least = eigens / margin;
  const auto consider = [&](Device& device) {
    const double time = device.address_space == Device::host ? estimate.on_cpu(device) : estimate.on_gpu();
    if (time >= least) return;
    best = &device;
    least = time;
  };
  if (context.automatic) consider(context.host_side());
  if (context.started_device() == nullptr && estimate.on_gpu() < least) {
    // CUDA is started once the work so far and at hand would have paid for that.
    const double saving = std::min((best != nullptr ? least : eigens) - estimate.on_gpu(), double{start_time});
    context.regret += static_cast<Index>(saving);
    if (context.regret >= start_time) context.device();
  }
  if (Device* const device = context.started_device()) consider(*device);
  return best != nullptr && estimate.fits() ? best : nullptr;
}

}  // namespace

void set_mode(Mode mode) noexcept {
  least_work = mode == Mode::off ? std::numeric_limits<std::size_t>::max() : mode == Mode::always ? 0 : 1 << 20;
  chosen_mode = mode;
  is_mode_chosen = true;
}

Device* choose(const Request& request, Baseline baseline) noexcept try {
  const Mode mode = current_mode();
  // An operation may be computing one of its host arguments.
  if (work_of(request) <= least_work || thread_scope().device != nullptr) return nullptr;
  return mode == Mode::always ? &current_context().device() : fastest(request, baseline);
} catch (const std::exception&) {
  return nullptr;
}

}  // namespace eigenlift::detail::offload
