// The hooks for Eigen/Core: products and triangular solves. Each is a specialization that is narrower than Eigen's own.
#pragma once

#include "eigenlift/offload/requests.hpp"

#ifdef EIGENLIFT_OFFLOADS

namespace Eigen::internal {

/// A program's own `eigen_assert` may count on being in Eigen's namespace.
template <class Destination, class Source>
EIGEN_STRONG_INLINE void eigenlift_assert_same_shape([[maybe_unused]] const Destination& dst,
                                                     [[maybe_unused]] const Source& src) {
  eigen_assert(dst.rows() == src.rows() && dst.cols() == src.cols());
}

}  // namespace Eigen::internal

namespace eigenlift::detail::offload {

constexpr Structured structured(const View& view, int mode) {
  const Structure structure = mode == 0                          ? Structure::general
                              : (mode & Eigen::SelfAdjoint) != 0 ? Structure::hermitian
                              : (mode & Eigen::UnitDiag) != 0    ? Structure::unit_triangular
                              : (mode & Eigen::ZeroDiag) != 0    ? Structure::strictly_triangular
                                                                 : Structure::triangular;
  return {view, structure, (mode & Eigen::Upper) != 0 ? Triangle::upper : Triangle::lower};
}

/// A factor of a product: a dense expression, and which of its coefficients count.
template <class X>
struct Factor {
  using Dense = X;
  static constexpr int mode = 0;
  static const X& dense(const X& x) { return x; }  // NOLINT(bugprone-return-const-ref-from-parameter)
};
template <class X, class Nested, int Mode>
struct NestedFactor {
  using Dense = std::remove_const_t<Nested>;
  static constexpr int mode = Mode;
  static const Dense& dense(const X& x) { return x.nestedExpression(); }
};
template <class X, unsigned Mode>
struct Factor<Eigen::TriangularView<X, Mode>> : NestedFactor<Eigen::TriangularView<X, Mode>, X, Mode> {};
template <class X, unsigned UpLo>
struct Factor<Eigen::SelfAdjointView<X, UpLo>>
    : NestedFactor<Eigen::SelfAdjointView<X, UpLo>, X, UpLo | Eigen::SelfAdjoint> {};

/// A dense expression as Eigen's kernels take it: memory, which is computed if need be, but for a scale and a
/// conjugation.
template <class X>
class Extracted {
  using Traits = Eigen::internal::blas_traits<X>;

 public:
  using Memory = typename Eigen::internal::add_const_on_value_type<typename Traits::DirectLinearAccessType>::type;

  explicit Extracted(const X& x) : memory_(Traits::extract(x)) {}
  View view() const { return Traits::NeedToConjugate ? view_of(memory_).conjugate() : view_of(memory_); }

 private:
  Memory memory_;
};

template <class X, class Scalar>
constexpr bool is_large_operand() {
  if constexpr (std::is_same_v<typename Eigen::internal::evaluator_traits<X>::Shape, Eigen::DenseShape>) {
    if constexpr (may_be_large<X, Scalar>) return is_strided<std::decay_t<typename Extracted<X>::Memory>>;
  }
  return false;
}

/// c = a b for a sign of 0, and otherwise c += sign a b.
template <class Destination, class Lhs, class Rhs>
EIGEN_DONT_INLINE bool take_product(Device& device, Destination& c, const Lhs& lhs, const Rhs& rhs, int sign) {
  using Scalar = typename Destination::Scalar;
  using A = Factor<Lhs>;
  using B = Factor<Rhs>;
  const Scalar left = Eigen::internal::blas_traits<typename A::Dense>::extractScalarFactor(A::dense(lhs));
  const Scalar right = Eigen::internal::blas_traits<typename B::Dense>::extractScalarFactor(B::dense(rhs));
  // A scale does not reach a unit diagonal.
  if (((A::mode | B::mode) & Eigen::UnitDiag) != 0 && (A::mode != 0 ? left : right) != Scalar(1)) return false;
  const Extracted<typename A::Dense> a(A::dense(lhs));
  const Extracted<typename B::Dense> b(B::dense(rhs));
  return multiply(device, Number::of<Scalar>(sign < 0 ? -(left * right) : left * right), structured(a.view(), A::mode),
                  structured(b.view(), B::mode), sign != 0, {view_of(c)});
}

template <class Destination, class Lhs, class Rhs>
constexpr bool is_large_product() {
  using Scalar = typename Destination::Scalar;
  if constexpr (may_be_large<Destination>) {
    if constexpr (is_strided<Destination> && is_large_operand<typename Factor<Lhs>::Dense, Scalar>())
      return is_large_operand<typename Factor<Rhs>::Dense, Scalar>();
  }
  return false;
}

/// It comes before Eigen zeroes the destination on one thread, which takes longer than a GPU's product.
template <int Sign>
struct ProductAssignment {
  template <class Destination, class Lhs, class Rhs, class Functor>
  static EIGEN_STRONG_INLINE void run(Destination& c, const Eigen::Product<Lhs, Rhs>& product, const Functor&) {
    if constexpr (Sign == 0) {
      if (c.rows() != product.rows() || c.cols() != product.cols()) c.resize(product.rows(), product.cols());
    }
    if constexpr (Sign != 0) Eigen::internal::eigenlift_assert_same_shape(c, product);
    if constexpr (is_large_product<Destination, Lhs, Rhs>()) {
      constexpr int modes = Factor<Lhs>::mode | Factor<Rhs>::mode;
      constexpr Job job = modes == 0                          ? Job::product
                          : (modes & Eigen::SelfAdjoint) != 0 ? Job::hermitian_product
                                                              : Job::triangular_product;
      Device* const device =
          device_for<typename Destination::Scalar>(job, c.rows(), c.cols(), product.lhs().cols(), Sign != 0);
      if (device != nullptr && take_product(*device, c, product.lhs(), product.rhs(), Sign)) return;
    }
    using Own = Eigen::internal::generic_product_impl<Lhs, Rhs>;
    if constexpr (Sign == 0) Own::evalTo(c, product.lhs(), product.rhs());
    if constexpr (Sign > 0) Own::addTo(c, product.lhs(), product.rhs());
    if constexpr (Sign < 0) Own::subTo(c, product.lhs(), product.rhs());
  }
};

/// For a product within a larger expression. It has the layout of Eigen's own, which other files may use in its place.
template <class Product>
struct ProductEvaluator : Eigen::internal::evaluator<typename Product::PlainObject> {
  using XprType = Product;
  using PlainObject = typename Product::PlainObject;
  using Base = Eigen::internal::evaluator<PlainObject>;
  enum { Flags = int{Base::Flags} | int{Eigen::EvalBeforeNestingBit} };

  EIGEN_STRONG_INLINE explicit ProductEvaluator(const Product& product) : m_result(product.rows(), product.cols()) {
    ::new (static_cast<Base*>(this)) Base(m_result);
    ProductAssignment<0>::run(m_result, product, 0);
  }

 protected:
  PlainObject m_result;
};

template <class Lhs, class Rhs, int Side, int Mode>
struct TriangularSolver {
  static void run(const Lhs& lhs, Rhs& rhs) {
    using Scalar = typename Rhs::Scalar;
    if constexpr (may_be_large<Rhs> && is_strided<Rhs> && is_large_operand<std::remove_const_t<Lhs>, Scalar>()) {
      if (Device* const device = device_for<Scalar>(Job::triangular_solve, rhs.rows(), rhs.cols(), lhs.rows(), true)) {
        const Extracted<std::remove_const_t<Lhs>> a(lhs);
        constexpr int turned = Mode ^ (Eigen::Lower | Eigen::Upper);
        if (Side == Eigen::OnTheLeft
                ? solve(*device, structured(a.view(), Mode), view_of(rhs))
                : solve(*device, structured(a.view().transposed(), turned), view_of(rhs).transposed()))
          return;
      }
    }
    constexpr int unused_bit = 1 << 8;  // With it the mode matches only Eigen's own code.
    Eigen::internal::triangular_solver_selector<Lhs, Rhs, Side, Mode | unused_bit>::run(lhs, rhs);
  }
};

template <class Scalar, int Order, bool Conjugated>
View kernel_operand(const Scalar* data, Index rows, Index cols, Index stride) {
  const bool by_rows = Order == Eigen::RowMajor;
  const View view{const_cast<Scalar*>(data), scalar_type<Scalar>, rows, cols,
                  by_rows ? stride : 1,      by_rows ? 1 : stride};
  return Conjugated ? view.conjugate() : view;
}

}  // namespace eigenlift::detail::offload

namespace Eigen::internal {

template <class Destination, class Lhs, class Rhs, class T>
struct Assignment<Destination, Product<Lhs, Rhs, DefaultProduct>, assign_op<T, T>, Dense2Dense, void>
    : eigenlift::detail::offload::ProductAssignment<0> {};
template <class Destination, class Lhs, class Rhs, class T>
struct Assignment<Destination, Product<Lhs, Rhs, DefaultProduct>, add_assign_op<T, T>, Dense2Dense, void>
    : eigenlift::detail::offload::ProductAssignment<1> {};
template <class Destination, class Lhs, class Rhs, class T>
struct Assignment<Destination, Product<Lhs, Rhs, DefaultProduct>, sub_assign_op<T, T>, Dense2Dense, void>
    : eigenlift::detail::offload::ProductAssignment<-1> {};

#define EIGENLIFT_EVALUATOR(LhsShape, RhsShape)                                                \
  template <class Lhs, class Rhs>                                                              \
  struct product_evaluator<Product<Lhs, Rhs, DefaultProduct>, GemmProduct, LhsShape, RhsShape> \
      : eigenlift::detail::offload::ProductEvaluator<Product<Lhs, Rhs>> {                      \
    using eigenlift::detail::offload::ProductEvaluator<Product<Lhs, Rhs>>::ProductEvaluator;   \
  }
EIGENLIFT_EVALUATOR(DenseShape, DenseShape);
EIGENLIFT_EVALUATOR(TriangularShape, DenseShape);
EIGENLIFT_EVALUATOR(DenseShape, TriangularShape);
EIGENLIFT_EVALUATOR(SelfAdjointShape, DenseShape);
EIGENLIFT_EVALUATOR(DenseShape, SelfAdjointShape);
#undef EIGENLIFT_EVALUATOR

#define EIGENLIFT_SOLVER(Mode)                                                  \
  template <class Lhs, class Rhs, int Side>                                     \
  struct triangular_solver_selector<Lhs, Rhs, Side, Mode, NoUnrolling, Dynamic> \
      : eigenlift::detail::offload::TriangularSolver<Lhs, Rhs, Side, Mode> {}
EIGENLIFT_SOLVER(Lower);
EIGENLIFT_SOLVER(Upper);
EIGENLIFT_SOLVER(UnitLower);
EIGENLIFT_SOLVER(UnitUpper);
#undef EIGENLIFT_SOLVER

/// Rank updates, and products into a triangle. Eigen turns a row-major destination into a column-major one.
template <class T, int OrderA, bool ConjA, int OrderB, bool ConjB, int InnerStride, int UpLo>
struct general_matrix_matrix_triangular_product<Index, T, OrderA, ConjA, T, OrderB, ConjB, ColMajor, InnerStride, UpLo,
                                                Specialized> {
  static void run(Index size, Index depth, const T* a, Index lda, const T* b, Index ldb, T* c, Index increment,
                  Index ldc, const T& alpha, level3_blocking<T, T>& blocking) {
    namespace el = eigenlift::detail;
    namespace offload = el::offload;
    if constexpr (el::is_real<T> || el::is_complex<T>) {
      el::Device* const device = offload::device_for<T>(offload::Job::triangular_product, size, size, depth, true);
      if (device != nullptr &&
          offload::multiply(*device, el::Number::of(alpha),
                            {offload::kernel_operand<T, OrderA, ConjA>(a, size, depth, lda)},
                            {offload::kernel_operand<T, OrderB, ConjB>(b, depth, size, ldb)}, true,
                            offload::structured({c, el::scalar_type<T>, size, size, increment, ldc}, UpLo)))
        return;
    }
    general_matrix_matrix_triangular_product<Index, T, OrderA, ConjA, T, OrderB, ConjB, ColMajor, InnerStride, UpLo,
                                             BuiltIn>::run(size, depth, a, lda, b, ldb, c, increment, ldc, alpha,
                                                           blocking);
  }
};

}  // namespace Eigen::internal

#endif
