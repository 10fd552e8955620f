// The `householderQ()` of QR factors on the device.
#pragma once

#include <utility>

#include "eigenlift/gpu_matrix.hpp"

namespace eigenlift::detail {

template <class T>
class Reflectors;
template <class T>
inline constexpr bool is_reflectors<Reflectors<T>> = true;

}  // namespace eigenlift::detail

namespace Eigen::internal {

template <class T>
struct traits<eigenlift::detail::Reflectors<T>> : traits<Matrix<T, Dynamic, Dynamic>> {
  enum { Flags = 0 };
};

/// A shape of its own makes Eigen assign it through `evalTo`.
template <class T>
struct evaluator_traits<eigenlift::detail::Reflectors<T>> {
  using Kind = IndexBased;
  struct Shape {};
};

}  // namespace Eigen::internal

namespace eigenlift::detail {

/// A square Q that is never stored unless it is assigned, like Eigen's HouseholderSequence.
template <class T>
class Reflectors : public Eigen::EigenBase<Reflectors<T>> {
 public:
  using Scalar = T;
  static constexpr int RowsAtCompileTime = Dynamic, ColsAtCompileTime = Dynamic, SizeAtCompileTime = Dynamic;
  static constexpr bool IsVectorAtCompileTime = false;

  explicit Reflectors(Factors factors) : factors_(std::move(factors)), length_(most()) {}

  Index rows() const { return factors_.packed.rows(); }
  Index cols() const { return rows(); }
  Index length() const { return length_; }
  Reflectors& setLength(Index length) {
    if (length < 0 || length > most()) throw_misuse("setLength", "there are not that many reflectors");
    length_ = length;
    return *this;
  }

  Reflectors adjoint() const { return flipped(true, false); }
  Reflectors inverse() const { return adjoint(); }
  Reflectors transpose() const { return flipped(true, true); }
  Reflectors conjugate() const { return flipped(false, true); }

  template <class B>
  friend Solution<T, B> operator*(const Reflectors& q, const Eigen::MatrixBase<B>& b) {
    const auto conjugated = [&](const Operand& x) { return transposed(transposed(x), q.conjugated_); };
    const Value product = qr_multiply(q.factors_, q.length_, conjugated(to_operand(b)), q.adjoint_);
    return Solution<T, B>(store(conjugated(operand_of(product))));
  }
  template <class B>
  friend auto operator*(const Eigen::MatrixBase<B>& b, const Reflectors& q) {
    return (q.transpose() * b.transpose()).transpose().eval();
  }

  GpuMatrix<T> dense() const { return *this * GpuMatrix<T>::Identity(rows(), cols()); }

  // What Eigen calls, for a host destination.

  template <class Destination>
  void evalTo(Destination& destination) const {
    destination = dense();
  }
  template <class Destination>
  void applyThisOnTheLeft(Destination& destination) const {
    destination = *this * destination;
  }
  template <class Destination>
  void applyThisOnTheRight(Destination& destination) const {
    destination = destination * *this;
  }

 private:
  Index most() const { return std::min(factors_.packed.rows(), factors_.packed.cols()); }
  Reflectors flipped(bool adjoint, bool conjugated) const {
    Reflectors other = *this;
    other.adjoint_ = adjoint_ != adjoint;
    other.conjugated_ = conjugated_ != conjugated;
    return other;
  }

  Factors factors_;
  Index length_;
  bool adjoint_ = false;
  bool conjugated_ = false;
};

}  // namespace eigenlift::detail
