// What a back end does for linear algebra: BLAS and LAPACK on views.
#pragma once

#include <optional>

#include "eigenlift/core/view.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

class Device;

/// The first member of a batch whose factorization met a bad pivot, and that pivot, both counted from 0.
struct BadPivot {
  Index member;
  Index pivot;
};

/// Which of a back end's ways to find a spectrum. A call that reports failure may have destroyed its input.
enum class Driver { fast, careful };

/// Whether BLAS can read a view where it lies, given flags for transposition and for conjugate transposition.
inline bool is_column_major(const View& a) {
  return (a.row_stride == 1 || a.rows == 1) && (a.col_stride >= a.rows || a.cols == 1);
}
inline bool suits_blas(const View& a) {
  return is_column_major(a.transposed()) || (is_column_major(a) && !a.conjugated);
}

/// The rows of a sketch (see probes.hpp). One may happen to be nearly orthogonal to an error, but not all of these.
constexpr int probe_count = 4;

/// P A for each member, P B, and the X to be tested. Column j of B and X belongs to member j modulo their count.
struct SolutionSketch {
  View matrices;
  View sides;
  View solutions;
};

/// P, P A and Σ|a| for each column of one matrix A, and the LU factors to be tested.
struct FactorSketch {
  View rows;
  View matrix;
  View sizes;
  View packed;
  View swaps;
};

/// Noise of up to ε, or ε times each entry. It leaves a matrix no exact structure, and is no larger than a solver's own
/// error. A reflector for what remains of a column that repeats others is otherwise made from ever smaller numbers,
/// and once their squares underflow, cuSOLVER's is not unitary.
enum class Dither { absolute, relative };

/// The kernels with which results are tested and recovered. Their noise is real, and the same at every call.
class ProbeBackend {
 public:
  virtual ~ProbeBackend() = default;

  /// Uniform between ± `amplitude`.
  virtual void randomize(const View& to, double amplitude) = 0;
  virtual void dither(const View& matrix, Dither kind) = 0;

  /// Makes the upper triangle the adjoint of the lower.
  virtual void mirror(const View& matrix) = 0;

  /// Marks as wrong each column x for which P (A x − b) exceeds `tolerance` Σ |a_j| |x_j| in the scale of P, where the
  /// a_j are A's columns. Waits, and returns whether none is.
  virtual bool judge(Device& device, const SolutionSketch& sketch, double tolerance, const View& wrong) = 0;

  /// Whether P times the product of the factors, in their precision, is P A within `tolerance` times each column's
  /// size.
  virtual bool judge(Device& device, const FactorSketch& sketch, double tolerance) = 0;
};

/// y = A x, where the square A is given by its three parts, each in any layout. A part with no data is zero, and is not
/// read. A self-adjoint A has one triangle and the adjoint of that.
struct TrianglesJob {
  enum class OnDiagonal { stored, real_parts, ones, zeros };

  View lower;  ///< Only what is below the diagonal counts.
  View upper;
  View diagonal;  ///< A column.
  OnDiagonal on_diagonal;
  View x;  ///< A column that is not conjugated.
  View y;  ///< A contiguous column.
};

/// A(i, i) x(i).
template <class T>
EIGENLIFT_HOST_DEVICE T diagonal_term(const TrianglesJob& job, Index i) {
  const T x = Strided<const T>(job.x)(i, 0);
  if (job.on_diagonal == TrianglesJob::OnDiagonal::zeros) return T(0);
  if (job.on_diagonal == TrianglesJob::OnDiagonal::ones) return x;
  const T a = conjugate_if(job.diagonal.conjugated, Strided<const T>(job.diagonal)(i, 0));
  if constexpr (!std::is_arithmetic_v<T>) {
    if (job.on_diagonal == TrianglesJob::OnDiagonal::real_parts) return a.real() * x;
  }
  return a * x;
}

/// The spectra of a batch of finite matrices with no more columns than rows, which are overwritten. With no `left` they
/// are Hermitian, and given by their lower triangles. The views may have any strides.
struct JacobiJob {
  View matrices;
  View values;
  View left;
  View right;
};

/// Unless a function says otherwise, its matrices are finite and column-major, its vectors contiguous, and it works
/// in place. Packed factors and their vectors have LAPACK's form, so either back end can use what the other made.
class LinalgBackend {
 public:
  virtual ~LinalgBackend() = default;

  /// c = alpha a b + beta c for each member. a and b satisfy `suits_blas`, and are not broadcast. With beta = 0, c is
  /// not read.
  virtual void gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) = 0;

  /// Of any values.
  virtual void multiply_triangles(const TrianglesJob& job) = 0;

  /// Σ|x| over one real column of any values, if the back end has a quicker way than a reduction of an expression.
  virtual std::optional<double> asum(const View& /*x*/) { return std::nullopt; }

  /// Factorizes the lower triangle of each member, and may overwrite the other.
  virtual std::optional<BadPivot> cholesky(const View& a) = 0;

  /// b = a⁻¹ b for each member, where a is a triangle of a column-major matrix or of the adjoint of one.
  virtual void solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) = 0;

  /// `swaps` has an Index for each row of each member. For a batch, its format is the back end's own.
  virtual std::optional<BadPivot> lu(const View& a, const View& swaps) = 0;
  virtual void solve_lu(const View& a, const View& swaps, const View& b) = 0;

  /// Leaves R in the upper triangle of each member, and reflectors below it.
  virtual void qr(const View& a, const View& scales) = 0;
  /// Turns a matrix of as many reflectors as columns into the thin Q.
  virtual void form_q(const View& a, const View& scales) = 0;
  /// b = Q b or Qᴴ b for each member, with the square Q of those reflectors.
  virtual void apply_q(const View& a, const View& scales, bool adjoint, const View& b) = 0;
  /// The height up to which the sums inside `qr` lose only a few roundings, even if all their terms are equal.
  virtual Index qr_leaf_rows() const = 0;

  // The spectra take vectors as empty views where none are wanted. Each returns false if it did not converge, or if
  // the back end has no such driver. The caller tests the results.

  /// Leaves the chosen values at the start of `values`, which has room for all, and their vectors at the start of a.
  virtual bool eigh(Driver driver, const View& a, Index first, Index count, const View& values, bool vectors) = 0;
  virtual bool eig(Driver driver, const View& a, const View& values, const View& vectors) = 0;
  /// Of a matrix with no more columns than rows.
  virtual bool svd(Driver driver, const View& a, const View& values, const View& u, const View& v) = 0;

  /// One thread or a few lanes take each member, so they should be small.
  virtual void jacobi(const JacobiJob& job) = 0;

  virtual ProbeBackend& probes() = 0;

  // What the speed of a back end on the host depends on.

  virtual int vector_bytes() const { return 0; }
  /// On how many LAPACK finds the spectrum of a matrix of this size and shorter side, or 0 if it does not.
  virtual int lapack_threads(Index /*size*/, Index /*shorter*/) const { return 0; }
};

}  // namespace eigenlift::detail
