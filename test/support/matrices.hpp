// Seeded matrices, and exact comparison.
#pragma once

#include <eigenlift/eigenlift.hpp>
#include <limits>
#include <random>

#include "test/support/suite.hpp"

namespace test {

using Eigen::Index;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using Real = typename Eigen::NumTraits<T>::Real;

template <class T>
constexpr Real<T> quiet_nan = std::numeric_limits<Real<T>>::quiet_NaN();
template <class T>
constexpr Real<T> infinity = std::numeric_limits<Real<T>>::infinity();

/// The relative error that a distance may have.
template <class T>
constexpr double promised = sizeof(T) == 4 ? 1e-5 : 1e-11;

/// Standard normal entries.
template <class T>
Matrix<T> gaussian(Index rows, Index cols, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<Real<T>> normal;
  Matrix<T> result(rows, cols);
  auto* parts = reinterpret_cast<Real<T>*>(result.data());
  for (Index k = 0; k < result.size() * (Eigen::NumTraits<T>::IsComplex ? 2 : 1); ++k) parts[k] = normal(random);
  return result;
}

/// Whether the shapes and all entries are equal, with NaN equal to NaN.
template <class T>
bool same_values(const Matrix<T>& a, const Matrix<T>& b) {
  if (a.rows() != b.rows() || a.cols() != b.cols()) return false;
  for (Index k = 0; k < a.size(); ++k) {
    if (a(k) != b(k) && !(Eigen::numext::isnan(a(k)) && Eigen::numext::isnan(b(k)))) return false;
  }
  return true;
}

/// The same for any two expressions. Each one on the device costs a download.
template <class A, class B>
bool same(const A& a, const B& b) {
  using T = typename A::Scalar;
  return same_values<T>(Matrix<T>(a), Matrix<T>(b));
}

}  // namespace test
