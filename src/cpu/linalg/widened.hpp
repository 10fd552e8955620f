// Eigen's solvers compute spectra in double for every scalar type. That halves the code, and they copy anyway.
#pragma once

#include "src/cpu/linalg/eigen.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu {

/// Calls `f` with a copy of the matrix in double or complex double.
template <class F>
bool with_widened(const View& a, const F& f) {
  return with_field(a.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;
    return f(Matrix<Wide>(as_matrix<T>(a).template cast<Wide>()));
  });
}

/// Writes a result in the precision of `to`, and returns whether it is finite.
template <class Result>
bool narrow_into(const Result& result, const View& to) {
  using Wide = typename Result::Scalar;
  using Narrow = std::conditional_t<is_complex<Wide>, std::complex<float>, float>;
  if (is_single(to.type)) {
    as_matrix<Narrow>(to) = result.template cast<Narrow>();
  } else {
    as_matrix<Wide>(to) = result;
  }
  return result.allFinite();
}

}  // namespace eigenlift::detail::cpu
