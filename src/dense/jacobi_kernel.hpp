// Jacobi's method on one member of a batch, written once for any launcher. Its vectors are products of rotations, so
// they are orthogonal whatever the matrix, and need no probe.
#pragma once

#include <cmath>

#include "src/dense/probe_kernels.hpp"
#include "src/ops/kernels.hpp"

namespace eigenlift::detail {

template <class T>
class JacobiMember {
  using Real = RealPart<T>;
  using Wide = decltype(widen(T()));
  static constexpr Real epsilon = Real(1) / Real(typename Format<Real>::Bits{1} << Format<Real>::fraction_bits);
  static constexpr int most_sweeps = 60;  ///< It converges quadratically, in about five.

 public:
  EIGENLIFT_HOST_DEVICE JacobiMember(const JacobiJob& job, Index member)
      : a_(job.matrices),
        values_(job.values),
        u_(job.left),
        v_(job.right),
        m_(job.matrices.rows),
        n_(job.matrices.cols),
        k_(member) {}

  EIGENLIFT_HOST_DEVICE void run() {
    const bool hermitian = u_.data == nullptr;
    const int exponent = start(hermitian);
    bool rotated = true;
    for (int sweep = 0; rotated && sweep < most_sweeps; ++sweep) {
      rotated = false;
      for (Index p = 0; p < n_; ++p) {
        for (Index q = p + 1; q < n_; ++q) rotated |= hermitian ? eliminate(p, q) : orthogonalize(p, q);
      }
    }
    for (Index j = 0; j < n_; ++j) value(j) = hermitian ? real_of(a(j, j)) : Real(sqrt(real_of(dot(a_, j, j))));
    sort(hermitian);
    for (Index j = 0; !hermitian && j < n_; ++j) find_left_vector(j);
    for (Index j = 0; j < n_; ++j) value(j) = times_power_of_two(value(j), exponent);
  }

 private:
  /// Makes [α g; ḡ β] diagonal.
  struct Rotation {
    Real c;
    T s;
    Real shift;  ///< From α to β.

    EIGENLIFT_HOST_DEVICE Rotation(double alpha, double beta, Wide g) {
      const double size = sqrt(formulas::squared_magnitude(g));
      const double zeta = (beta - alpha) / (2 * size);
      const double t = (zeta < 0 ? -1 : 1) / (fabs(zeta) + sqrt(1 + zeta * zeta));
      const double cosine = 1 / sqrt(1 + t * t);
      c = Real(cosine);
      s = T(g * (cosine * t / size));
      shift = Real(t * size);
    }
    EIGENLIFT_HOST_DEVICE void apply(T& first, T& second) const {
      const T before = first;
      first = c * before - conjugate_if(true, s) * second;
      second = s * before + c * second;
    }
  };

  template <class X>
  static EIGENLIFT_HOST_DEVICE auto real_of(X x) {
    if constexpr (has_parts<X>)
      return x.real();
    else
      return x;
  }
  template <class X>
  static EIGENLIFT_HOST_DEVICE void exchange(X& x, X& y) {
    const X first = x;
    x = y;
    y = first;
  }

  EIGENLIFT_HOST_DEVICE T& a(Index i, Index j) const { return a_(i, j, k_); }
  EIGENLIFT_HOST_DEVICE Real& value(Index j) const { return values_(j, 0, k_); }
  EIGENLIFT_HOST_DEVICE Wide dot(const Strided<T>& x, Index p, Index q) const {
    Wide sum = 0;
    for (Index i = 0; i < m_; ++i) sum += conjugate_if(true, Wide(x(i, p, k_))) * Wide(x(i, q, k_));
    return sum;
  }

  /// Brings the largest entry near 1, and returns the exponent that undoes that.
  EIGENLIFT_HOST_DEVICE int start(bool hermitian) const {
    std::uint64_t largest = 0;
    for (Index j = 0; j < n_; ++j) {
      for (Index i = 0; i < m_; ++i) largest = larger(largest, magnitude_key(a(i, j)));
    }
    const int exponent = largest == 0 ? 0 : ilogb(bit_cast<double>(largest));
    for (Index j = 0; j < n_; ++j) {
      for (Index i = 0; i < m_; ++i)
        a(i, j) = hermitian && i < j ? conjugate_if(true, a(j, i)) : times_power_of_two(a(i, j), -exponent);
      for (Index i = 0; i < n_; ++i) v_(i, j, k_) = T(i == j ? 1 : 0);
    }
    return exponent;
  }

  // These two return whether they rotated.

  EIGENLIFT_HOST_DEVICE bool eliminate(Index p, Index q) const {
    const double alpha = real_of(a(p, p));
    const double beta = real_of(a(q, q));
    const Wide g(a(p, q));
    constexpr double square = double{epsilon} * epsilon;
    if (formulas::squared_magnitude(g) <= square / 4 * (fabs(alpha * beta) + square)) return false;
    const Rotation rotation(alpha, beta, g);
    for (Index i = 0; i < n_; ++i) {
      rotation.apply(v_(i, p, k_), v_(i, q, k_));
      if (i == p || i == q) continue;
      rotation.apply(a(i, p), a(i, q));
      a(p, i) = conjugate_if(true, a(i, p));
      a(q, i) = conjugate_if(true, a(i, q));
    }
    a(p, p) = T(Real(alpha) - rotation.shift);
    a(q, q) = T(Real(beta) + rotation.shift);
    a(p, q) = a(q, p) = T(0);
    return true;
  }

  /// A column shorter than this is all rounding.
  static constexpr double negligible = epsilon / 16;

  EIGENLIFT_HOST_DEVICE bool orthogonalize(Index p, Index q) const {
    const double alpha = real_of(dot(a_, p, p));
    const double beta = real_of(dot(a_, q, q));
    const Wide g = dot(a_, p, q);
    const double tolerance = epsilon + 0x1p-52 * sqrt(static_cast<double>(m_));  // With the error of the sum.
    if (smaller(alpha, beta) <= negligible * negligible ||
        formulas::squared_magnitude(g) <= tolerance * tolerance * alpha * beta)
      return false;
    const Rotation rotation(alpha, beta, g);
    for (Index i = 0; i < m_; ++i) rotation.apply(a(i, p), a(i, q));
    for (Index i = 0; i < n_; ++i) rotation.apply(v_(i, p, k_), v_(i, q, k_));
    return true;
  }

  EIGENLIFT_HOST_DEVICE void sort(bool ascending) const {
    for (Index j = 0; j < n_; ++j) {
      Index first = j;
      for (Index other = j + 1; other < n_; ++other)
        first = (ascending ? value(other) < value(first) : value(other) > value(first)) ? other : first;
      if (first == j) continue;
      exchange(value(j), value(first));
      for (Index i = 0; i < m_; ++i) exchange(a(i, j), a(i, first));
      for (Index i = 0; i < n_; ++i) exchange(v_(i, j, k_), v_(i, first, k_));
    }
  }

  /// The direction of column j. In place of a negligible one it takes the axis that the earlier vectors cover least,
  /// and frees that of them.
  EIGENLIFT_HOST_DEVICE void find_left_vector(Index j) const {
    if (value(j) > 2 * negligible) {
      for (Index i = 0; i < m_; ++i) u_(i, j, k_) = a(i, j) / value(j);
      return;
    }
    Index axis = 0;
    Real least = 2;
    for (Index i = 0; i < m_; ++i) {
      Real covered = 0;
      for (Index earlier = 0; earlier < j; ++earlier) covered += formulas::squared_magnitude(u_(i, earlier, k_));
      axis = covered < least ? i : axis;
      least = smaller(least, covered);
    }
    for (Index i = 0; i < m_; ++i) u_(i, j, k_) = T(i == axis ? 1 : 0);
    for (Index turn = 0; turn < 2 * j; ++turn) {  // Twice is enough.
      const T overlap(dot(u_, turn % j, j));
      for (Index i = 0; i < m_; ++i) u_(i, j, k_) -= overlap * u_(i, turn % j, k_);
    }
    const auto length = Real(sqrt(real_of(dot(u_, j, j))));
    for (Index i = 0; i < m_; ++i) u_(i, j, k_) /= length;
  }

  const Strided<T> a_;
  const Strided<Real> values_;
  const Strided<T> u_;
  const Strided<T> v_;
  const Index m_;
  const Index n_;
  const Index k_;
};

template <class Launcher>
void run_jacobi(const Launcher& launcher, const JacobiJob& given) {
  const JacobiJob job = given;
  const View& a = job.matrices;
  const auto kernel = [=] EIGENLIFT_KERNEL(auto matrices, Index member, Index /*col*/, Index /*count*/) {
    JacobiMember<ScalarIn<decltype(matrices)>>(job, member).run();
  };
  run_kernel<Over::fields>(launcher, {a.count, 1, 1, 15 * static_cast<double>(a.rows * a.cols * a.cols)}, kernel, a);
}

}  // namespace eigenlift::detail
