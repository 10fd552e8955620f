// Formulas over distances, in float, beside plain loops on all threads: `bench_formulas [POINTS]`.
#include <cmath>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "test/bench/timing.hpp"

namespace el = eigenlift;
using namespace bench;

namespace {

using Gpu = el::GpuMatrix<float>;

void report(const char* name, Index d, const std::function<void()>& work) {
  const auto finished = [&] {
    work();
    el::synchronize();
  };
  // A GPU compiles a formula once it has worked on it for long enough.
  const auto warm = std::chrono::steady_clock::now() + std::chrono::seconds(el::backend() == el::Backend::cpu ? 0 : 1);
  while (std::chrono::steady_clock::now() < warm) finished();
  std::printf("| %s | %td | %.3g |\n", name, d, milliseconds(finished));
  std::fflush(stdout);
}

/// Σ term(|xᵢ − xⱼ|², j) for each i.
template <int D, class Sum, class Term>
void plain_loop(const Matrix<float>& x, const Term& term) {
  static std::vector<Sum> sums;
  sums.resize(static_cast<std::size_t>(x.rows()));
#pragma omp parallel for
  for (Index i = 0; i < x.rows(); ++i) {
    Sum sum = 0;
    for (Index j = 0; j < x.rows(); ++j) {
      float square = 0;
      for (Index k = 0; k < D; ++k) square += (x(i, k) - x(j, k)) * (x(i, k) - x(j, k));
      sum += term(square, j);
    }
    sums[static_cast<std::size_t>(i)] = sum;
  }
}

template <int D>
void time_formulas(Index n) {
  const Matrix<float> host = random_matrix<float>(n, D);
  const Matrix<float> weights = random_matrix<float>(n, 64);
  const Gpu x = host;
  const Gpu w = weights;
  const auto squares = el::lazy_cdist(x, x, el::Metric::sqeuclidean()).array();
  const auto r = el::lazy_cdist(x, x).array();
  const auto gaussian = (-0.5F * squares).exp();
  const auto matern = (1 + r + r.square() / 3) * (-r).exp();
  const auto times = [&](const auto& kernel, Index columns) { return Gpu(kernel.matrix() * w.leftCols(columns)); };
  report("a Gaussian times a vector", D, [&] { times(gaussian, 1); });
  report("a count within a radius", D, [&] { el::GpuMatrix<Index>((squares < 0.5F).rowwise().count()); });
  report("Matérn 5/2 times a vector", D, [&] { times(matern, 1); });
  report("their sum times a vector", D, [&] { times(matern + (-0.5F * r.square()).exp(), 1); });
  report("a Gaussian times 16 columns", D, [&] { times(gaussian, 16); });
  report("a Gaussian times 64 columns", D, [&] { times(gaussian, 64); });
  report("both gradients of a Gaussian sum", D, [&] { el::cdist_gradient(x, x, gaussian, el::Metric::sqeuclidean()); });
  report("smallest_rows, k = 10", D, [&] { el::smallest_rows(squares, 10); });
  if (el::backend() != el::Backend::cpu) return;
  const auto weighted = [&](float square, Index j) { return std::exp(-0.5F * square) * weights(j); };
  report("the Gaussian in a plain loop", D, [&] { plain_loop<D, float>(host, weighted); });
  report("the count in a plain loop", D,
         [&] { plain_loop<D, int>(host, [](float square, Index /*j*/) { return square < 0.5F; }); });
}

void time_custom(Index n) {
  const Gpu x = random_matrix<float>(n, 128);
  const el::Metric spelled = el::Metric::custom([](auto a, auto b) { return (a - b).abs(); });
  report("cdist, custom cityblock", 128, [&] { el::cdist(x, x, spelled); });
  report("cdist, built in", 128, [&] { el::cdist(x, x, el::Metric::cityblock()); });
  report("knn, custom cityblock", 128, [&] { el::knn(x, x, 10, spelled); });
  report("knn, built in", 128, [&] { el::knn(x, x, 10, el::Metric::cityblock()); });
}

}  // namespace

int main(int argc, char** argv) try {
  const Index n = argc > 1 ? std::stol(argv[1]) : el::backend() == el::Backend::cpu ? 20'480 : 102'400;
  std::printf("%s, %td points, and a tenth of them at d = 128\n", el::describe_backend().c_str(), n);
  time_formulas<3>(n);
  time_formulas<32>(n);
  time_custom(n / 10);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
