// Triangular, self-adjoint and diagonal views of device matrices. Each is Eigen's own view of a Leaf, so it goes
// wherever that does, and hides the members that have a device form. Their products are in operators.hpp.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/pairing.hpp"

namespace eigenlift {

template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic, int Options = detail::default_options>
class GpuMatrix;
template <class T>
class LLT;

namespace detail {

// The dense form of such a view, whether it is of a device or a host matrix.

template <class X, unsigned Mode, std::enable_if_t<is_dense<X>, int> = 0>
Value dense_form(const Eigen::TriangularView<X, Mode>& x) {
  return triangular_matrix(to_operand(x.nestedExpression()), triangle_in(Mode), filling_in(Mode));
}
template <class X, unsigned UpLo>
Value dense_form(const Eigen::SelfAdjointView<X, UpLo>& x) {
  return triangular_matrix(to_operand(x.nestedExpression()), triangle_in(UpLo), Filling::adjoint);
}
template <class X, std::enable_if_t<is_dense<typename X::DiagonalVectorType>, int> = 0>
Value dense_form(const Eigen::DiagonalBase<X>& x) {
  return diagonal_matrix(to_operand(x.diagonal()));
}

template <class X, class = void>
inline constexpr bool is_structured = false;
template <class X>
inline constexpr bool is_structured<X, std::void_t<decltype(dense_form(std::declval<const X&>()))>> = true;

template <class X>
std::true_type derives_from_diagonal(const Eigen::DiagonalBase<X>*);
std::false_type derives_from_diagonal(const void*);
template <class X>
inline constexpr bool is_diagonal = decltype(derives_from_diagonal(std::declval<const X*>()))::value;

/// Marks our own views, as OnDevice does our dense types.
struct StructuredOnDevice {};

/// The solution for a right-hand side of type B: a vector for a vector, and in B's order.
template <class T, class B>
using Solution = GpuMatrix<LinalgScalar<GpuMatrix<T>, B>, Dynamic, vector_or_dynamic(B::ColsAtCompileTime),
                           options_for(B::RowsAtCompileTime, B::ColsAtCompileTime, order_of<B>)>;

/// X with A X = B, or on the right, X A = B.
template <int Side, unsigned Mode, class T, class B>
auto solve_triangle(const Operand& a, const Eigen::DenseBase<B>& b) {
  static_assert((Mode & Eigen::ZeroDiag) == 0, "a strictly triangular matrix is singular");
  constexpr Diagonal diagonal = (Mode & Eigen::UnitDiag) != 0 ? Diagonal::unit : Diagonal::stored;
  if constexpr (Side == Eigen::OnTheLeft) {
    return Solution<T, B>(solve_triangular(a, triangle_in(Mode), diagonal, to_operand(b)));
  } else {
    const Solution<T, Eigen::Transpose<const B>> turned(
        solve_triangular(transposed(a), triangle_in(Mode ^ Eigen::Lower), diagonal, transposed(to_operand(b))));
    return turned.transpose().eval();
  }
}

/// b = solution. As in Eigen, a host object may come as a constant reference.
template <class B, class X>
void overwrite(B& b, const X& solution) {
  if constexpr (is_on_device<std::remove_const_t<B>>) {
    b = solution;
  } else {
    b.const_cast_derived() = solution;
  }
}

template <class T, int Rows, int Cols, class Kind, unsigned Mode, Writable How = Writable::no>
class TriangularHandle : public Eigen::TriangularView<const Leaf<T, Rows, Cols, Kind>, Mode>,
                         public StructuredOnDevice {
  using Base = typename TriangularHandle::TriangularView;
  using Dense = Handle<T, Rows, Cols, Kind, How>;
  using Flipped =
      TriangularHandle<T, Cols, Rows, TransposedKind<Rows, Cols, Kind>, Mode ^ (Eigen::Lower | Eigen::Upper)>;

 public:
  explicit TriangularHandle(const Place& place) : Base(Leaf<T, Rows, Cols, Kind>(place, Holder::view)) {}
  TriangularHandle(const TriangularHandle& other)
      : TriangularHandle(other.place()) {}  // NOLINT(bugprone-copy-constructor-init)

  Flipped transpose() const { return Flipped(place_of(Dense(place()).transpose())); }
  Flipped adjoint() const { return Flipped(place_of(Dense(place()).adjoint())); }

  /// One download.
  auto toDenseMatrix() const { return downloaded(Dense(dense_form(*this))); }

  template <int Side = Eigen::OnTheLeft, class B>
  auto solve(const Eigen::DenseBase<B>& b) const {
    return solve_triangle<Side, Mode, T>(to_operand(this->nestedExpression()), b);
  }
  template <int Side = Eigen::OnTheLeft, class B>
  void solveInPlace(B&& b) const {
    overwrite(b, solve<Side>(b));
  }

  /// Writes the triangle, and leaves the rest of the matrix alone.
  template <class X>
  TriangularHandle& operator=(const Eigen::MatrixBase<X>& source) {
    constexpr bool with_diagonal = filling_in(Mode) == Filling::zeros;
    Value both =
        overlay(to_source<Rows, Cols, T>(source), to_operand(Dense(place())), triangle_in(Mode), with_diagonal);
    Dense{place()} = Dense(std::move(both));
    return *this;
  }
  TriangularHandle& setZero() { return *this = Dense(constant(scalar_type<T>, this->rows(), this->cols(), {})); }

 private:
  const Place& place() const { return place_of(this->nestedExpression()); }
};

template <class T, int Rows, int Cols, class Kind, unsigned UpLo>
class SelfAdjointHandle : public Eigen::SelfAdjointView<const Leaf<T, Rows, Cols, Kind>, UpLo>,
                          public StructuredOnDevice {
  using Base = typename SelfAdjointHandle::SelfAdjointView;

 public:
  explicit SelfAdjointHandle(const Place& place) : Base(Leaf<T, Rows, Cols, Kind>(place, Holder::view)) {}
  SelfAdjointHandle(const SelfAdjointHandle& other)
      : SelfAdjointHandle(place_of(other.nestedExpression())) {}  // NOLINT(bugprone-copy-constructor-init)

  auto llt() const {
    const Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr> matrix(place_of(this->nestedExpression()));
    return UpLo == Eigen::Lower ? LLT<T>(matrix) : LLT<T>(matrix.adjoint());
  }

  // Eigen's own solvers, as host fallbacks.

  auto ldlt() const { return plain("ldlt()").template selfadjointView<UpLo>().ldlt(); }
  auto eigenvalues() const { return plain("eigenvalues()").template selfadjointView<UpLo>().eigenvalues(); }
  auto operatorNorm() const { return plain("operatorNorm()").template selfadjointView<UpLo>().operatorNorm(); }

 private:
  auto plain(const char* operation) const {
    return mirrored(Leaf<T, Rows, Cols, Kind>(place_of(this->nestedExpression()), Holder::user, operation));
  }
};

template <class T, int Rows, int Cols>
class DiagonalHandle : public Eigen::DiagonalWrapper<const Leaf<T, Rows, Cols, Eigen::MatrixXpr>>,
                       public StructuredOnDevice {
  using Vector = Handle<T, Rows, Cols, Eigen::MatrixXpr>;

 public:
  explicit DiagonalHandle(Value vector) : DiagonalHandle::DiagonalWrapper(Vector(std::move(vector))) {}

  Vector diagonal() const { return Vector(place_of(DiagonalHandle::DiagonalWrapper::diagonal())); }
  auto inverse() const { return diagonal().cwiseInverse().asDiagonal(); }
};

}  // namespace detail
}  // namespace eigenlift
