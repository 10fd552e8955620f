// Linear algebra on cuBLAS and cuSOLVER. Its members are defined by topic.
#pragma once

#include "cuda/linalg/handles.hpp"

namespace eigenlift::detail::gpu {

std::unique_ptr<LinalgBackend> make_linalg(Stream& stream, Device& device);
std::unique_ptr<ProbeBackend> make_probes(Stream& stream);

class CudaLinalg final : public LinalgBackend {
 public:
  CudaLinalg(Stream& stream, Device& device)
      : stream_(stream), device_(device), handles_(stream, device), probes_(make_probes(stream)) {}

  ProbeBackend& probes() override { return *probes_; }

  // products.cpp
  void gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) override;

  // triangles.cu
  void multiply_triangles(const TrianglesJob& job) override;

  // asum.cu
  std::optional<double> asum(const View& x) override;

  // solvers.cpp
  std::optional<BadPivot> cholesky(const View& a) override;
  void solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) override;
  std::optional<BadPivot> lu(const View& a, const View& swaps) override;
  void solve_lu(const View& a, const View& swaps, const View& b) override;

  // qr.cpp
  void qr(const View& a, const View& scales) override;
  void form_q(const View& a, const View& scales) override;
  void apply_q(const View& a, const View& scales, bool adjoint, const View& b) override;
  Index qr_leaf_rows() const override { return Index{1} << 16; }  // Hundreds of threads share each sum.

  // spectra.cpp
  bool eigh(Driver driver, const View& a, Index first, Index count, const View& values, bool vectors) override;
  bool eig(Driver driver, const View& a, const View& values, const View& vectors) override;
  bool svd(Driver driver, const View& a, const View& values, const View& u, const View& v) override;

  // jacobi.cu
  void jacobi(const JacobiJob& job) override;

 private:
  /// `apply_q` for one matrix that is too tall for cuSOLVER.
  void reflect_in_turn(const View& a, const View& scales, bool adjoint, const View& b);

  Stream& stream_;
  Device& device_;
  Handles handles_;
  std::unique_ptr<ProbeBackend> probes_;
};

// complex_batch.cu

/// `lu` and `solve_lu` for a batch of small complex matrices. `info` is as in LAPACK, and starts at zero.
void complex_batch_lu(Stream& stream, const View& a, const View& swaps, int* info);
void complex_batch_solve(Stream& stream, const View& a, const View& swaps, const View& b);

// thin_product.cu

/// `gemm` for small real results: one with a long inner size, or many with a short one. Returns false for any other.
bool multiply_thin(Stream& stream, Device& device, Number alpha, const View& a, const View& b, Number beta,
                   const View& c);

// kernels.cu

/// Writes the address of each member, for the batched routines.
void list_members(Stream& stream, const View& batch, void** addresses);

/// Where Im value(j) > 0, packed columns j and j + 1 are the real and imaginary parts of a conjugate pair of vectors.
void unpack_eigenvectors(Stream& stream, const View& values, const View& packed, const View& vectors);

}  // namespace eigenlift::detail::gpu
