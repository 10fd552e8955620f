// Triangular, self-adjoint and diagonal views of device matrices. Each is Eigen's own view of a Leaf, so it goes
// wherever that does, and hides the members that have a device form. Their products are in operators.hpp.
#pragma once

#include <type_traits>
#include <utility>

#include "eigenlift/core/linalg.hpp"
#include "eigenlift/detail/solver_members.hpp"

namespace eigenlift::detail {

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

/// Whether it is the `householderQ()` of a device factorization.
template <class X>
inline constexpr bool is_reflectors = false;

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
  template <class X, unsigned Other>
  TriangularHandle& operator=(const Eigen::TriangularView<X, Other>& source) {
    return *this = Dense(dense_form(source));
  }
  TriangularHandle& operator=(const TriangularHandle& source) {  // NOLINT(bugprone-unhandled-self-assignment)
    return *this = Dense(source.place());
  }
  template <class X>
  TriangularHandle& operator+=(const X& other) {
    return *this = Dense(place()) + other;
  }
  template <class X>
  TriangularHandle& operator-=(const X& other) {
    return *this = Dense(place()) - other;
  }
  TriangularHandle& operator*=(const T& scale) { return *this = Dense(place()) * scale; }
  TriangularHandle& operator/=(const T& scale) { return *this = Dense(place()) / scale; }
  TriangularHandle& setConstant(const T& value) {
    return *this = Dense(constant(scalar_type<T>, this->rows(), this->cols(), Number::of(value)));
  }
  void fill(const T& value) { setConstant(value); }
  TriangularHandle& setZero() { return setConstant(T(0)); }
  TriangularHandle& setOnes() { return setConstant(T(1)); }

 private:
  const Place& place() const { return place_of(this->nestedExpression()); }
};

template <class T, int Rows, int Cols, class Kind, unsigned UpLo, Writable How = Writable::no>
class SelfAdjointHandle : public Eigen::SelfAdjointView<const Leaf<T, Rows, Cols, Kind>, UpLo>,
                          public StructuredOnDevice {
  using Base = typename SelfAdjointHandle::SelfAdjointView;

 public:
  explicit SelfAdjointHandle(const Place& place) : Base(Leaf<T, Rows, Cols, Kind>(place, Holder::view)) {}
  SelfAdjointHandle(const SelfAdjointHandle& other)
      : SelfAdjointHandle(place_of(other.nestedExpression())) {}  // NOLINT(bugprone-copy-constructor-init)

  auto llt() const { return LLT<T>(lower()); }
  auto ldlt() const { return PivotedLDLT<T, UpLo>(matrix()); }
  auto eigenvalues() const {
    return GpuMatrix<RealOf<T>, Rows, 1>(hermitian_spectrum(to_operand(lower()), 0, this->rows(), false).values);
  }
  RealOf<T> operatorNorm() const { return eigenvalues().template lpNorm<Eigen::Infinity>(); }

  /// Adds alpha u uᴴ to the triangle. As in Eigen, a row vector counts as a column.
  template <class U>
  SelfAdjointHandle& rankUpdate(const Eigen::MatrixBase<U>& u, const T& alpha = T(1)) {
    const GpuMatrix<T, Dynamic, U::IsVectorAtCompileTime ? 1 : Dynamic> columns = u;
    matrix().template triangularView<UpLo>() += alpha * (columns * columns.adjoint());
    return *this;
  }
  /// Adds alpha u vᴴ and its adjoint.
  template <class U, class V>
  SelfAdjointHandle& rankUpdate(const Eigen::MatrixBase<U>& u, const Eigen::MatrixBase<V>& v, const T& alpha = T(1)) {
    const GpuMatrix<T> half = alpha * (GpuMatrix<T, Dynamic, 1>(u) * GpuMatrix<T, Dynamic, 1>(v).adjoint());
    matrix().template triangularView<UpLo>() += half + half.adjoint();
    return *this;
  }

 private:
  auto matrix() const { return Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr, How>(place_of(this->nestedExpression())); }
  auto lower() const {
    return Handle<T, Dynamic, Dynamic, Eigen::MatrixXpr>(UpLo == Eigen::Lower ? place_of(matrix())
                                                                              : place_of(matrix().adjoint()));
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

}  // namespace eigenlift::detail
