// Sharing memory with the user's own Thrust or CUDA code, with no copy.
#pragma once

#include <thrust/device_ptr.h>
#include <thrust/device_vector.h>

#include <optional>
#include <type_traits>

#include "eigenlift/core/interop.hpp"
#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift {
namespace detail {

/// Where Thrust's "device" memory is: on the host if Thrust was configured for OpenMP, TBB or plain C++.
constexpr Backend thrust_backend = THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA ? Backend::cuda : Backend::cpu;

template <class T>
auto borrowed_view(T* data, Index rows, Index cols, Index row_stride, Index col_stride,
                   std::optional<Index> available) {
  using Scalar = std::remove_const_t<T>;
  const View memory{const_cast<Scalar*>(data), scalar_type<Scalar>, rows, cols, row_stride, col_stride};
  follow_default_streams();
  return Handle < Scalar, Dynamic, Dynamic, Eigen::MatrixXpr,
         std::is_const_v<T> ? Writable::no : Writable::by_assignment > (borrow(memory, available));
}

template <class Vector>
auto borrowed_view(Vector& vector, Index rows, Index cols, Eigen::StorageOptions order) {
  const bool by_rows = order == Eigen::RowMajor;
  return borrowed_view(thrust::raw_pointer_cast(vector.data()), rows, cols, by_rows ? cols : 1, by_rows ? 1 : rows,
                       static_cast<Index>(vector.size()));
}

/// The coefficients of a matrix, for the user's own code.
template <class T>
thrust::device_ptr<T> exposed(const Place& matrix) {
  follow_default_streams();
  return thrust::device_ptr<T>(static_cast<T*>(expose(matrix, thrust_backend, !std::is_const_v<T>)));
}

}  // namespace detail

/// The user's device memory as a matrix, writable unless T is const. Strides count coefficients. The memory must
/// outlive the view. Throws ShapeError for a negative size, and ArgumentError for a null or misaligned pointer.
template <class T>
auto view(T* data, Eigen::Index rows, Eigen::Index cols, Eigen::Index row_stride, Eigen::Index col_stride) {
  return detail::borrowed_view(data, rows, cols, row_stride, col_stride, std::nullopt);
}
/// The same from a Thrust pointer.
template <class T>
auto view(thrust::device_ptr<T> data, Eigen::Index rows, Eigen::Index cols, Eigen::Index row_stride,
          Eigen::Index col_stride) {
  return eigenlift::view(data.get(), rows, cols, row_stride, col_stride);
}

/// The first rows × cols elements of a vector as a matrix. Throws ShapeError if it has fewer.
template <class T, class Allocator>
auto view(thrust::device_vector<T, Allocator>& vector, Eigen::Index rows, Eigen::Index cols,
          Eigen::StorageOptions order = Eigen::ColMajor) {
  return detail::borrowed_view(vector, rows, cols, order);
}
/// The same, read-only.
template <class T, class Allocator>
auto view(const thrust::device_vector<T, Allocator>& vector, Eigen::Index rows, Eigen::Index cols,
          Eigen::StorageOptions order = Eigen::ColMajor) {
  return detail::borrowed_view(vector, rows, cols, order);
}
/// A view of a temporary would dangle.
template <class T, class Allocator>
void view(const thrust::device_vector<T, Allocator>&&, Eigen::Index, Eigen::Index,
          Eigen::StorageOptions = Eigen::ColMajor) = delete;

/// The coefficients in column-major order, once the work on them has finished. Like iterators, the pointers are for
/// use at once: take new ones after eigenlift has used the matrix again. Throws DeviceError if there is no GPU.
template <class T, int Rows, int Cols>
thrust::device_ptr<T> begin(GpuMatrix<T, Rows, Cols>& matrix) {
  return detail::exposed<T>(place_of(matrix));
}
/// The same, read-only.
template <class T, int Rows, int Cols>
thrust::device_ptr<const T> begin(const GpuMatrix<T, Rows, Cols>& matrix) {
  return detail::exposed<const T>(place_of(matrix));
}
/// One past the last coefficient.
template <class T, int Rows, int Cols>
thrust::device_ptr<T> end(GpuMatrix<T, Rows, Cols>& matrix) {
  return eigenlift::begin(matrix) + matrix.size();
}
/// The same, read-only.
template <class T, int Rows, int Cols>
thrust::device_ptr<const T> end(const GpuMatrix<T, Rows, Cols>& matrix) {
  return eigenlift::begin(matrix) + matrix.size();
}

}  // namespace eigenlift
