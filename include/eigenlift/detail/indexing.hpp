// `G(rows, cols)` with Eigen's sequences and lists of indices.
#pragma once

#include <iterator>
#include <type_traits>

#include "eigenlift/detail/coefficients.hpp"

namespace eigenlift::detail {

/// A number, or an expression of `last`.
template <class X>
Index index_in(const X& x, Index size) {
  if constexpr (Eigen::symbolic::is_symbolic<X>::value) {
    return x.eval(Eigen::symbolic::SymbolExpr<Eigen::internal::symbolic_last_tag>() = size - 1);
  } else {
    return static_cast<Index>(x);
  }
}

template <class X>
inline constexpr bool is_number = std::is_convertible_v<X, Index> && !is_eigen<X>;
template <class X>
inline constexpr bool is_one_index = is_number<X> || Eigen::symbolic::is_symbolic<X>::value;

/// What an argument selects among `Size` rows or columns. A run of neighbors gives a view, and any other list a copy.
template <class X, int Size, class = void>
struct Selection {
  static constexpr bool is_run = false;
  static constexpr int size = Dynamic;

  static auto list(const X& x, Index /*bound*/) {
    if constexpr (is_on_device<X>) {
      return x.template cast<Index>();
    } else {
      Eigen::Matrix<Index, Dynamic, 1> indices(static_cast<Index>(std::size(x)));
      for (Index k = 0; k < indices.size(); ++k) indices[k] = static_cast<Index>(x[k]);
      return indices;
    }
  }
};

template <int Size>
struct Selection<Eigen::internal::all_t, Size> {
  static constexpr bool is_run = true;
  static constexpr int size = Size;
  static Index first(Eigen::internal::all_t /*x*/, Index /*bound*/) { return 0; }
  static Index count(Eigen::internal::all_t /*x*/, Index bound) { return bound; }
};

template <class X, int Size>
struct Selection<X, Size, std::enable_if_t<is_one_index<X>>> {
  static constexpr bool is_run = true;
  static constexpr int size = 1;
  static Index first(const X& x, Index bound) { return index_in(x, bound); }
  static Index count(const X& /*x*/, Index /*bound*/) { return 1; }
};

template <class First, class Count, class Step, int Size>
struct Selection<Eigen::ArithmeticSequence<First, Count, Step>, Size> {
  using Sequence = Eigen::ArithmeticSequence<First, Count, Step>;
  static constexpr bool is_run = Eigen::internal::get_fixed_value<Step>::value == 1;
  static constexpr int size = Eigen::internal::get_fixed_value<Count>::value;
  static Index first(const Sequence& x, Index bound) { return index_in(x.firstObject(), bound); }
  static Index count(const Sequence& x, Index bound) { return index_in(x.sizeObject(), bound); }

  template <class T = Index>
  static auto list(const Sequence& x, Index bound) {
    const Index low = first(x, bound);
    const Index high = low + (count(x, bound) - 1) * index_in(x.incrObject(), bound);
    return Handle<T, Dynamic, 1, Eigen::MatrixXpr>(
        evenly_spaced(ScalarType::index, count(x, bound), Number::of(low), Number::of(high)));
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.
#define EIGENLIFT_INDEXED(prefix, signature, ...)                                  \
  prefix decltype(auto) operator() signature { return indexed<How>(__VA_ARGS__); } \
  prefix decltype(auto) operator() signature const { return indexed<Writable::no>(__VA_ARGS__); }
#define EIGENLIFT_TEMPLATE(...) template <__VA_ARGS__>
// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind, Writable How>
class Indexing : public Coefficients<T, Rows, Cols, Kind, How> {
  using Base = Coefficients<T, Rows, Cols, Kind, How>;

  template <Writable Writes, class R, class C>
  decltype(auto) indexed(const R& rows, const C& cols) const {
    using Down = Selection<R, Rows>;
    using Across = Selection<C, Cols>;
    const Index m = this->rows();
    const Index n = this->cols();
    Handle<T, Rows, Cols, Kind, Writes> whole(this->place_);
    if constexpr (is_one_index<R> && is_one_index<C>) {
      return whole(Down::first(rows, m), Across::first(cols, n));
    } else if constexpr (Down::is_run && Across::is_run) {
      return whole.template block<Down::size, Across::size>(Down::first(rows, m), Across::first(cols, n),
                                                            Down::count(rows, m), Across::count(cols, n));
    } else {
      using Picked = Following<T, Down::size, Across::size, Kind, order_for<Rows, Cols, Kind>>;
      const Eigen::internal::all_t all;
      if constexpr (Down::is_run) {
        return Picked(pick(to_operand(whole(rows, all)), Each::column, to_operand(Across::list(cols, n))));
      } else {
        return Picked(pick(to_operand(whole(all, cols)), Each::row, to_operand(Down::list(rows, m))));
      }
    }
  }
  template <Writable Writes, class K>
  decltype(auto) indexed(const K& indices) const {
    static_assert(Rows == 1 || Cols == 1, "one list of indices needs a vector");
    if constexpr (Cols == 1) {
      return indexed<Writes>(indices, 0);
    } else {
      return indexed<Writes>(0, indices);
    }
  }

 public:
  using Base::Base;
  using Base::operator();

  // Those that take arrays are for lists in braces.
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class R, class C, std::enable_if_t<!is_number<R> || !is_number<C>, int> = 0),
                    (const R& rows, const C& cols), rows, cols)
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class R, std::size_t M, class C), (const R (&rows)[M], const C& cols), rows,
                    cols)
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class R, class C, std::size_t N), (const R& rows, const C (&cols)[N]), rows,
                    cols)
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class R, std::size_t M, class C, std::size_t N),
                    (const R (&rows)[M], const C (&cols)[N]), rows, cols)
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class K, std::enable_if_t<!is_number<K>, int> = 0), (const K& indices), indices)
  EIGENLIFT_INDEXED(EIGENLIFT_TEMPLATE(class K, std::size_t N), (const K (&indices)[N]), indices)
};

#undef EIGENLIFT_TEMPLATE
#undef EIGENLIFT_INDEXED

}  // namespace eigenlift::detail
