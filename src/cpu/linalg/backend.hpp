// Linear algebra on the CPU. Its members are defined by topic, so that the files compile side by side.
#pragma once

#include "src/dense/backend.hpp"
#include "src/runtime/parallel.hpp"

namespace eigenlift::detail::cpu {

/// Calls `body(member)` for a batch: side by side if there are enough members, or else in turn, each with all threads.
template <class Body>
void for_each_member(const View& batch, Index depth, const Body& body) {
  const int threads = threads_for(0.2 * static_cast<double>(batch.size()) * static_cast<double>(depth + 32));
  parallel_for(batch.count, batch.count >= threads ? threads : 1, [&](Index member, int /*worker*/) { body(member); });
}

class CpuLinalg final : public LinalgBackend {
 public:
  // products.cpp
  void gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) override;
  void multiply_triangles(const TrianglesJob& job) override;
  void jacobi(const JacobiJob& job) override;
  ProbeBackend& probes() override;
  int vector_bytes() const override;

  // solvers.cpp
  std::optional<BadPivot> cholesky(const View& a) override;
  void solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) override;
  std::optional<BadPivot> lu(const View& a, const View& swaps) override;
  void solve_lu(const View& a, const View& swaps, const View& b) override;

  // qr.cpp
  void qr(const View& a, const View& scales) override;
  void form_q(const View& a, const View& scales) override;
  void apply_q(const View& a, const View& scales, bool adjoint, const View& b) override;
  Index qr_leaf_rows() const override { return 512; }  // Eigen keeps a few running sums.

  // eigenvalues.cpp
  bool eigh(Driver driver, const View& a, Index first, Index count, const View& values, bool vectors) override;
  bool eig(Driver driver, const View& a, const View& values, const View& vectors) override;
  int lapack_threads(Index size, Index shorter) const override;

  // svd.cpp
  bool svd(Driver driver, const View& a, const View& values, const View& u, const View& v) override;
};

}  // namespace eigenlift::detail::cpu
