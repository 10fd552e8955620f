// Coefficients, pointers and iterators. Those of a matrix or a view lead into the matrix's host copy.
#pragma once

#include <type_traits>

#include "eigenlift/detail/fallbacks.hpp"
#include "eigenlift/detail/index_iterator.hpp"

namespace eigenlift::detail {

/// What an expression gives for a coefficient. A complex number could be assigned to, in vain, unless it is const.
template <class T>
using ReadOnly = std::conditional_t<is_complex<T>, const T, T>;

/// The coefficients of a vector in host memory. They are const, so that a write through `auto&&` is not lost.
template <class T>
struct HostVector {
  std::conditional_t<is_complex<T>, const T, const T&> operator()(Index k) const {
    const View& view = host.view;
    const T& stored = static_cast<const T*>(view.data)[k * (view.cols == 1 ? view.row_stride : view.col_stride)];
    if constexpr (is_complex<T>) {
      if (view.conjugated) return std::conj(stored);
    }
    return stored;
  }
  HostArray host;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.

/// Eigen's ways to name a coefficient, in terms of `at<Writes>`. Each throws ShapeError if there is none.
#define EIGENLIFT_ACCESSOR(signature, ...)                   \
  decltype(auto) signature { return at<true>(__VA_ARGS__); } \
  decltype(auto) signature const { return at<false>(__VA_ARGS__); }
#define EIGENLIFT_ACCESSORS                                                                      \
  EIGENLIFT_ACCESSOR(operator()(Eigen::Index row, Eigen::Index col), row, col)                   \
  EIGENLIFT_ACCESSOR(operator()(Eigen::Index k), k)                                              \
  EIGENLIFT_ACCESSOR(operator[](Eigen::Index k), k)                                              \
  EIGENLIFT_ACCESSOR(x(), 0)                                                                     \
  EIGENLIFT_ACCESSOR(y(), 1)                                                                     \
  EIGENLIFT_ACCESSOR(z(), 2)                                                                     \
  EIGENLIFT_ACCESSOR(w(), 3)                                                                     \
  decltype(auto) coeff(Eigen::Index row, Eigen::Index col) const { return at<false>(row, col); } \
  decltype(auto) coeff(Eigen::Index k) const { return at<false>(k); }

// NOLINTEND(bugprone-macro-parentheses)

template <class T, int Rows, int Cols, class Kind, Writable How>
class Coefficients : public Fallbacks<T, Rows, Cols, Kind> {
  using Base = Fallbacks<T, Rows, Cols, Kind>;
  static constexpr bool lends = How == Writable::fully;
  static constexpr bool by_rows = (order_for<Rows, Cols, Kind> & row_major) != 0;
  static constexpr bool is_vector = Rows == 1 || Cols == 1;

  template <bool Writes>
  using Pointee = std::conditional_t<Writes && lends, T, const T>;
  template <bool Writes>
  using Reference = std::conditional_t<lends, Pointee<Writes>&, ReadOnly<T>>;

  template <template <class, int, int, int, int, int> class Plain>
  using Host = Plain<T, Rows, Cols, by_rows ? Eigen::RowMajor : Eigen::ColMajor, Rows, Cols>;
  using Strides = Eigen::Stride<Dynamic, Dynamic>;

 protected:
  using HostPlain = std::conditional_t<is_array<Kind>, Host<Eigen::Array>, Host<Eigen::Matrix>>;

 private:
  template <bool Writes>
  using HostMap =
      Eigen::Map<std::conditional_t<Writes && lends, HostPlain, const HostPlain>, Eigen::Unaligned, Strides>;
  template <bool Writes>
  using Traversed = std::conditional_t<Writes, HostMap<true>, const HostMap<true>>;  // So that iterators convert.
  template <bool Writes>
  using Iterator =
      std::conditional_t<!is_vector, void,
                         std::conditional_t<lends, Eigen::internal::pointer_based_stl_iterator<Traversed<Writes>>,
                                            IndexIterator<HostVector<T>>>>;

  template <bool Writes>
  Reference<Writes> at(Index row, Index col) const {
    const Place& place = this->place_;
    if constexpr (lends) {
      return *place.template address<T>(row, col, Writes);
    } else {
      if (place.is_addressable()) return conjugated(*place.template address<T>(row, col, false));
      place.check(row, col);
      return coefficient<T>(place.coefficient(row, col).view, 0, 0);
    }
  }
  template <bool Writes>
  Reference<Writes> at(Index k) const {
    const Cell cell = cell_of(k);
    return at<Writes>(cell.row, cell.col);
  }

 public:
  using Base::Base;
  EIGENLIFT_ACCESSORS

  Pointee<true>& coeffRef(Index row, Index col) { return *this->place_.template address<T>(row, col, lends); }
  const T& coeffRef(Index row, Index col) const { return *this->place_.template address<T>(row, col, false); }
  Pointee<true>& coeffRef(Index k) { return coeffRef(cell_of(k).row, cell_of(k).col); }
  const T& coeffRef(Index k) const { return coeffRef(cell_of(k).row, cell_of(k).col); }

  Pointee<true>* data() { return this->place_.template pinned<T>("data()", lends); }
  const T* data() const { return this->place_.template pinned<T>("data()", false); }
  Index rowStride() const { return this->place_.host_layout().row_stride; }
  Index colStride() const { return this->place_.host_layout().col_stride; }
  Index innerStride() const { return by_rows ? colStride() : rowStride(); }
  Index outerStride() const { return by_rows ? rowStride() : colStride(); }

  auto host() { return map<HostMap<true>>("host()", lends); }
  auto host() const { return map<HostMap<false>>("host()", false); }

  using iterator = Iterator<true>;
  using const_iterator = Iterator<false>;
  iterator begin() { return iterator_at<true>(0); }
  iterator end() { return iterator_at<true>(this->size()); }
  const_iterator begin() const { return cbegin(); }
  const_iterator end() const { return cend(); }
  const_iterator cbegin() const { return iterator_at<false>(0); }
  const_iterator cend() const { return iterator_at<false>(this->size()); }

 private:
  T conjugated(const T& stored) const {
    return is_complex<T> && this->place_.conjugated() ? Eigen::numext::conj(stored) : stored;
  }

  /// Coefficient k, counted in the storage order.
  Cell cell_of(Index k) const {
    this->place_.check(k);
    if (Cols == 1 || this->cols() == 1) return {k, 0};
    if (Rows == 1) return {0, k};
    return by_rows ? Cell{k / this->cols(), k % this->cols()} : Cell{k % this->rows(), k / this->rows()};
  }

  template <class Map>
  Map map(const char* operation, bool writes) const {
    return {this->place_.template pinned<T>(operation, writes), this->rows(), this->cols(),
            Strides(outerStride(), innerStride())};
  }

  template <bool Writes>
  Iterator<Writes> iterator_at(Index position) const {
    static_assert(is_vector, "only a vector has iterators; use rowwise(), colwise() or reshaped()");
    constexpr const char* operation = "an iterator";
    const Place& place = this->place_;
    if constexpr (lends) {
      Traversed<Writes> vector = map<HostMap<true>>(operation, Writes);
      return {vector, position};
    } else {
      if (!place.is_addressable()) return {{mirror(place.read(), operation)}, position};
      View host = place.host_layout();
      host.conjugated = is_complex<T> && place.conjugated();
      host.data = (place.conjugated() ? place.conjugate() : place).template pinned<T>(operation, false);
      return {{{host, nullptr}}, position};
    }
  }
};

}  // namespace eigenlift::detail
