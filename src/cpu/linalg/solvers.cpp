// Cholesky and LU. The routines behind Eigen's classes work in place, and name the pivot that failed.
#include "src/cpu/linalg/eigen.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>
#include <vector>

#include "src/cpu/linalg/backend.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// `factorize(tag, member)` returns the bad pivot, or a negative number.
template <class Factorize>
std::optional<BadPivot> factorize_each(const View& a, const Factorize& factorize) {
  std::vector<Index> pivots(static_cast<std::size_t>(a.count));
  for_each_member(a, a.rows, [&](Index k) {
    pivots[static_cast<std::size_t>(k)] = with_field(a.type, [&](auto tag) { return factorize(tag, k); });
  });
  const auto bad = std::find_if(pivots.begin(), pivots.end(), [](Index pivot) { return pivot >= 0; });
  if (bad == pivots.end()) return std::nullopt;
  return BadPivot{bad - pivots.begin(), *bad};
}

}  // namespace

std::optional<BadPivot> CpuLinalg::cholesky(const View& a) {
  count_wait();
  return factorize_each(a, [&](auto tag, Index k) {
    using T = typename decltype(tag)::type;
    auto matrix = as_matrix<T>(a.member(k));
    return Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(matrix);
  });
}

void CpuLinalg::solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) {
  for_each_member(b, a.rows, [&](Index k) { cpu::solve_triangular(a.member(k), triangle, diagonal, b.member(k)); });
}

std::optional<BadPivot> CpuLinalg::lu(const View& a, const View& swaps) {
  count_wait();
  return factorize_each(a, [&](auto tag, Index k) {
    using T = typename decltype(tag)::type;
    auto matrix = as_matrix<T>(a.member(k));
    auto rows = as_vector<Index>(swaps.member(k));
    Index exchanges = 0;
    const Index pivot = Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, Index>::blocked_lu(
        a.rows, a.cols, matrix.data(), matrix.outerStride(), rows.data(), exchanges);
    rows.array() += 1;  // LAPACK counts from 1.
    return pivot;
  });
}

void CpuLinalg::solve_lu(const View& a, const View& swaps, const View& b) {
  for_each_member(b, a.rows, [&](Index k) {
    const auto rows = as_vector<Index>(swaps.member(k));
    with_field(b.type, [&](auto tag) {
      auto sides = as_matrix<typename decltype(tag)::type>(b.member(k));
      for (Index j = 0; j < b.cols; ++j) {
        for (Index i = 0; i < b.rows; ++i) std::swap(sides(i, j), sides(rows[i] - 1, j));
      }
    });
    cpu::solve_triangular(a.member(k), Triangle::lower, Diagonal::unit, b.member(k));
    cpu::solve_triangular(a.member(k), Triangle::upper, Diagonal::stored, b.member(k));
  });
}

}  // namespace eigenlift::detail::cpu
