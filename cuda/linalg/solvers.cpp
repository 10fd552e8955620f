// Cholesky, LU and triangular solves.
#include <algorithm>

#include "cuda/linalg/backend.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// The batched routines are made for many small matrices. A few large ones are faster one at a time.
bool goes_together(const View& a) { return a.count > 1 && (a.rows <= 256 || a.count * 128 >= a.rows); }

enum class LuRoute { one_by_one, cublas_batch, own_batch };

/// cuBLAS's batched LU squares complex entries, and so takes a small pivot for zero. Our own kernel serves those, up
/// to the size at which a block a member is slower than the whole GPU for each in turn.
LuRoute lu_route(const View& a) {
  if (!goes_together(a)) return LuRoute::one_by_one;
  if (!is_complex_type(a.type)) return LuRoute::cublas_batch;
  return a.rows <= 256 ? LuRoute::own_batch : LuRoute::one_by_one;
}

template <class T>
T** members_of(Call& call, const View& batch) {
  void** addresses = call.scratch<void*>(batch.count);
  list_members(call.stream(), batch, addresses);
  return reinterpret_cast<T**>(addresses);
}

/// Calls `body(first, count)` for each chunk of a batch.
template <class Body>
void in_chunks(const View& batch, const Body& body) {
  for (Index first = 0; first < batch.count; first += batch_chunk)
    body(first, narrow(std::min(batch_chunk, batch.count - first)));
}

}  // namespace

std::optional<BadPivot> CudaLinalg::cholesky(const View& a) {
  Call call(handles_);
  int* info = call.info(a.count);
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  if (goes_together(a)) {
    with_cuda_scalar(a.type, [&](auto s) {
      auto** members = members_of<typename decltype(s)::type>(call, a);
      const auto potrf =
          s.pick(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched, cusolverDnZpotrfBatched);
      in_chunks(a, [&](Index first, int count) {
        check(potrf(call.solver(), lower, narrow(a.rows), members + first, narrow(leading(a)), info + first, count),
              "potrfBatched");
      });
    });
    return call.trouble("potrfBatched");
  }
  const cudaDataType type = data_type(a);
  call.reserve("potrf", cusolverDnXpotrf_bufferSize, lower, a.rows, type, a.data, leading(a), type);
  for (Index k = 0; k < a.count; ++k)
    check(call.run(cusolverDnXpotrf, info + k, lower, a.rows, type, a.member(k).data, leading(a), type), "potrf");
  return call.trouble("potrf");
}

void CudaLinalg::solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) {
  Call call(handles_);
  const Flagged matrix(a);
  const bool stored_lower = (triangle == Triangle::lower) == (matrix.operation == CUBLAS_OP_N);
  const cublasFillMode_t fill = stored_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  const cublasDiagType_t ones = diagonal == Diagonal::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  with_cuda_scalar(a.type, [&](auto s) {
    using T = typename decltype(s)::type;
    const T one = number(a.type, 1).as<T>();
    if (goes_together(a)) {
      T** matrices = members_of<T>(call, a);
      T** sides = members_of<T>(call, b);
      const auto trsm =
          s.pick(cublasStrsmBatched_64, cublasDtrsmBatched_64, cublasCtrsmBatched_64, cublasZtrsmBatched_64);
      return in_chunks(a, [&](Index first, int count) {
        check(trsm(call.blas(a.type), CUBLAS_SIDE_LEFT, fill, matrix.operation, ones, b.rows, b.cols, &one,
                   matrices + first, matrix.leading, sides + first, leading(b), count),
              "trsmBatched");
      });
    }
    const auto trsv = s.pick(cublasStrsv_64, cublasDtrsv_64, cublasCtrsv_64, cublasZtrsv_64);
    const auto trsm = s.pick(cublasStrsm_64, cublasDtrsm_64, cublasCtrsm_64, cublasZtrsm_64);
    for (Index k = 0; k < a.count; ++k) {
      check(b.cols == 1 ? trsv(call.blas(a.type), fill, matrix.operation, ones, b.rows, s.data(a.member(k)),
                               matrix.leading, s.data(b.member(k)), 1)
                        : trsm(call.blas(a.type), CUBLAS_SIDE_LEFT, fill, matrix.operation, ones, b.rows, b.cols, &one,
                               s.data(a.member(k)), matrix.leading, s.data(b.member(k)), leading(b)),
            "triangular solve");
    }
  });
}

std::optional<BadPivot> CudaLinalg::lu(const View& a, const View& swaps) {
  Call call(handles_);
  int* info = call.info(a.count);
  if (lu_route(a) == LuRoute::own_batch) {
    complex_batch_lu(call.stream(), a, swaps, info);
    return call.trouble("LU");
  }
  if (lu_route(a) == LuRoute::cublas_batch) {
    with_real(a.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      T** members = members_of<T>(call, a);
      const auto getrf = std::get<sizeof(T) == 8>(std::make_tuple(cublasSgetrfBatched, cublasDgetrfBatched));
      in_chunks(a, [&](Index first, int count) {
        check(getrf(call.blas(a.type), narrow(a.rows), members + first, narrow(leading(a)),
                    static_cast<int*>(swaps.member(first).data), info + first, count),
              "getrfBatched");
      });
    });
    return call.trouble("getrfBatched");
  }
  const cudaDataType type = data_type(a);
  call.reserve("getrf", cusolverDnXgetrf_bufferSize, a.rows, a.cols, type, a.data, leading(a), type);
  for (Index k = 0; k < a.count; ++k) {
    auto* const rows = static_cast<std::int64_t*>(swaps.member(k).data);
    check(call.run(cusolverDnXgetrf, info + k, a.rows, a.cols, type, a.member(k).data, leading(a), rows, type),
          "getrf");
  }
  return call.trouble("getrf");
}

void CudaLinalg::solve_lu(const View& a, const View& swaps, const View& b) {
  Call call(handles_);
  if (lu_route(a) == LuRoute::own_batch) return complex_batch_solve(call.stream(), a, swaps, b);
  if (lu_route(a) == LuRoute::cublas_batch) {
    return with_real(a.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      T** matrices = members_of<T>(call, a);
      T** sides = members_of<T>(call, b);
      const auto getrs = std::get<sizeof(T) == 8>(std::make_tuple(cublasSgetrsBatched, cublasDgetrsBatched));
      in_chunks(a, [&](Index first, int count) {
        int rejected = 0;  // It is on the host, and only repeats what the status says.
        check(
            getrs(call.blas(a.type), CUBLAS_OP_N, narrow(a.rows), narrow(b.cols), matrices + first, narrow(leading(a)),
                  static_cast<int*>(swaps.member(first).data), sides + first, narrow(leading(b)), &rejected, count),
            "getrsBatched");
      });
    });
  }
  int* info = call.info(a.count);
  for (Index k = 0; k < a.count; ++k) {
    check(cusolverDnXgetrs(call.solver(), call.parameters(), CUBLAS_OP_N, a.rows, b.cols, data_type(a),
                           a.member(k).data, leading(a), static_cast<std::int64_t*>(swaps.member(k).data), data_type(b),
                           b.member(k).data, leading(b), info + k),
          "getrs");
  }
}

}  // namespace eigenlift::detail::gpu
