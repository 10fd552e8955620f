// Jacobi's method on one member of a batch, for any launcher. Its right vectors are products of rotations, so they are
// orthogonal whatever the matrix, and need no probe.
#pragma once

#include <cmath>

#include "src/dense/probe_kernels.hpp"
#include "src/ops/kernels.hpp"
#include "src/runtime/team.hpp"

namespace eigenlift::detail {

/// Makes [α g; ḡ β] diagonal.
template <class T, class Real = RealPart<T>>
struct Rotation {
  Real c = 1;
  T s = 0;
  Real first = 0;  ///< The new diagonal.
  Real second = 0;
  bool rotates = false;

  Rotation() = default;
  template <class Wide>
  EIGENLIFT_HOST_DEVICE Rotation(double alpha, double beta, Wide g) : rotates(true) {
    const double size = sqrt(formulas::squared_magnitude(g));
    const double zeta = (beta - alpha) / (2 * size);
    const double t = (zeta < 0 ? -1 : 1) / (fabs(zeta) + sqrt(1 + zeta * zeta));
    const double cosine = 1 / sqrt(1 + t * t);
    c = Real(cosine);
    s = T(g * (cosine * t / size));
    first = Real(alpha) - Real(t * size);
    second = Real(beta) + Real(t * size);
  }

  /// To two entries of a row, or `from_left`, of a column.
  EIGENLIFT_HOST_DEVICE void apply(T& x, T& y, bool from_left = false) const {
    const T before = x;
    x = c * before - conjugate_if(!from_left, s) * y;
    y = conjugate_if(from_left, s) * before + c * y;
  }
};

/// Works in place: `a` ends as the left vectors, unless it is Hermitian. The members of a team share out the rows.
template <class T, class Team, class Matrix>
class Jacobi {
  using Real = RealPart<T>;
  using Wide = decltype(widen(T()));
  static constexpr Real epsilon = Real(1) / Real(typename Format<Real>::Bits{1} << Format<Real>::fraction_bits);
  /// A column shorter than this is all rounding.
  static constexpr double negligible = epsilon / 16;
  static constexpr int most_sweeps = 60;  ///< It converges quadratically, in five to ten.

 public:
  EIGENLIFT_HOST_DEVICE Jacobi(const JacobiJob& job, Index member, Team team, Matrix a, Matrix v)
      : team_(team),
        a_(a),
        v_(v),
        values_(job.values),
        m_(job.matrices.rows),
        n_(job.matrices.cols),
        k_(member),
        hermitian_(job.left.data == nullptr) {}

  /// `sweep()` takes each pair of columns once, and returns whether it rotated any.
  template <class Sweep>
  EIGENLIFT_HOST_DEVICE void run(const Sweep& sweep) const {
    const int exponent = start();
    for (int done = 0; done < most_sweeps && sweep();) ++done;
    team_.for_each(n_, [&](Index j) { value(j) = Real(hermitian_ ? real_of(a_(j, j)) : sqrt(real_of(dot(j, j)))); });
    sort();
    team_.wait();
    for (Index j = 0; !hermitian_ && j < n_; ++j) find_left_vector(j);
    team_.for_each(n_, [&](Index j) { value(j) = times_power_of_two(value(j), exponent); });
  }

  /// What two columns still need.
  EIGENLIFT_HOST_DEVICE Rotation<T> rotation_for(Index p, Index q) const {
    Wide alpha = 0;
    Wide beta = 0;
    Wide g = 0;
    if (hermitian_) {
      alpha = Wide(a_(p, p));
      beta = Wide(a_(q, q));
      g = Wide(a_(p, q));
    }
    for (Index i = 0; !hermitian_ && i < m_; ++i) {
      const Wide x(a_(i, p));
      const Wide y(a_(i, q));
      alpha += formulas::squared_magnitude(x);
      beta += formulas::squared_magnitude(y);
      g += conjugate_if(true, x) * y;
    }
    constexpr double square = double{epsilon} * epsilon;
    const double both = fabs(real_of(alpha) * real_of(beta));
    const double tolerance = epsilon + 0x1p-52 * sqrt(static_cast<double>(m_));  // With the error of the sum.
    if (!hermitian_ && smaller(real_of(alpha), real_of(beta)) <= negligible * negligible) return {};
    if (formulas::squared_magnitude(g) <= (hermitian_ ? square / 4 * (both + square) : tolerance * tolerance * both))
      return {};
    return {real_of(alpha), real_of(beta), g};
  }

  /// The last step of a Hermitian matrix's rotation.
  EIGENLIFT_HOST_DEVICE void settle(const Rotation<T>& rotation, Index p, Index q) const {
    a_(p, p) = T(rotation.first);
    a_(q, q) = T(rotation.second);
    a_(p, q) = a_(q, p) = T(0);
  }

  /// A sweep for one thread.
  EIGENLIFT_HOST_DEVICE bool sweep_in_turn() const {
    bool rotated = false;
    for (Index p = 0; p < n_; ++p) {
      for (Index q = p + 1; q < n_; ++q) {
        const Rotation<T> rotation = rotation_for(p, q);
        if (!rotation.rotates) continue;
        rotated = true;
        for (Index i = 0; i < n_; ++i) rotation.apply(v_(i, p), v_(i, q));
        for (Index i = 0; i < m_; ++i) rotation.apply(a_(i, p), a_(i, q));
        if (!hermitian_) continue;
        for (Index i = 0; i < n_; ++i) {
          a_(p, i) = conjugate_if(true, a_(i, p));
          a_(q, i) = conjugate_if(true, a_(i, q));
        }
        settle(rotation, p, q);
      }
    }
    return rotated;
  }

 private:
  template <class X>
  static EIGENLIFT_HOST_DEVICE double real_of(X x) {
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

  EIGENLIFT_HOST_DEVICE Real& value(Index j) const { return values_(j, 0, k_); }

  template <class Sharers = Solo>
  EIGENLIFT_HOST_DEVICE Wide dot(Index p, Index q, Sharers sharers = {}) const {
    Wide sum = 0;
    sharers.for_each(m_, [&](Index i) { sum += conjugate_if(true, Wide(a_(i, p))) * Wide(a_(i, q)); });
    if constexpr (has_parts<T>)
      return {sharers.sum(sum.real()), sharers.sum(sum.imag())};
    else
      return sharers.sum(sum);
  }

  /// Brings the largest entry near 1, and returns the exponent that undoes that.
  EIGENLIFT_HOST_DEVICE int start() const {
    std::uint64_t own = 0;
    for (Index j = 0; j < n_; ++j) team_.for_each(m_, [&](Index i) { own = larger(own, magnitude_key(a_(i, j))); });
    const double largest = team_.largest(bit_cast<double>(own));
    const int exponent = largest == 0 ? 0 : ilogb(largest);
    for (Index j = 0; j < n_; ++j) {
      team_.for_each(m_, [&](Index i) {
        a_(i, j) = hermitian_ && i < j ? conjugate_if(true, a_(j, i)) : times_power_of_two(a_(i, j), -exponent);
        if (i < n_) v_(i, j) = T(i == j ? 1 : 0);
      });
    }
    return exponent;
  }

  EIGENLIFT_HOST_DEVICE void sort() const {
    for (Index j = 0; j < n_; ++j) {
      Index first = j;
      Real best = value(j);
      for (Index other = j + 1; other < n_; ++other) {
        const Real next = value(other);
        if (hermitian_ ? next < best : next > best) first = other;
        if (first == other) best = next;
      }
      if (first == j) continue;
      team_.for_each(n_, [&](Index i) { exchange(v_(i, j), v_(i, first)); });
      team_.for_each(m_, [&](Index i) {
        exchange(a_(i, j), a_(i, first));
        if (i == 0) exchange(value(j), value(first));
      });
    }
  }

  /// Scales column j to length 1. In place of a negligible one it takes the axis that the earlier vectors cover least,
  /// and frees that of them.
  EIGENLIFT_HOST_DEVICE void find_left_vector(Index j) const {
    Real length = value(j);
    if (length <= 2 * negligible) {
      Index axis = 0;
      double most = -1;
      team_.for_each(m_, [&](Index i) {
        Real free = 2;
        for (Index earlier = 0; earlier < j; ++earlier) free -= formulas::squared_magnitude(a_(i, earlier));
        axis = free > most ? i : axis;
        most = larger<double>(most, free);
      });
      const bool wins = team_.largest(larger(most, 0.0)) == most;
      axis = static_cast<Index>(team_.largest(wins ? static_cast<double>(axis) : 0));
      team_.for_each(m_, [&](Index i) { a_(i, j) = T(i == axis ? 1 : 0); });
      for (Index turn = 0; turn < 2 * j; ++turn) {  // Twice is enough.
        const Index earlier = turn < j ? turn : turn - j;
        const T overlap(dot(earlier, j, team_));
        team_.for_each(m_, [&](Index i) { a_(i, j) -= overlap * a_(i, earlier); });
      }
      length = Real(sqrt(real_of(dot(j, j, team_))));
    }
    team_.for_each(m_, [&](Index i) { a_(i, j) /= length; });
  }

  const Team team_;
  const Matrix a_;
  const Matrix v_;
  const Strided<Real> values_;
  const Index m_;
  const Index n_;
  const Index k_;
  const bool hermitian_;
};

/// A matrix in a thread's own memory, which a GPU lays out so that a warp reads it together.
template <class T>
struct TinyMatrix {
  static constexpr int most_rows = 4;
  T* data;

  EIGENLIFT_HOST_DEVICE T& operator()(Index i, Index j) const { return data[int(i) + most_rows * int(j)]; }
};

template <class T>
EIGENLIFT_HOST_DEVICE void solve_alone(const JacobiJob& job, Index member, Strided<T> a, Strided<T> v, Strided<T> u) {
  const auto copy = [&](const auto& from, const auto& to, Index rows) {
    for (Index j = 0; j < job.matrices.cols; ++j) {
      for (Index i = 0; i < rows; ++i) to(i, j) = from(i, j);
    }
  };
  const auto solve = [&](auto work, auto right) {
    const Jacobi<T, Solo, decltype(work)> jacobi(job, member, {}, work, right);
    jacobi.run([&] { return jacobi.sweep_in_turn(); });
    if (job.left.data != nullptr) copy(work, u, job.matrices.rows);
  };
  constexpr int side = TinyMatrix<T>::most_rows;
  if (job.matrices.rows > side) return solve(a, v);
  T own[2][side * side] = {};
  copy(a, TinyMatrix<T>{own[0]}, job.matrices.rows);
  solve(TinyMatrix<T>{own[0]}, TinyMatrix<T>{own[1]});
  copy(TinyMatrix<T>{own[1]}, v, job.matrices.cols);
}

/// With a thread to each member.
template <class Launcher>
void run_jacobi(const Launcher& launcher, const JacobiJob& given) {
  const JacobiJob job = given;
  const View& all = job.matrices;
  const auto kernel = [=] EIGENLIFT_KERNEL(auto a, auto v, auto u, Index member, Index /*col*/, Index /*count*/) {
    a.data = &a(0, 0, member);
    v.data = &v(0, 0, member);
    if (u.data != nullptr) u.data = &u(0, 0, member);
    solve_alone(job, member, a, v, u);
  };
  run_kernel<Over::fields>(launcher, {all.count, 1, 1, 15 * static_cast<double>(all.rows * all.cols * all.cols)},
                           kernel, all, job.right, job.left);
}

}  // namespace eigenlift::detail
