// An iterator over values that are made on demand.
#pragma once

#include <iterator>
#include <optional>
#include <utility>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

/// Goes through `source(0)`, `source(1)` and so on. It has its own copy of the source, so that `G.col(0).begin()` and
/// `G.col(0).end()` pair up, as they do for a host matrix.
template <class Source>
class IndexIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using reference = decltype(std::declval<const Source&>()(0));
  using value_type = std::decay_t<reference>;
  using difference_type = Index;
  using pointer = void;

  IndexIterator() = default;
  IndexIterator(Source source, Index position) : source_(std::move(source)), position_(position) {}

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only an iterator that points nowhere has no source.
  reference operator[](Index offset) const { return (*source_)(position_ + offset); }
  reference operator*() const { return (*this)[0]; }

  IndexIterator& operator+=(Index offset) {
    position_ += offset;
    return *this;
  }
  IndexIterator& operator-=(Index offset) { return *this += -offset; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return std::exchange(*this, *this + 1); }
  IndexIterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend IndexIterator operator+(IndexIterator a, Index offset) { return a += offset; }
  friend IndexIterator operator+(Index offset, IndexIterator a) { return a += offset; }
  friend IndexIterator operator-(IndexIterator a, Index offset) { return a -= offset; }
  friend Index operator-(const IndexIterator& a, const IndexIterator& b) { return a.position_ - b.position_; }

  friend bool operator==(const IndexIterator& a, const IndexIterator& b) { return a - b == 0; }
  friend bool operator!=(const IndexIterator& a, const IndexIterator& b) { return a - b != 0; }
  friend bool operator<(const IndexIterator& a, const IndexIterator& b) { return a - b < 0; }
  friend bool operator>(const IndexIterator& a, const IndexIterator& b) { return a - b > 0; }
  friend bool operator<=(const IndexIterator& a, const IndexIterator& b) { return a - b <= 0; }
  friend bool operator>=(const IndexIterator& a, const IndexIterator& b) { return a - b >= 0; }

 private:
  std::optional<Source> source_;
  Index position_ = 0;
};

}  // namespace eigenlift::detail
