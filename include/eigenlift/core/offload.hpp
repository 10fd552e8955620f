// The compiled half of offload: large work on Eigen's own matrices, from host memory to host memory.
#pragma once

#include <atomic>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {
class Device;
}

namespace eigenlift::detail::offload {

enum class Job {
  product,             ///< Of two general matrices, the one job that Eigen shares among threads.
  hermitian_product,   ///< One factor is self-adjoint.
  triangular_product,  ///< One factor is a triangle, or only a triangle of the result is wanted.
  triangular_solve,
  cholesky,
  lu,
  qr,
  eigh,
  eig,
  svd,
  jacobi_svd
};

struct Request {
  Job job;
  ScalarType type;
  Index rows;  ///< Of the result of a product or a solve, or of the matrix to be decomposed.
  Index cols;
  Index depth;  ///< A product's inner size, a triangle's size, or the shorter side.
  bool more;    ///< A product is added to its destination, or a spectrum comes with vectors.
};

/// What the speed of the user's Eigen depends on.
struct Baseline {
  int vector_bytes;
  int threads;
  bool optimized;
};

/// A request must have more work than this to be worth a call of `choose`. It is 0 until the first call.
extern std::atomic<std::size_t> least_work;

constexpr bool is_spectrum(Job job) {
  return job == Job::eigh || job == Job::eig || job == Job::svd || job == Job::jacobi_svd;
}

/// In about the time of one multiplication and addition.
constexpr std::size_t work_of(const Request& request) {
  return static_cast<std::size_t>(request.rows * request.cols) * static_cast<std::size_t>(request.depth) *
         (is_spectrum(request.job) ? 32 : 1);
}

/// The side of the current context that would be clearly faster than Eigen, or null. It may start CUDA.
Device* choose(const Request& request, Baseline baseline) noexcept;

/// Replaces what EIGENLIFT_OFFLOAD says, for tests.
enum class Mode { off, automatic, always };
void set_mode(Mode mode) noexcept;

enum class Structure { general, triangular, unit_triangular, strictly_triangular, hermitian };

/// A matrix of which only one triangle counts, unless it is general.
struct Structured {
  View view;
  Structure structure = Structure::general;
  Triangle triangle = Triangle::lower;
};

// Each of these returns false if it fails for any reason, which includes all that Eigen would report in `info()` or by
// a result that is not finite. Its inputs are then unchanged, even where they are also its results.

/// c = alpha a b, or c += alpha a b. At most one of the three is not general, and c is so only if it is added to.
bool multiply(Device& device, Number alpha, const Structured& a, const Structured& b, bool adds,
              const Structured& c) noexcept;

/// b = a⁻¹ b.
bool solve(Device& device, const Structured& a, const View& b) noexcept;

/// `packed` gets L in its lower triangle, and a's entries above that. `norm` is the 1-norm of the Hermitian matrix.
bool cholesky(Device& device, const View& a, const View& packed, double& norm) noexcept;

/// `swaps` gets the row that each step exchanged with its own, as int or Index.
bool lu(Device& device, const View& a, const View& packed, const View& swaps, double& norm) noexcept;

bool qr(Device& device, const View& a, const View& packed, const View& coefficients) noexcept;

// Vectors that are not wanted are empty views.

bool eigh(Device& device, const View& a, const View& values, const View& vectors) noexcept;

/// Of a real matrix. A conjugate pair of values has the real and imaginary parts of its first vector in its columns.
bool eig(Device& device, const View& a, const View& values, const View& vectors) noexcept;

/// The widths of u and v say whether they are thin or full. With `relative`, it fails on a graded matrix, whose small
/// singular values Jacobi's method would find more accurately.
bool svd(Device& device, const View& a, bool relative, const View& values, const View& u, const View& v) noexcept;

}  // namespace eigenlift::detail::offload
