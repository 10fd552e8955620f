// Products and vector reductions.
#include <algorithm>
#include <limits>

#include "src/cpu/areas.hpp"
#include "src/cpu/linalg/backend.hpp"
#include "src/cpu/linalg/eigen.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// A vector is reduced in chunks this long, whose results are combined in double. So the error does not grow with
/// the length, nor do the bits depend on the number of threads.
constexpr Index chunk_size = 1024;

template <class T>
using Chunk = Eigen::Matrix<T, Eigen::Dynamic, 1, 0, chunk_size>;

template <class T>
Chunk<T> chunk_of(const View& x, Index k) {
  const View part = x.block(k * chunk_size, 0, std::min(chunk_size, x.rows - k * chunk_size), 1);
  if (part.row_stride == 1) return as_vector<T>(part);
  return Eigen::Map<Vector<T>, 0, Eigen::InnerStride<>>(static_cast<T*>(part.data), part.rows,
                                                        Eigen::InnerStride<>(part.row_stride));
}

/// Eigen's `stableNorm` can overlook a NaN among zeros.
template <class Real>
double length_of(const Real* values, Index size) {
  const Eigen::Map<const Vector<Real>> x(values, size);
  return x.hasNaN() ? std::numeric_limits<double>::quiet_NaN() : double{x.stableNorm()};
}

/// The results of `reduce(tag, k)` for each chunk of x.
template <class Result, class Reduce>
Vector<Result> by_chunks(const View& x, const Reduce& reduce) {
  Vector<Result> results(divide_up(x.rows, chunk_size));
  with_field(x.type, [&](auto tag) {
    parallel_for(results.size(), threads_for(0.1 * static_cast<double>(x.bytes())),
                 [&](Index k, int /*worker*/) { results[k] = reduce(tag, k); });
  });
  return results;
}

}  // namespace

void CpuLinalg::gemm(Number alpha, const View& a, const View& b, Number beta, const View& c) {
  for_each_member(c, a.cols, [&](Index k) {
    with_field(c.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if (beta.as<T>() == T(0)) {
        as_matrix<T>(c.member(k)).setZero();
      } else if (beta.as<T>() != T(1)) {
        as_matrix<T>(c.member(k)) *= beta.as<T>();
      }
    });
    multiply(alpha, a.member(k), b.member(k), c.member(k));
  });
}

double CpuLinalg::asum(const View& x) {
  const auto sum = [&](auto tag, Index k) {
    const auto chunk = chunk_of<typename decltype(tag)::type>(x, k);
    if constexpr (is_complex<typename decltype(tag)::type>) {
      return (chunk.real().cwiseAbs() + chunk.imag().cwiseAbs()).sum();
    } else {
      return chunk.cwiseAbs().sum();
    }
  };
  return by_chunks<double>(x, sum).sum();
}

double CpuLinalg::norm(const View& x) {
  const auto length = [&](auto tag, Index k) {
    using T = typename decltype(tag)::type;
    using Real = typename Eigen::NumTraits<T>::Real;
    const Chunk<T> chunk = chunk_of<T>(x, k);
    return length_of(reinterpret_cast<const Real*>(chunk.data()), (is_complex<T> ? 2 : 1) * chunk.size());
  };
  const Vector<double> lengths = by_chunks<double>(x, length);
  return length_of(lengths.data(), lengths.size());
}

std::complex<double> CpuLinalg::dot(const View& x, const View& y) {
  const auto sum = [&](auto tag, Index k) {
    using T = typename decltype(tag)::type;
    return x.conjugated ? chunk_of<T>(x, k).dot(chunk_of<T>(y, k))
                        : chunk_of<T>(x, k).cwiseProduct(chunk_of<T>(y, k)).sum();
  };
  return by_chunks<std::complex<double>>(x, sum).sum();
}

LinalgBackend& linalg() {
  static auto* const backend = new CpuLinalg();  // Outlives every global object.
  return *backend;
}

}  // namespace eigenlift::detail::cpu
