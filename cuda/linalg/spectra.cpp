// Eigenvalues and singular values.
#include "cuda/linalg/backend.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

cusolverEigMode_t mode_for(bool vectors) { return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR; }

/// By polar decomposition, several times faster than the others. It perturbs a matrix that is nearly singular, and
/// fails on some that are singular.
bool polar_svd(Call& call, const View& a, const View& values, const View& u, const View& v) {
  const cudaDataType type = data_type(a);
  const cusolverEigMode_t mode = mode_for(!u.empty());
  constexpr int thin = 1;
  // It writes to U and V even when it is asked for values alone.
  const auto output = [&](const View& wanted, Index rows) {
    const Index bytes = rows * a.cols * size_of(a.type);
    return call.for_solver(wanted.empty() ? call.scratch<std::byte>(bytes) : wanted.data, bytes);
  };
  void* const left = output(u, a.rows);
  void* const right = output(v, a.cols);
  double perturbation = 0;
  const auto gesvdp = [&](auto... arguments) { return cusolverDnXgesvdp(arguments..., &perturbation); };
  return call.succeeds("gesvdp", cusolverDnXgesvdp_bufferSize, gesvdp, mode, thin, a.rows, a.cols, type, a.data,
                       leading(a), data_type(values), values.data, type, left, a.rows, type, right, a.cols, type) &&
         perturbation == 0;
}

/// By QR iteration, which gives Vᴴ.
bool iterative_svd(Call& call, const View& a, const View& values, const View& u, const View& v) {
  const cudaDataType type = data_type(a);
  const signed char job = u.empty() ? 'N' : 'S';
  if (!call.succeeds("gesvd", cusolverDnXgesvd_bufferSize, cusolverDnXgesvd, job, job, a.rows, a.cols, type, a.data,
                     leading(a), data_type(values), values.data, type, u.data, a.rows, type, v.data, a.cols, type))
    return false;
  const View spare = a.block(0, 0, v.rows, v.cols);
  copy(call.device(), v.adjoint().block(0, 0, v.rows, v.cols), spare);
  copy(call.device(), spare, v);
  return true;
}

}  // namespace

bool CudaLinalg::eigh(Driver driver, const View& a, Index first, Index count, const View& values, bool vectors) {
  if (driver != Driver::fast) return false;
  Call call(handles_);
  const cudaDataType type = data_type(a);
  const cusolverEigMode_t mode = mode_for(vectors);
  const cusolverEigRange_t range = count == a.rows ? CUSOLVER_EIG_RANGE_ALL : CUSOLVER_EIG_RANGE_I;
  Number unused_bound;
  std::int64_t found = 0;
  return call.succeeds("syevdx", cusolverDnXsyevdx_bufferSize, cusolverDnXsyevdx, mode, range, CUBLAS_FILL_MODE_LOWER,
                       a.rows, type, a.data, leading(a), &unused_bound, &unused_bound, first + 1, first + count, &found,
                       data_type(values), values.data, type) &&
         found == count;
}

#if CUSOLVER_VERSION >= 11701  // CUDA 12.6.2 brought Xgeev.

bool CudaLinalg::eig(Driver driver, const View& a, const View& values, const View& vectors) {
  if (driver != Driver::fast) return false;
  // Before CUDA 13.0 Update 1, calls on separate handles race with each other.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  Call call(handles_);
  const cudaDataType type = data_type(a);
  const cusolverEigMode_t none = mode_for(false);
  const cusolverEigMode_t mode = mode_for(!vectors.empty());
  const bool packs = a.type != vectors.type && !vectors.empty();
  const Array packed = allocate(call.device(), a.type, a.rows, packs ? a.cols : 0, "a CUDA library's workspace");
  void* const right =
      packs ? call.for_solver(packed.data, packed.bytes()) : call.for_solver(vectors.data, vectors.bytes());
  if (!call.succeeds("geev", cusolverDnXgeev_bufferSize, cusolverDnXgeev, none, mode, a.rows, type, a.data, leading(a),
                     data_type(values), values.data, type, nullptr, a.rows, type, right, a.rows, type))
    return false;
  if (packs) unpack_eigenvectors(call.stream(), values, packed, vectors);
  return true;
}

#else

bool CudaLinalg::eig(Driver /*driver*/, const View& /*a*/, const View& /*values*/, const View& /*vectors*/) {
  return false;
}

#endif

bool CudaLinalg::svd(Driver driver, const View& a, const View& values, const View& u, const View& v) {
  Call call(handles_);
  constexpr Index most_by_iteration = 100;  // Up to here it is the faster way to values alone.
  const bool polar = driver == Driver::fast && (!u.empty() || a.cols > most_by_iteration);
  return polar ? polar_svd(call, a, values, u, v) : iterative_svd(call, a, values, u, v);
}

}  // namespace eigenlift::detail::gpu
