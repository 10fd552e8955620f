// Products.
#include <algorithm>

#include "cuda/linalg/backend.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// y = alpha a x + beta y, for columns x and y. Returns false if gemv cannot conjugate what the views do.
bool multiply_vector(Call& call, Number alpha, const View& a, const View& x, Number beta, const View& y) {
  if (x.conjugated || !suits_blas(a)) return false;
  const Flagged matrix(a);
  const View stored = matrix.operation == CUBLAS_OP_N ? a : a.transposed();
  const auto increment = [](const View& vector) { return vector.rows == 1 ? 1 : vector.row_stride; };
  with_cuda_scalar(y.type, [&](auto s) {
    using T = typename decltype(s)::type;
    const T scale = alpha.as<T>();
    const T keep = beta.as<T>();
    const auto gemv = s.pick(cublasSgemv_64, cublasDgemv_64, cublasCgemv_64, cublasZgemv_64);
    check(gemv(call.blas(a.type), matrix.operation, stored.rows, stored.cols, &scale, s.data(a), matrix.leading,
               s.data(x), increment(x), &keep, s.data(y), increment(y)),
          "gemv");
  });
  return true;
}

}  // namespace

void CudaLinalg::gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) {
  Call call(handles_);
  if (c.count == 1 && c.cols == 1 && multiply_vector(call, alpha, a, b, beta, c)) return;
  if (c.count == 1 && c.rows == 1 && multiply_vector(call, alpha, b.transposed(), a.transposed(), beta, c.transposed()))
    return;
  if (multiply_thin(stream_, device_, alpha, a, b, beta, c)) return;
  const Flagged left(a);
  const Flagged right(b);
  cublasHandle_t handle = call.blas(a.type);
  // A workspace serves to split the inner sum, which a result of many tiles does not need. Given one, cuBLAS picks
  // smaller tiles for A Bᵀ in double, and takes a tenth longer. The next call's choice of stream restores it.
  constexpr Index ample_share = 4 * 128 * 128;
  if (c.type == ScalarType::float64 && c.rows * c.cols >= ample_share * call.stream().multiprocessors())
    check(cublasSetWorkspace(handle, nullptr, 0), "choice of workspace");
  with_cuda_scalar(c.type, [&](auto s) {
    using T = typename decltype(s)::type;
    const T scale = alpha.as<T>();
    const T keep = beta.as<T>();
    if (c.count == 1) {
      const auto gemm = s.pick(cublasSgemm_64, cublasDgemm_64, cublasCgemm_64, cublasZgemm_64);
      return check(gemm(handle, left.operation, right.operation, c.rows, c.cols, a.cols, &scale, s.data(a),
                        left.leading, s.data(b), right.leading, &keep, s.data(c), leading(c)),
                   "gemm");
    }
    const auto gemm = s.pick(cublasSgemmStridedBatched_64, cublasDgemmStridedBatched_64, cublasCgemmStridedBatched_64,
                             cublasZgemmStridedBatched_64);
    for (Index k = 0; k < c.count; k += batch_chunk) {
      check(gemm(handle, left.operation, right.operation, c.rows, c.cols, a.cols, &scale, s.data(a.member(k)),
                 left.leading, a.batch_stride, s.data(b.member(k)), right.leading, b.batch_stride, &keep,
                 s.data(c.member(k)), leading(c), c.batch_stride, std::min(batch_chunk, c.count - k)),
            "gemmStridedBatched");
    }
  });
}

std::unique_ptr<LinalgBackend> make_linalg(Stream& stream, Device& device) {
  return std::make_unique<CudaLinalg>(stream, device);
}

}  // namespace eigenlift::detail::gpu
