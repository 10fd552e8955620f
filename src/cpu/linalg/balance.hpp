// Balancing, which Eigen's general eigensolvers leave out. Their errors are in proportion to the matrix's norm, and
// rows and columns of unlike scales can make that far larger than any eigenvalue.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "src/cpu/linalg/eigen.hpp"

namespace eigenlift::detail::cpu {

/// The similarity B = 2⁻ᵉ D⁻¹ Pᵀ A P D, for a permutation P and a diagonal D of powers of two. It rounds nothing.
class Balance {
 public:
  /// Turns A into B. Without `scales`, D is the identity.
  template <class T>
  Balance(Matrix<T>& a, bool scales) : order_(isolating_order(a)), scales_(Vector<double>::Ones(a.rows())) {
    a = a(order_, order_).eval();
    for (bool changed = scales; changed;) changed = equalize(a);
    const double largest = a.cwiseAbs().maxCoeff();
    unit_ = largest > 0 ? std::ldexp(1.0, std::ilogb(largest)) : 1;
    a *= 1 / unit_;
  }

  /// A's eigenvalues are B's times this.
  double unit() const { return unit_; }

  /// A's unit eigenvectors, from B's of any length.
  Matrix<std::complex<double>> restored(const Matrix<std::complex<double>>& vectors) const {
    Matrix<std::complex<double>> result(vectors.rows(), vectors.cols());
    for (Index j = 0; j < vectors.cols(); ++j) {
      result(order_, j) = (vectors.col(j) * (1 / vectors.col(j).stableNorm())).cwiseProduct(scales_);
      result.col(j) *= 1 / result.col(j).stableNorm();
    }
    return result;
  }

 private:
  /// Moves to the front each column, and to the back each row, that has only its diagonal entry among those that
  /// remain. That entry is an eigenvalue, which the iteration then leaves exact.
  template <class T>
  static std::vector<Index> isolating_order(const Matrix<T>& a) {
    Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> linked = a.array() != T(0);
    linked.matrix().diagonal().setConstant(false);
    Vector<Index> in_row = linked.rowwise().count();
    Vector<Index> in_col = linked.colwise().count().transpose();
    std::vector<Index> order(static_cast<std::size_t>(a.rows()));
    std::iota(order.begin(), order.end(), 0);
    for (auto front = order.begin(), back = order.end();;) {
      const auto found = std::find_if(front, back, [&](Index i) { return in_row[i] == 0 || in_col[i] == 0; });
      if (found == back) return order;
      const Index i = *found;
      std::iter_swap(found, in_col[i] == 0 ? front++ : --back);
      in_row -= linked.col(i).matrix().cast<Index>();
      in_col -= linked.row(i).matrix().transpose().cast<Index>();
    }
  }

  /// One sweep of Parlett and Reinsch's method, which brings each row's length near its column's. As in LAPACK, the
  /// lengths include the diagonal, which spares the eigenvectors a scaling that does the values no good.
  template <class T>
  bool equalize(Matrix<T>& a) {
    constexpr double widest_scale = 0x1p900;
    bool changed = false;
    for (Index i = 0; i < a.rows(); ++i) {
      const double col = a.col(i).stableNorm();
      const double row = a.row(i).stableNorm();
      if (col == 0 || row == 0) continue;
      const double factor = std::ldexp(1.0, static_cast<int>(std::lround((std::log2(row) - std::log2(col)) / 2)));
      const double scale = scales_[i] * factor;
      if (col * factor + row / factor >= 0.95 * (col + row) || scale > widest_scale || scale < 1 / widest_scale)
        continue;
      const T diagonal = a(i, i);
      a.col(i) *= factor;
      a.row(i) *= 1 / factor;
      a(i, i) = diagonal;
      scales_[i] = scale;
      changed = true;
    }
    return changed;
  }

  std::vector<Index> order_;
  Vector<double> scales_;
  double unit_;
};

}  // namespace eigenlift::detail::cpu
