// Products, and the kernels that both back ends share.
#include "src/cpu/areas.hpp"
#include "src/cpu/kernels/kernels.hpp"
#include "src/cpu/launcher.hpp"
#include "src/cpu/linalg/backend.hpp"
#include "src/cpu/linalg/eigen.hpp"
#include "src/dense/jacobi_kernel.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// Adds the terms of a block of A that lies within one triangle.
template <class T>
void add_block(const TrianglesJob& job, Index row, Index col, Index height, Index width) {
  const View& part = row > col ? job.lower : job.upper;
  if (part.data != nullptr && width > 0)
    multiply(Number::of(T(1)), part.block(row, col, height, width), rows_of(job.x, col, width),
             rows_of(job.y, row, height));
}

/// The same for a square on the diagonal, which is halved until few of its terms are left for a plain loop.
template <class T>
void add_square(const TrianglesJob& job, Index first, Index size) {
  constexpr Index smallest = 16;
  if (size > smallest) {
    const Index half = round_up(size / 2, smallest / 2);
    add_square<T>(job, first, half);
    add_block<T>(job, first + half, first, size - half, half);
    add_block<T>(job, first, first + half, half, size - half);
    return add_square<T>(job, first + half, size - half);
  }
  const Strided<const T> x(job.x);
  T* const y = static_cast<T*>(job.y.data);
  const auto add = [&](const View& part, Index j, Index begin, Index end) {
    for (Index i = begin; i < end && part.data != nullptr; ++i)
      y[i] += conjugate_if(part.conjugated, Strided<const T>(part)(i, j)) * x(j, 0);
  };
  for (Index j = first; j < first + size; ++j) {
    add(job.upper, j, first, j);
    y[j] += diagonal_term<T>(job, j);
    add(job.lower, j, j + 1, first + size);
  }
}

}  // namespace

void CpuLinalg::multiply_triangles(const TrianglesJob& job) {
  const Index n = job.y.rows;
  const int threads = threads_for(0.25 * static_cast<double>(n) * static_cast<double>(n));
  const Index height = threads == 1 ? n : round_up(divide_up(n, 2 * threads), 16);  // The rows of a triangle differ.
  with_field(job.y.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    const Index tasks = divide_up(n, height);
    parallel_for(tasks, threads, [&](Index task, int /*worker*/) {
      const Index first = (job.upper.data == nullptr ? tasks - 1 - task : task) * height;  // The longest go first.
      const Index size = std::min(height, n - first);
      std::fill_n(static_cast<T*>(job.y.data) + first, size, T(0));
      add_block<T>(job, first, 0, size, first);
      add_square<T>(job, first, size);
      add_block<T>(job, first, first + size, size, n - first - size);
    });
  });
}

void CpuLinalg::gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) {
  for_each_member(c, a.cols, [&](Index k) {
    with_field(c.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if (beta.as<T>() == T(0)) {
        as_matrix<T>(c.member(k)).setZero();
      } else if (beta.as<T>() != T(1)) {
        as_matrix<T>(c.member(k)) *= beta.as<T>();
      }
    });
    multiply(alpha, a.member(k), b.member(k), c.member(k));
  });
}

void CpuLinalg::jacobi(const JacobiJob& job) { run_jacobi(Launcher(), job); }

ProbeBackend& CpuLinalg::probes() {
  static auto* const backend = new PortableProbes<Launcher>(Launcher(), 1);  // Outlives every global object.
  return *backend;
}

int CpuLinalg::vector_bytes() const { return kernels().vector_bytes; }

LinalgBackend& linalg() {
  static auto* const backend = new CpuLinalg();  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
