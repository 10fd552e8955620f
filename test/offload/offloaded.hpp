// What the tests of offload share. They are a program of their own, since the hooks would reach the others' oracles.
#pragma once

#include <eigenlift/offload.hpp>

// After the hooks.
#include "test/linalg/oracle.hpp"

namespace test {

using Mode = el::detail::offload::Mode;

/// Offload is off outside of one, so that results can be checked with Eigen.
struct InMode {
  explicit InMode(Mode mode) {
    el::reset_stats();
    el::detail::offload::set_mode(mode);
  }
  InMode(const InMode&) = delete;
  InMode& operator=(const InMode&) = delete;
  ~InMode() { el::detail::offload::set_mode(Mode::off); }
};
inline const bool starts_off = (el::detail::offload::set_mode(Mode::off), true);

/// Calls `body` with everything offloaded.
template <class Body>
auto always(const Body& body) {
  const InMode mode(Mode::always);
  return body();
}

/// Each scalar has one storage order as its own, since Eigen's solvers take long to compile.
template <class T>
constexpr bool is_by_rows = std::is_same_v<T, float> || std::is_same_v<T, std::complex<double>>;
template <class T>
using Own = std::conditional_t<is_by_rows<T>, RowMatrix<T>, Matrix<T>>;
template <class T>
using Other = std::conditional_t<is_by_rows<T>, Matrix<T>, RowMatrix<T>>;

/// |a − b| / (n ε scale).
template <class T>
double scaled_error(const Exact& a, const Exact& b, long double scale) {
  const auto n = static_cast<long double>(std::max({a.rows(), a.cols(), Index{1}}));
  return residual(a, b, n * precision<T>.epsilon * scale);
}

}  // namespace test
