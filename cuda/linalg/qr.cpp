// Householder QR. The `info` of these routines only repeats their status, so nothing waits for it.
#include "cuda/linalg/backend.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// cuSOLVER's routines for Q count their workspace, of hundreds of columns, in an `int`. They refuse 2²³ rows.
constexpr Index most_rows_for_q = Index{1} << 22;

}  // namespace

void CudaLinalg::qr(const View& a, const View& scales) {
  Call call(handles_);
  const cudaDataType type = data_type(a);
  const auto with_member = [&](Index k, auto f) {
    f(a.rows, a.cols, type, a.member(k).data, leading(a), type, scales.member(k).data, type);
  };
  with_member(0, [&](auto... arguments) { call.reserve("geqrf", cusolverDnXgeqrf_bufferSize, arguments...); });
  int* const info = call.info();
  for (Index k = 0; k < a.count; ++k)
    with_member(k, [&](auto... arguments) { check(call.run(cusolverDnXgeqrf, info, arguments...), "geqrf"); });
}

void CudaLinalg::reflect_in_turn(const View& a, const View& scales, bool adjoint, const View& b) {
  Device& device = handles_.device();
  const auto taus = peek_widened(device, scales);
  const Array column = allocate(device, a.type, a.rows, 1, "QR's workspace");
  const Array row = allocate(device, a.type, 1, b.cols, "QR's workspace");
  const Number one = number(a.type, 1);
  for (Index step = 0; step < a.cols; ++step) {
    const Index j = adjoint ? step : a.cols - 1 - step;
    const View v = column.block(0, 0, a.rows - j, 1);
    const View rest = b.block(j, 0, v.rows, b.cols);
    copy(device, a.block(j, j, v.rows, 1), v);
    fill(device, v.block(0, 0, 1, 1), one);
    const std::complex<double> factor = -conjugate_if(adjoint, taus[static_cast<std::size_t>(j)]);
    gemm(one, v.adjoint(), rest, {}, row);
    gemm(number(a.type, factor), v, row, one, rest);
  }
}

void CudaLinalg::form_q(const View& a, const View& scales) {
  if (a.rows > most_rows_for_q) {
    Device& device = handles_.device();
    const Array reflectors = allocate(device, a.type, a.rows, a.cols, "QR's workspace");
    copy(device, a, reflectors);
    fill(device, a, {});
    fill(device, a.diagonal(), number(a.type, 1));
    return reflect_in_turn(reflectors, scales, false, a);
  }
  Call call(handles_);
  const int m = narrow(a.rows);
  const int k = narrow(a.cols);
  const int lda = narrow(leading(a));
  with_cuda_scalar(a.type, [&](auto s) {
    const auto size_for = s.pick(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                                 cusolverDnZungqr_bufferSize);
    const auto orgqr = s.pick(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
    int size = 0;
    check(size_for(call.solver(), m, k, k, s.data(a), lda, s.data(scales), &size), "orgqr");
    auto* work = call.legacy_workspace<typename decltype(s)::type>(size, "orgqr");
    check(orgqr(call.solver(), m, k, k, s.data(a), lda, s.data(scales), work, size, call.info()), "orgqr");
  });
}

void CudaLinalg::apply_q(const View& a, const View& scales, bool adjoint, const View& b) {
  if (a.rows > most_rows_for_q) {
    for (Index k = 0; k < a.count; ++k) reflect_in_turn(a.member(k), scales.member(k), adjoint, b.member(k));
    return;
  }
  Call call(handles_);
  const int m = narrow(b.rows);
  const int n = narrow(b.cols);
  const int k = narrow(a.cols);
  const int lda = narrow(leading(a));
  const int ldb = narrow(leading(b));
  with_cuda_scalar(a.type, [&](auto s) {
    const auto size_for = s.pick(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize, cusolverDnCunmqr_bufferSize,
                                 cusolverDnZunmqr_bufferSize);
    const auto ormqr = s.pick(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr);
    const cublasOperation_t operation =
        adjoint ? s.pick(CUBLAS_OP_T, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_C) : CUBLAS_OP_N;
    int size = 0;
    check(size_for(call.solver(), CUBLAS_SIDE_LEFT, operation, m, n, k, s.data(a), lda, s.data(scales), s.data(b), ldb,
                   &size),
          "ormqr");
    auto* work = call.legacy_workspace<typename decltype(s)::type>(size, "ormqr");
    int* const info = call.info();
    for (Index member = 0; member < a.count; ++member) {
      check(ormqr(call.solver(), CUBLAS_SIDE_LEFT, operation, m, n, k, s.data(a.member(member)), lda,
                  s.data(scales.member(member)), s.data(b.member(member)), ldb, work, size, info),
            "ormqr");
    }
  });
}

}  // namespace eigenlift::detail::gpu
