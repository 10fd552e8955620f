// rowwise() and colwise() of a device object: partial reductions and broadcasts.
#pragma once

#include <type_traits>

#include "eigenlift/detail/index_iterator.hpp"
#include "eigenlift/detail/lines.hpp"

namespace eigenlift::detail {

constexpr bool is_shift(Op op) { return op == Op::add || op == Op::subtract; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define EIGENLIFT_BROADCAST(symbol, compound, op)                                                         \
  template <class X>                                                                                      \
  auto operator symbol(const Eigen::DenseBase<X>& vector) const {                                         \
    static_assert(is_array<Kind> || is_shift(Op::op), "multiply or divide by a vector through .array()"); \
    if constexpr (has_step<Op::op, Mixed<T, typename X::Scalar>>) {                                       \
      return coefficient_wise<Op::op>(matrix(), spread(vector));                                          \
    } else {                                                                                              \
      return Base::operator symbol(vector);                                                               \
    }                                                                                                     \
  }                                                                                                       \
  template <class X>                                                                                      \
  auto operator compound(const Eigen::DenseBase<X>& vector) const {                                       \
    static_assert(is_array<Kind> || is_shift(Op::op), "multiply or divide by a vector through .array()"); \
    return matrix() compound spread(vector);                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// A member that must be made before the base class which refers to it.
template <class X>
struct Holding {
  const X held;
};

/// A view, like the matrix's own. The members that it inherits from Eigen read the mirror.
template <class T, int Rows, int Cols, class Kind, Writable How, Each each>
class Vectorwise : private Holding<Leaf<T, Rows, Cols, Kind>>,
                   public Eigen::VectorwiseOp<const Leaf<T, Rows, Cols, Kind>,
                                              each == Each::row ? Eigen::Horizontal : Eigen::Vertical> {
  using Base = typename Vectorwise::VectorwiseOp;
  using Viewed = Leaf<T, Rows, Cols, Kind>;
  static constexpr bool by_rows = each == Each::row;
  template <class U>
  using Results = std::conditional_t<by_rows, Handle<U, Rows, 1, XprOf<Kind>>, Handle<U, 1, Cols, XprOf<Kind>>>;

  template <Writable Writes>
  struct Lines {
    auto operator()(Index k) const {
      Handle<T, Rows, Cols, Kind, Writes> whole(place);
      if constexpr (by_rows) {
        return whole.row(k);
      } else {
        return whole.col(k);
      }
    }
    Place place;
  };

 public:
  explicit Vectorwise(const Place& place) : Holding<Viewed>{Viewed(place)}, Base(for_base(this->held)) {}
  Vectorwise(const Vectorwise& other) : Vectorwise(other.place()) {}  // NOLINT(bugprone-copy-constructor-init)

  /// The rows or columns, as views.
  auto begin() const { return IndexIterator<Lines<How>>({place()}, 0); }
  auto end() const { return begin() + count_lines(); }
  auto cbegin() const { return IndexIterator<Lines<Writable::no>>({place()}, 0); }
  auto cend() const { return cbegin() + count_lines(); }

  auto sum() const {
    if constexpr (std::is_same_v<T, bool>) {
      return any();
    } else {
      return reduced<T>(Reduction::sum, matrix());
    }
  }
  auto mean() const {
    if constexpr (std::is_integral_v<T>) {
      return sum() / T(by_rows ? matrix().cols() : matrix().rows());
    } else {
      return Results<T>(mean_of_each(each, to_operand(matrix())));
    }
  }
  auto minCoeff() const { return extreme(Reduction::min); }
  auto maxCoeff() const { return extreme(Reduction::max); }
  auto squaredNorm() const { return reduced<RealOf<T>>(Reduction::sum, matrix().cwiseAbs2()); }
  auto norm() const { return squaredNorm().cwiseSqrt(); }
  auto count() const { return reduced<Index>(Reduction::sum, matrix().template cast<bool>()); }
  auto any() const { return count().template cast<bool>(); }
  auto all() const { return count().cwiseEqual(by_rows ? matrix().cols() : matrix().rows()); }
  auto prod() const { return Results<T>(product_of_each(each, to_operand(matrix()))); }
  template <int P>
  auto lpNorm() const {
    const auto sizes = matrix().cwiseAbs();
    if constexpr (P == 2) {
      return norm();
    } else if constexpr (P == 1 || P == Eigen::Infinity) {
      return reduced<RealOf<T>>(P == 1 || sizes.size() == 0 ? Reduction::sum : Reduction::max, sizes);
    } else {
      const auto sums = reduced<RealOf<T>>(Reduction::sum, sizes.array().pow(RealOf<T>(P)));
      return Results<RealOf<T>>(place_of(sums.array().pow(1 / RealOf<T>(P))));
    }
  }

  auto normalized() const { return matrix().cwiseQuotient(spread(norm(), by_rows ? Each::column : Each::row)); }
  void normalize() const { matrix() = normalized(); }
  auto reverse() const { return reversed(matrix(), !by_rows, by_rows); }
  void reverseInPlace() const { matrix() = reverse(); }
  auto homogeneous() const { return detail::homogeneous<each>(matrix()); }
  auto hnormalized() const { return detail::hnormalized<each>(matrix()); }
  template <class X>
  auto cross(const Eigen::MatrixBase<X>& vector) const {
    return detail::cross<each>(matrix(), vector);
  }

  auto replicate(Index copies) const { return replicate<Dynamic>(copies); }
  template <int Copies>
  auto replicate(Index copies = Copies) const {
    return matrix().template replicate<(by_rows ? 1 : Copies), (by_rows ? Copies : 1)>(by_rows ? 1 : copies,
                                                                                       by_rows ? copies : 1);
  }

  EIGENLIFT_BROADCAST(+, +=, add)
  EIGENLIFT_BROADCAST(-, -=, subtract)
  EIGENLIFT_BROADCAST(*, *=, multiply)
  EIGENLIFT_BROADCAST(/, /=, divide)

  template <class X>
  auto operator=(const Eigen::DenseBase<X>& vector) const {
    return matrix() = spread(vector);
  }

 private:
  /// Eigen 5's VectorwiseOp keeps a reference to its operand. That of 3.4 keeps a copy, which must not be a snapshot.
  static decltype(auto) for_base(const Viewed& leaf) {
    if constexpr (sizeof(Base) < sizeof(Viewed)) {
      return leaf;
    } else {
      return Viewed(place_of(leaf), Holder::view);
    }
  }

  const Place& place() const { return place_of(this->held); }
  Index count_lines() const { return by_rows ? place().window().rows : place().window().cols; }
  auto matrix() const { return Handle<T, Rows, Cols, Kind, How>(place()); }

  template <class U, class X>
  static auto reduced(Reduction reduction, const X& x) {
    return Results<U>(reduce_each(each, reduction, to_operand(x)));
  }
  auto extreme(Reduction reduction) const {
    static_assert(!is_complex<T>, "complex numbers have no minimum or maximum");
    return reduced<T>(reduction, matrix());
  }

  template <class X>
  auto spread(const Eigen::DenseBase<X>& vector, Each as = each) const {
    const Window& window = place().window();
    return Handle<typename X::Scalar, Rows, Cols, Kind>(broadcast(to_operand(vector), as, window.rows, window.cols));
  }
};

#undef EIGENLIFT_BROADCAST

}  // namespace eigenlift::detail
