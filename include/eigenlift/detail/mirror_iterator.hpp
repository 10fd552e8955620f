// An iterator over a device vector's host mirror.
#pragma once

#include <iterator>
#include <utility>

#include "eigenlift/detail/leaf.hpp"

namespace eigenlift::detail {

/// Eigen's iterators refer to the expression that made them. This holds the mirror and a position, so that
/// `G.col(0).begin()` and `G.col(0).end()` pair up, as they do for a host matrix.
template <class T>
class MirrorIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = Index;
  using pointer = void;
  using reference = T;

  MirrorIterator() = default;
  explicit MirrorIterator(HostArray vector) : vector_(std::move(vector)) {
    if (vector_.view.cols != 1) vector_.view = vector_.view.transposed();
  }

  T operator[](Index offset) const { return coefficient<T>(vector_.view, position_ + offset, 0); }
  T operator*() const { return (*this)[0]; }

  MirrorIterator& operator+=(Index offset) {
    position_ += offset;
    return *this;
  }
  MirrorIterator& operator-=(Index offset) { return *this += -offset; }
  MirrorIterator& operator++() { return *this += 1; }
  MirrorIterator& operator--() { return *this -= 1; }
  MirrorIterator operator++(int) { return std::exchange(*this, *this + 1); }
  MirrorIterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend MirrorIterator operator+(MirrorIterator a, Index offset) { return a += offset; }
  friend MirrorIterator operator+(Index offset, MirrorIterator a) { return a += offset; }
  friend MirrorIterator operator-(MirrorIterator a, Index offset) { return a -= offset; }
  friend Index operator-(const MirrorIterator& a, const MirrorIterator& b) { return a.position_ - b.position_; }

  friend bool operator==(const MirrorIterator& a, const MirrorIterator& b) { return a - b == 0; }
  friend bool operator!=(const MirrorIterator& a, const MirrorIterator& b) { return a - b != 0; }
  friend bool operator<(const MirrorIterator& a, const MirrorIterator& b) { return a - b < 0; }
  friend bool operator>(const MirrorIterator& a, const MirrorIterator& b) { return a - b > 0; }
  friend bool operator<=(const MirrorIterator& a, const MirrorIterator& b) { return a - b <= 0; }
  friend bool operator>=(const MirrorIterator& a, const MirrorIterator& b) { return a - b >= 0; }

 private:
  HostArray vector_;
  Index position_ = 0;
};

}  // namespace eigenlift::detail
