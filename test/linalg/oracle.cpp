#include "test/linalg/oracle.hpp"

#include <algorithm>
#include <cmath>

namespace test {
namespace {

Exact noise(Index rows, Index cols, unsigned seed, bool complex) {
  return complex ? widen(gaussian<std::complex<double>>(rows, cols, seed)) : widen(gaussian<double>(rows, cols, seed));
}

/// Gram-Schmidt, twice over.
Exact orthonormal(Index rows, Index cols, unsigned seed, bool complex) {
  Exact q = noise(rows, cols, seed, complex);
  for (Index j = 0; j < cols; ++j) {
    for (Index k = 0; k < 2 * j; ++k) q.col(j) -= q.col(k % j).dot(q.col(j)) * q.col(k % j);
    q.col(j) /= q.col(j).norm();
  }
  return q;
}

Exact with_spectrum(Index rows, Index cols, const std::vector<long double>& values, bool complex, bool hermitian) {
  const auto k = static_cast<Index>(values.size());
  Exact left = orthonormal(rows, k, 1, complex);
  for (Index j = 0; j < k; ++j) left.col(j) *= values[static_cast<std::size_t>(j)];
  return times(left, adjoint(orthonormal(cols, k, hermitian ? 1 : 2, complex)));
}

/// From 1 down to 1 / condition, in equal ratios.
std::vector<long double> graded(Index count, long double condition) {
  std::vector<long double> values(count);
  for (Index k = 0; k < count; ++k)
    values[k] =
        std::pow(condition, -static_cast<long double>(k) / static_cast<long double>(std::max<Index>(count - 1, 1)));
  return values;
}

std::vector<Sample> conditioned_samples(Index rows, Index cols, Precision precision, bool hermitian) {
  const Index k = std::min(rows, cols);
  const auto make = [&](const std::vector<long double>& values) {
    return with_spectrum(rows, cols, values, precision.complex, hermitian);
  };
  Exact steps = Exact::Identity(rows, cols);
  for (Index j = 0; j < k; ++j) steps(j, j) = static_cast<long double>(1 + j * 7 % 5);
  std::vector<long double> clustered = graded(k, 1 + 100 * precision.epsilon);
  for (std::size_t j = clustered.size() / 2; j < clustered.size(); ++j) clustered[j] /= 8;
  const Exact mild = make(graded(k, 2));
  const long double tiny = 4 * precision.smallest / precision.epsilon;
  return {{"identity", Exact::Identity(rows, cols)},
          {"diagonal", steps},
          {"clustered", make(clustered)},
          {"condition 2", mild},
          {"condition sqrt(0.1 / eps)", make(graded(k, std::sqrt(0.1L / precision.epsilon)))},
          {"condition 0.1 / eps", make(graded(k, 0.1L / precision.epsilon))},
          {"near underflow", mild * tiny},
          {"near overflow", mild / tiny}};
}

}  // namespace

Exact with_singular_values(Index rows, Index cols, const std::vector<long double>& values, bool complex) {
  return with_spectrum(rows, cols, values, complex, false);
}

std::vector<Sample> full_rank_samples(Index rows, Index cols, Precision precision) {
  std::vector<Sample> samples = conditioned_samples(rows, cols, precision, false);
  const Exact dominant = noise(rows, cols, 3, precision.complex) + 9 * Exact::Identity(rows, cols);
  samples.push_back({"upper", dominant.triangularView<Eigen::Upper>()});
  samples.push_back({"lower", dominant.triangularView<Eigen::Lower>()});
  return samples;
}

std::vector<Sample> definite_samples(Index n, Precision precision) {
  std::vector<Sample> samples = conditioned_samples(n, n, precision, true);
  for (Sample& sample : samples) sample.matrix = (sample.matrix + adjoint(sample.matrix)) * 0.5L;
  return samples;
}

std::vector<Sample> all_samples(Index rows, Index cols, Precision precision) {
  std::vector<Sample> samples = full_rank_samples(rows, cols, precision);
  Exact nilpotent = Exact::Zero(rows, cols);
  for (Index j = 1; j < std::min(rows + 1, cols); ++j) nilpotent(j - 1, j) = 1;
  samples.push_back({"zero", Exact::Zero(rows, cols)});
  samples.push_back({"ones", Exact::Ones(rows, cols)});
  samples.push_back({"nilpotent", nilpotent});
  samples.push_back({"Jordan", nilpotent + Exact::Identity(rows, cols)});
  samples.push_back({"Jordan, nearly singular", nilpotent + Exact::Identity(rows, cols) * 0.25L});
  const Exact hidden = Exact::Identity(rows, cols) * 2.0L - Exact::Ones(rows, cols);
  samples.push_back({"nearly singular with no small pivot", hidden.triangularView<Eigen::Upper>()});
  samples.push_back(
      {"half rank", with_singular_values(rows, cols, graded(std::min(rows, cols) / 2, 10), precision.complex)});
  return samples;
}

std::vector<Sample> degenerate_samples(Index rows, Index cols, Precision precision) {
  const auto sample = [&](const char* kind, auto entry) {
    Exact matrix(rows, cols);
    for (Index k = 0; k < matrix.size(); ++k) matrix(k) = entry(k % rows, k / rows);
    return Sample{kind, matrix};
  };
  const long double faint = std::sqrt(precision.smallest * precision.epsilon) * 8;  // Its square is barely above 0.
  const Exact::Scalar turn = precision.complex ? Exact::Scalar(0, 1) : Exact::Scalar(-1);
  const auto phase = [&](Index i) { return i % 2 == 0 ? Exact::Scalar(1) : turn; };
  const Index last = cols - 1;
  return {
      sample("ones", [](Index, Index) { return 1.0L; }),
      sample("tenths", [&](Index i, Index j) { return 0.1L * phase(i) * std::conj(phase(j)); }),
      sample("three groups", [](Index i, Index j) { return i % 3 == j % 3 ? 1.0L : 0.0L; }),
      sample("rank two", [](Index i, Index j) { return static_cast<long double>(i + j); }),
      sample("bordered ones", [&](Index i, Index j) { return i == last || j == last ? std::sin(1.0L * i + j) : 1; }),
      sample("nearly diagonal",
             [&](Index i, Index j) { return i == j ? 1.0L + i % 4 : faint * std::cos(1.0L * i * j); })};
}

std::vector<Index> swept_sizes() {
  if (el::backend() == el::Backend::cpu) return {2, 7, 25, 40};
  std::vector<Index> sizes{48, 64, 65, 100, 129};
  for (Index n = 2; n <= 40; ++n) sizes.push_back(n);
  return sizes;
}

Exact times(const Exact& a, const Exact& b) {
  Exact product = Exact::Zero(a.rows(), b.cols());
  for (Index j = 0; j < b.cols(); ++j) {
    for (Index k = 0; k < a.cols(); ++k) product.col(j) += a.col(k) * b(k, j);
  }
  return product;
}

Exact adjoint(const Exact& a) { return a.adjoint(); }

Exact diagonal(const Exact& values) { return values.col(0).asDiagonal(); }

long double norm(const Exact& a) { return a.size() == 0 ? 0 : a.cwiseAbs().colwise().sum().maxCoeff(); }

double residual(const Exact& a, const Exact& b, long double scale) {
  if (a.rows() != b.rows() || a.cols() != b.cols() || !a.allFinite() || !b.allFinite()) return infinity<double>;
  const long double difference = norm(a - b);
  return difference == 0 ? 0 : static_cast<double>(difference / scale);
}

double orthogonality(const Exact& q, Precision precision) {
  return residual(times(adjoint(q), q), Exact::Identity(q.cols(), q.cols()),
                  static_cast<long double>(q.rows()) * precision.epsilon);
}

}  // namespace test
