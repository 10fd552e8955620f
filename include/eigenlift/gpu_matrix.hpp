// Matrices and arrays on the device that behave like Eigen's.
#pragma once

#include "eigenlift/detail/plain_object.hpp"

namespace eigenlift {

/// A matrix in the memory of a context's device, with the members of GpuBase. Rows and Cols are each a size or
/// Eigen::Dynamic. As in Eigen, Options says whether its coefficients lie by columns or by rows on the host. The
/// device's memory is column-major either way.
///
/// It is a value: a copy shares storage until either is written. It is also a dense Eigen expression, so assigning
/// it to a host matrix is one download, and any read-only operation without a device form runs on a host mirror.
template <class T, int Rows, int Cols, int Options>
class GpuMatrix : public Eigen::PlainObjectBase<GpuMatrix<T, Rows, Cols, Options>> {
 public:
  using Eigen::PlainObjectBase<GpuMatrix>::PlainObjectBase;

  /// Assigns whatever GpuBase does.
  template <class X>
  GpuMatrix& operator=(const X& source) {
    GpuMatrix::GpuBase::operator=(source);
    return *this;
  }
};

/// The same with the coefficient-wise operators of an Eigen::Array.
template <class T, int Rows, int Cols, int Options>
class GpuArray : public Eigen::PlainObjectBase<GpuArray<T, Rows, Cols, Options>> {
 public:
  using Eigen::PlainObjectBase<GpuArray>::PlainObjectBase;

  /// Assigns whatever GpuBase does.
  template <class X>
  GpuArray& operator=(const X& source) {
    GpuArray::GpuBase::operator=(source);
    return *this;
  }
};

/// A column on the device.
template <class T>
using GpuVector = GpuMatrix<T, Eigen::Dynamic, 1>;
/// A row on the device.
template <class T>
using GpuRowVector = GpuMatrix<T, 1, Eigen::Dynamic>;

}  // namespace eigenlift
