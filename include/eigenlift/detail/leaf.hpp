// What Eigen sees of a device matrix: the hooks into Eigen::internal that let it read one. Those that read Eigen's
// expressions are in lowering.hpp.
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

#include "eigenlift/core/expression.hpp"
#include "eigenlift/detail/kind.hpp"
#include "eigenlift/detail/strided.hpp"

namespace eigenlift::detail {

/// Who holds a Leaf, which decides what it costs to copy it or to assign it to the host.
enum class Holder : unsigned char {
  user,          ///< An assignment is a plain download.
  view,          ///< The same, and a copy is the same view, for the Eigen views that ours derive from.
  node,          ///< One of Eigen's own expressions, which runs on the host: an assignment is a fallback.
  decomposition  ///< One that may assign it twice, and so shares one download through the mirror.
};

/// A read-only Eigen expression that reads a host mirror, so that every read-only operation compiles.
///
/// Eigen takes this for `Derived`. It must shadow nothing and match none of our operators: Eigen's own code calls
/// `derived() + x` and `Derived::Constant()`, and needs Eigen's nodes back. Handle adds the device's operations.
template <class T, int Rows, int Cols, class Kind>
class Leaf : public Eigen::internal::dense_xpr_base<Leaf<T, Rows, Cols, Kind>>::type {
 public:
  using Nested = Leaf;
  using NestedExpression = Leaf;

  /// `operation` is what a fallback is called.
  explicit Leaf(Place place, Holder holder = Holder::user, const char* operation = unnamed) noexcept
      : place_(std::move(place)), holder_(holder), operation_(operation) {}
  /// From the Place that `make` returns, which is then not even moved. That shows in a loop over small views.
  template <class Make>
  Leaf(std::in_place_t /*tag*/, const Make& make) : place_(make()) {}
  /// Eigen's nodes copy their operands, which makes them snapshots like our own.
  Leaf(const Leaf& other)
      : Leaf(other.holder_ == Holder::view ? other.place_ : Place(other.place_.snapshot(KeptPointers::may_reach_it)),
             Holder::node, other.operation_) {}
  Leaf& operator=(const Leaf&) = delete;

  Index rows() const noexcept { return place_.window().rows; }
  Index cols() const noexcept { return place_.window().cols; }

  /// For `host *= G`, which like any assignment to the host is a plain download.
  template <class Destination>
  void applyThisOnTheRight(Destination& destination) const {
    destination = destination * downloaded(*this);
  }

  friend const Place& place_of(const Leaf& leaf) { return leaf.place_; }
  friend Holder holder_of(const Leaf& leaf) { return leaf.holder_; }
  friend const char* operation_of(const Leaf& leaf) { return leaf.operation_; }

 protected:
  Place place_;

 private:
  static constexpr const char* unnamed = "an Eigen operation";

  Holder holder_ = Holder::user;
  const char* operation_ = unnamed;
};

/// A host copy that is made by a plain download.
template <class T, int Rows, int Cols, class Kind>
auto downloaded(const Leaf<T, Rows, Cols, Kind>& x) {
  typename Leaf<T, Rows, Cols, Kind>::PlainObject host;
  host = Leaf<T, Rows, Cols, Kind>(place_of(x));  // Eigen's constructor would allocate before we could refuse the size.
  return host;
}

/// A host copy that is made from the mirror, and so counts as a fallback.
template <class T, int Rows, int Cols, class Kind>
auto mirrored(const Leaf<T, Rows, Cols, Kind>& x) {
  return typename Leaf<T, Rows, Cols, Kind>::PlainObject(x.block(0, 0, x.rows(), x.cols()));
}

/// A cast to a type that the device does not hold. Assigning it to a host object is a plain download.
template <class To>
struct CastOnHost {
  template <class From>
  To operator()(const From& x) const {
    return Eigen::internal::cast<From, To>(x);
  }
};

/// The parts of one of Eigen's triangular modes.
constexpr Triangle triangle_in(unsigned mode) { return (mode & Eigen::Lower) != 0 ? Triangle::lower : Triangle::upper; }
constexpr Filling filling_in(unsigned mode) {
  return (mode & Eigen::UnitDiag) != 0   ? Filling::unit_diagonal
         : (mode & Eigen::ZeroDiag) != 0 ? Filling::zero_diagonal
                                         : Filling::zeros;
}

/// One coefficient of host memory.
template <class T>
T coefficient(const View& host, Index row, Index col) {
  const T stored = static_cast<const T*>(host.data)[row * host.row_stride + col * host.col_stride];
  return host.conjugated ? Eigen::numext::conj(stored) : stored;
}

/// Whether `resize` changes X's shape. On other expressions it only asserts.
template <class X>
inline constexpr bool is_resizable = std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;
template <class X>
inline constexpr bool is_resizable<Eigen::Transpose<X>> = is_resizable<X>;
template <class X>
inline constexpr bool is_resizable<Eigen::ArrayWrapper<X>> = is_resizable<X>;
template <class X>
inline constexpr bool is_resizable<Eigen::MatrixWrapper<X>> = is_resizable<X>;

/// Throws ShapeError unless `destination` has the given shape, or may be resized to it.
template <bool Resizes, class X>
void check_destination(const X& destination, Index rows, Index cols) {
  const auto needed = [](Index present, Index fixed, Index most, Index wanted) {
    if (!Resizes) return present;
    return most != Eigen::Dynamic && wanted > most ? most : fixed;
  };
  const Index needed_rows = needed(destination.rows(), X::RowsAtCompileTime, X::MaxRowsAtCompileTime, rows);
  const Index needed_cols = needed(destination.cols(), X::ColsAtCompileTime, X::MaxColsAtCompileTime, cols);
  if ((needed_rows != Eigen::Dynamic && needed_rows != rows) || (needed_cols != Eigen::Dynamic && needed_cols != cols))
    throw_cannot_assign(rows, cols, needed_rows, needed_cols);
}

}  // namespace eigenlift::detail

namespace Eigen::internal {

/// With no NestByRefBit Eigen's nodes hold a Leaf by value, and with no LvalueBit they cannot write to it.
template <class T, int Rows, int Cols, class Kind>
struct traits<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> : traits<Matrix<T, Rows, Cols>> {
  using XprKind = eigenlift::detail::XprOf<Kind>;
  enum { Flags = eigenlift::detail::order_for<Rows, Cols, Kind> };
};

template <class T, int Rows, int Cols, class Kind>
struct evaluator<eigenlift::detail::Leaf<T, Rows, Cols, Kind>>
    : evaluator_base<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> {
  using XprType = eigenlift::detail::Leaf<T, Rows, Cols, Kind>;
  using Scalar = T;
  using CoeffReturnType = T;
  enum {
    CoeffReadCost = NumTraits<T>::ReadCost,
    Alignment = 0,
    Flags = (unsigned{XprType::Flags} & RowMajorBit) | LinearAccessBit
  };

  explicit evaluator(const XprType& leaf)
      : mirror_(eigenlift::detail::mirror(place_of(leaf).read(), operation_of(leaf),
                                          holder_of(leaf) != eigenlift::detail::Holder::decomposition)) {}

  T coeff(Index row, Index col) const { return eigenlift::detail::coefficient<T>(mirror_.view, row, col); }
  T coeff(Index k) const {
    const Index rows = mirror_.view.rows;
    const Index cols = mirror_.view.cols;
    if (XprType::IsRowMajor) return rows == 1 ? coeff(0, k) : coeff(k / cols, k % cols);
    return cols == 1 ? coeff(k, 0) : coeff(k % rows, k / rows);
  }

 private:
  eigenlift::detail::HostArray mirror_;
};

/// Eigen solves a triangle for a vector only in memory that it can address, so these copy the mirror first. They
/// cover `triangularView()`, its transpose and its adjoint, whose types differ in `const` between Eigen 3.4 and 5.
template <int Side, int Mode>
struct eigenlift_triangular_solver {
  template <class Triangle, class Vector>
  static void run(const Triangle& triangle, Vector& vector) {
    using Plain = Matrix<typename Triangle::Scalar, Dynamic, Dynamic>;
    const Plain plain = triangle.block(0, 0, triangle.rows(), triangle.cols());
    triangular_solver_selector<Plain, Vector, Side, Mode, NoUnrolling, 1>::run(plain, vector);
  }
};
#define EIGENLIFT_LEAF const eigenlift::detail::Leaf<T, Rows, Cols, Kind>
#define EIGENLIFT_SOLVE_ON_HOST(...)                                                   \
  template <class T, int Rows, int Cols, class Kind, class Vector, int Side, int Mode> \
  struct triangular_solver_selector<__VA_ARGS__, Vector, Side, Mode, NoUnrolling, 1>   \
      : eigenlift_triangular_solver<Side, Mode> {}
EIGENLIFT_SOLVE_ON_HOST(EIGENLIFT_LEAF);
EIGENLIFT_SOLVE_ON_HOST(Transpose<EIGENLIFT_LEAF>);
EIGENLIFT_SOLVE_ON_HOST(const Transpose<EIGENLIFT_LEAF>);
EIGENLIFT_SOLVE_ON_HOST(const CwiseUnaryOp<scalar_conjugate_op<T>, Transpose<EIGENLIFT_LEAF>>);
EIGENLIFT_SOLVE_ON_HOST(const CwiseUnaryOp<scalar_conjugate_op<T>, const Transpose<EIGENLIFT_LEAF>>);
#undef EIGENLIFT_SOLVE_ON_HOST

/// Assignment to a host object is one download: straight into it, unless it is compound or has no strides.
template <class Destination, class T, int Rows, int Cols, class Kind, class Functor>
struct Assignment<Destination, eigenlift::detail::Leaf<T, Rows, Cols, Kind>, Functor, Dense2Dense> {
  static void run(Destination& destination, const eigenlift::detail::Leaf<T, Rows, Cols, Kind>& source,
                  const Functor& functor) {
    namespace el = eigenlift::detail;
    constexpr bool assigns = std::is_same_v<Functor, assign_op<typename Destination::Scalar, T>>;
    constexpr bool resizes = assigns && el::is_resizable<Destination>;
    el::check_destination<resizes>(destination, source.rows(), source.cols());
    if (holder_of(source) == el::Holder::node || holder_of(source) == el::Holder::decomposition) {
      call_dense_assignment_loop(destination, source, functor);
    } else if constexpr (std::is_same_v<Functor, assign_op<T, T>> && el::is_strided<Destination>) {
      if constexpr (resizes) {  // That would free what a Map or a Ref of the destination shows.
        if (place_of(source).is_mapped() && destination.size() != 0 && destination.size() != source.size())
          return call_assignment_no_alias(destination, el::downloaded(source), functor);
      }
      el::download(place_of(source).read(), [&] {
        if constexpr (resizes) destination.resize(source.rows(), source.cols());
        return el::view_of(destination);
      });
    } else {
      call_assignment_no_alias(destination, el::downloaded(source), functor);
    }
  }
};

template <class T, int Rows, int Cols, class Kind, class Source, class Functor>
struct Assignment<eigenlift::detail::Leaf<T, Rows, Cols, Kind>, Source, Functor, Dense2Dense> {
  static_assert(sizeof(T) == 0,
                "a MatrixBase<D>& cannot write to a device matrix: take Eigen::Ref<GpuMatrix<T>> or "
                "PlainObjectBase<D>&, or pass G.host()");
  static void run(eigenlift::detail::Leaf<T, Rows, Cols, Kind>& destination, const Source& source,
                  const Functor& functor);
};

/// The assignment of a cast, or of a triangular, self-adjoint or diagonal view, is one download too.
template <class Destination, class U, class T, int Rows, int Cols, class Kind, class Functor>
struct Assignment<Destination, CwiseUnaryOp<eigenlift::detail::CastOnHost<U>, EIGENLIFT_LEAF>, Functor, Dense2Dense> {
  template <class Source>
  static void run(Destination& destination, const Source& source, const Functor& functor) {
    constexpr bool assigns = std::is_same_v<Functor, assign_op<typename Destination::Scalar, U>>;
    eigenlift::detail::check_destination<assigns && eigenlift::detail::is_resizable<Destination>>(
        destination, source.rows(), source.cols());
    call_assignment_no_alias(destination, downloaded(source.nestedExpression()).template cast<U>(), functor);
  }
};

template <unsigned Mode, eigenlift::detail::Filling Filling>
struct eigenlift_triangle_download {
  template <class Destination, class Source, class Functor>
  static void run(Destination& destination, const Source& source, const Functor& functor) {
    namespace el = eigenlift::detail;
    const auto& matrix = source.nestedExpression();
    const el::Operand operand(place_of(matrix));
    const std::decay_t<decltype(matrix)> dense(
        el::Place(el::triangular_matrix(operand, el::triangle_in(Mode), Filling)));
    call_assignment_no_alias(destination, dense, functor);
  }
};
template <class Destination, class T, int Rows, int Cols, class Kind, unsigned Mode, class Functor>
struct Assignment<Destination, TriangularView<EIGENLIFT_LEAF, Mode>, Functor, Triangular2Dense>
    : eigenlift_triangle_download<Mode, eigenlift::detail::filling_in(Mode)> {};
template <class Destination, class T, int Rows, int Cols, class Kind, unsigned UpLo, class Functor>
struct Assignment<Destination, SelfAdjointView<EIGENLIFT_LEAF, UpLo>, Functor, EigenBase2EigenBase>
    : eigenlift_triangle_download<UpLo, eigenlift::detail::Filling::adjoint> {};

template <class Destination, class T, int Rows, int Cols, class Kind, class Functor>
struct Assignment<Destination, DiagonalWrapper<EIGENLIFT_LEAF>, Functor, Diagonal2Dense> {
  static void run(Destination& destination, const DiagonalWrapper<EIGENLIFT_LEAF>& source, const Functor& functor) {
    call_assignment_no_alias(destination, downloaded(source.diagonal()).asDiagonal(), functor);
  }
};

#undef EIGENLIFT_LEAF

/// This only chooses the DenseCoeffsBase below.
template <class T, int Rows, int Cols, class Kind>
struct accessors_level<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> {
  enum { has_direct_access = 0, has_write_access = 0, value = WriteAccessors };
};

}  // namespace Eigen::internal

namespace Eigen {

/// Given a matrix that is not const, Eigen's LLT and LDLT hope to work in place: they copy `derived()` once to make
/// their member, and once more to compute. Nothing else calls that on an EigenBase, so here it says who is asking.
template <class T, int Rows, int Cols, class Kind>
struct EigenBase<eigenlift::detail::Leaf<T, Rows, Cols, Kind>> {
  using Index = Eigen::Index;
  using StorageKind = Dense;
  using Derived = eigenlift::detail::Leaf<T, Rows, Cols, Kind>;

  Derived derived() { return Derived(place_of(const_derived()), eigenlift::detail::Holder::decomposition); }
  EIGEN_DEVICE_FUNC const Derived& derived() const { return const_derived(); }
  EIGEN_DEVICE_FUNC const Derived& const_derived() const { return static_cast<const Derived&>(*this); }
  EIGEN_DEVICE_FUNC Derived& const_cast_derived() const { return const_cast<Derived&>(const_derived()); }

  Index rows() const noexcept { return derived().rows(); }
  Index cols() const noexcept { return derived().cols(); }
  Index size() const noexcept { return rows() * cols(); }

  template <class Destination>
  void applyThisOnTheLeft(Destination& destination) const {
    destination = derived() * destination;
  }
};

/// From here on, `derived()` is the object itself again.
template <class T, int Rows, int Cols, class Kind>
class DenseCoeffsBase<eigenlift::detail::Leaf<T, Rows, Cols, Kind>, WriteAccessors>
    : public DenseCoeffsBase<eigenlift::detail::Leaf<T, Rows, Cols, Kind>, ReadOnlyAccessors> {
  using Derived = eigenlift::detail::Leaf<T, Rows, Cols, Kind>;

 public:
  EIGEN_DEVICE_FUNC Derived& derived() { return this->const_cast_derived(); }
  EIGEN_DEVICE_FUNC const Derived& derived() const { return this->const_derived(); }
};

}  // namespace Eigen
