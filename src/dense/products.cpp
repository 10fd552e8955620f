// Products in any layout, as calls of BLAS.
#include "src/dense/backend.hpp"
#include "src/dense/dense.hpp"

namespace eigenlift::detail::dense {
namespace {

Array compacted(Device& device, const View& a) {
  Array compact = allocate(device, a.type, a.rows, a.cols, "a compact copy of an argument", a.count);
  copy(device, a, compact);
  return compact;
}

}  // namespace

Array blas_factor(const Array& a) { return suits_blas(a) ? a : compacted(a.device(), a); }

void multiply(Number alpha, const Array& a, const Array& b, Number beta, const View& to) {
  Device& device = a.device();
  const Array left = blas_factor(a);
  const Array right = blas_factor(b);
  if (is_column_major(to)) return device.linalg().gemm(alpha, left, right, beta, to);
  if (is_column_major(to.transposed()) && !left.conjugated && !right.conjugated)
    return device.linalg().gemm(alpha, right.transposed(), left.transposed(), beta, to.transposed());
  const Array compact = compacted(device, to);
  device.linalg().gemm(alpha, left, right, beta, compact);
  copy(device, compact, to);
}

}  // namespace eigenlift::detail::dense
