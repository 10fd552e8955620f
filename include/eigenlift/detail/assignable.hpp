// What Eigen offers as a view, and the device's windows cannot show: `reverse()`, `reshaped()`, `real()` and `imag()`.
#pragma once

#include <utility>

#include "eigenlift/detail/pairing.hpp"

namespace eigenlift::detail {

/// An expression that can be assigned to as a whole. `store(value)` writes what it was made from.
template <class Shown, class Store>
class Assignable : public Shown {
 public:
  Assignable(Value shown, Store store) : Shown(std::move(shown)), store_(std::move(store)) {}
  Assignable(const Assignable&) = default;

  Assignable& operator=(const Assignable& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    *this = static_cast<const Shown&>(other);
    return *this;
  }
  template <class X>
  Assignable& operator=(const X& other) {
    const typename Shown::DevicePlain value = other;  // NOLINT(performance-unnecessary-copy-initialization)
    if (value.rows() != this->rows() || value.cols() != this->cols())
      throw_cannot_assign(value.rows(), value.cols(), this->rows(), this->cols());
    store_(value);
    this->place_ = Place(snapshot(to_operand(value)));
    return *this;
  }
  template <class X>
  Assignable& operator+=(const X& other) {
    return *this = *this + other;
  }
  template <class X>
  Assignable& operator-=(const X& other) {
    return *this = *this - other;
  }
  template <class X>
  Assignable& operator*=(const X& other) {
    return *this = *this * other;
  }
  Assignable& setZero() { return *this = Shown::DevicePlain::Zero(this->rows(), this->cols()); }

 private:
  Store store_;
};

template <class Shown, class Store>
auto assignable(Value shown, Store store) {
  return Assignable<Shown, Store>(std::move(shown), std::move(store));
}

}  // namespace eigenlift::detail
