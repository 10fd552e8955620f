// A context's cuBLAS and cuSOLVER handles, and the conventions of those libraries.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <mutex>
#include <tuple>
#include <vector>

#include "cuda/runtime/stream.hpp"
#include "src/dense/backend.hpp"
#include "src/ops/arrays.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::gpu {

void check(cublasStatus_t status, const char* routine);
void check(cusolverStatus_t status, const char* routine);

/// The handles are made at first use, since each takes tens of milliseconds.
class Handles {
 public:
  Handles(Stream& stream, Device& device) : stream_(stream), device_(device) {}

  Device& device() const { return device_; }

 private:
  friend class Call;
  Stream& stream_;
  Device& device_;
  std::mutex mutex_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  Owned<cusolverDnHandle_t, cusolverDnDestroy> solver_;
  Owned<cusolverDnParams_t, cusolverDnDestroyParams> parameters_;
  Owned<void*, cudaFreeHost> host_workspace_;  ///< Pinned, since the hybrid routines copy through it.
  std::size_t host_workspace_bytes_ = 0;
};

/// The use of the handles by one thread, and the temporary memory of that use, which comes from the pool.
class Call {
 public:
  explicit Call(Handles& handles) : handles_(handles), lock_(handles.mutex_), scope_(handles.stream_.device()) {}

  /// For routines on this type, which then keep its full precision.
  cublasHandle_t blas(ScalarType type);
  cusolverDnHandle_t solver();
  cusolverDnParams_t parameters();
  Stream& stream() const { return handles_.stream_; }
  Device& device() const { return handles_.device_; }

  template <class T>
  T* scratch(Index count) {
    return static_cast<T*>(scratch_bytes(static_cast<std::size_t>(count) * sizeof(T)));
  }

  /// Takes the workspace that a 64-bit routine of cuSOLVER asks for, through its `_bufferSize` function.
  template <class Query, class... Arguments>
  void reserve(const char* routine, Query query, Arguments... arguments) {
    check(query(solver(), parameters(), arguments..., &device_bytes_, &host_bytes_), routine);
    allocate_workspace();
  }
  /// Calls such a routine with that workspace.
  template <class Routine, class... Arguments>
  cusolverStatus_t run(Routine routine, int* info, Arguments... arguments) {
    return routine(solver(), parameters(), arguments..., device_workspace_, device_bytes_,
                   handles_.host_workspace_.get(), host_bytes_, info);
  }
  /// Both, for one whose query takes the same arguments. Waits, and returns whether it reports no trouble.
  template <class Query, class Routine, class... Arguments>
  bool succeeds(const char* name, Query query, Routine routine, Arguments... arguments) {
    reserve(name, query, arguments...);
    const cusolverStatus_t status = run(routine, info(), arguments...);
    if (status == CUSOLVER_STATUS_EXECUTION_FAILED || status == CUSOLVER_STATUS_INTERNAL_ERROR) return false;
    check(status, name);
    return !trouble(name);
  }

  /// Returns memory that cuSOLVER is to write, and may also read where it has not. For initcheck that is filled with
  /// NaNs first, which spoil any result that depends on them.
  void* for_solver(void* memory, Index bytes);

  /// The workspace of a routine that counts it in an `int`. Throws ShapeError if the count has overflowed.
  template <class T>
  T* legacy_workspace(int size, const char* routine) {
    if (size < 0) throw ShapeError(message("the matrix is too large for cuSOLVER's ", routine));
    return static_cast<T*>(for_solver(scratch<T>(size), size * Index{sizeof(T)}));
  }

  /// Zeroed device memory for the `info` of this many matrices.
  int* info(Index count = 1);

  /// Waits for those values, and gives the first that reports trouble, less one. Throws if one rejects an argument.
  std::optional<BadPivot> trouble(const char* routine);

 private:
  void* scratch_bytes(std::size_t bytes);
  void allocate_workspace();

  Handles& handles_;
  std::lock_guard<std::mutex> lock_;
  DeviceScope scope_;
  std::vector<Array> temporaries_;
  void* device_workspace_ = nullptr;
  std::size_t device_bytes_ = 0;
  std::size_t host_bytes_ = 0;
  int* info_ = nullptr;
  Index info_count_ = 0;
};

/// CUDA's names for a scalar type.
template <class T, int Slot, cudaDataType Type>
struct CudaScalar {
  using type = T;
  static constexpr cudaDataType data_type = Type;

  /// The routine for this type, of those for float, double and their complex forms.
  template <class... Routines>
  static auto pick(Routines... routines) {
    return std::get<Slot>(std::tuple(routines...));
  }
  static T* data(const View& view) { return static_cast<T*>(view.data); }
};

template <class F>
decltype(auto) with_cuda_scalar(ScalarType type, F&& f) {
  using Scalars = std::tuple<CudaScalar<float, 0, CUDA_R_32F>, CudaScalar<double, 1, CUDA_R_64F>,
                             CudaScalar<cuComplex, 2, CUDA_C_32F>, CudaScalar<cuDoubleComplex, 3, CUDA_C_64F>>;
  return with_field(type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    return f(std::tuple_element_t<2 * is_complex<T> + !is_single(scalar_type<T>), Scalars>());
  });
}

inline cudaDataType data_type(const View& view) {
  return with_cuda_scalar(view.type, [](auto scalar) { return scalar.data_type; });
}

/// The leading dimension of a column-major view, which BLAS checks even if there is only one column.
inline Index leading(const View& a) { return a.cols == 1 ? a.rows : a.col_stride; }

/// A view that suits BLAS, as a column-major matrix and a flag.
struct Flagged {
  cublasOperation_t operation;
  Index leading;

  explicit Flagged(const View& a)
      : operation(a.conjugated         ? CUBLAS_OP_C
                  : is_column_major(a) ? CUBLAS_OP_N
                                       : CUBLAS_OP_T),
        leading(gpu::leading(operation == CUBLAS_OP_N ? a : a.transposed())) {}
};

/// A size for a routine with 32-bit arguments. Throws ShapeError if it does not fit.
int narrow(Index size);

/// Batches go in chunks of at most this many, since some routines put the member in a grid's y or z.
constexpr Index batch_chunk = 65535;

}  // namespace eigenlift::detail::gpu
