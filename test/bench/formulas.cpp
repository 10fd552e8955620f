// Formulas over distances, in float, beside plain loops on all threads: `bench_formulas [POINTS [WORDS]]`. It takes
// the cases whose rows start with the words.
#include <cmath>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "test/bench/data.hpp"

namespace el = eigenlift;
using namespace bench;

namespace {

using Gpu = el::GpuMatrix<float>;

std::string wanted;

/// Whether a row that starts so may be.
bool is_wanted(const std::string& start) { return start.rfind(wanted, 0) == 0 || wanted.rfind(start, 0) == 0; }

void report(const std::string& what, Index d, const std::function<void()>& work) {
  const std::string name = "d = " + std::to_string(d) + ", " + what;
  if (!is_wanted(name)) return;
  // A GPU compiles a formula once it has worked on it for long enough.
  const bool waits = el::backend() != el::Backend::cpu && std::getenv("EIGENLIFT_COMPILE") == nullptr;
  const auto warm = std::chrono::steady_clock::now() + std::chrono::seconds(waits ? 1 : 0);
  while (std::chrono::steady_clock::now() < warm) finished(work);
  std::printf("| %s | %.3g |\n", name.c_str(), finished(work));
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
  report("the same from two lazy_cdists", D, [&] { times(matern + gaussian, 1); });
  report("1 / (1 + r²) times a vector", D, [&] { times(1 / (1 + squares), 1); });
  report("a log-sum-exp of Matérn", D, [&] { el::logsumexp_rows(matern); });
  report("a Gaussian times 16 columns", D, [&] { times(gaussian, 16); });
  report("a Gaussian times 64 columns", D, [&] { times(gaussian, 64); });
  report("both gradients of a Gaussian sum", D, [&] { el::cdist_gradient(x, x, gaussian, el::Metric::sqeuclidean()); });
  report("the same of exp(−r)", D, [&] { el::cdist_gradient(x, x, -(-r).exp()); });
  report("the same in cityblock", D, [&] { el::cdist_gradient(x, x, gaussian, el::Metric::cityblock()); });
  for (const Index k : {1, 10, 50})
    report("smallest_rows, k = " + std::to_string(k), D, [&] { el::smallest_rows(squares, k); });
  const auto v = w.col(0);
  report("sums of a Gaussian times v vᵀ", D, [&] { Gpu((gaussian * (v * v.transpose()).array()).rowwise().sum()); });
  report("(X Xᵀ)² times a vector", D, [&] { times((x * x.transpose()).array().square(), 1); });
  std::vector<decltype(r.abs())> series{r.abs()};
  for (int term = 1; term <= 100; ++term) series.push_back(series.back() * gaussian + 1.0F / static_cast<float>(term));
  report("a polynomial of 200 steps times a vector", D, [&] { times(series.back(), 1); });
  if (el::backend() != el::Backend::cpu) return;
  const auto weighted = [&](float square, Index j) { return std::exp(-0.5F * square) * weights(j); };
  report("the Gaussian in a plain loop", D, [&] { plain_loop<D, float>(host, weighted); });
  report("the count in a plain loop", D,
         [&] { plain_loop<D, int>(host, [](float square, Index /*j*/) { return square < 0.5F; }); });
}

/// The kernel is as wide as the points' spread.
void time_sums(const std::string& kind, Index n, Index d) {
  if (!is_wanted("d = " + std::to_string(d))) return;
  const Matrix<float> host = points_of<float>(kind, n, d, 0).leftCols(d);
  const float spread = (host.rowwise() - host.colwise().mean()).squaredNorm() / static_cast<float>(n);
  const Gpu x = host;
  const auto squares = el::lazy_cdist(x, x, el::Metric::sqeuclidean()).array();
  report("Gaussian sums, " + kind, d, [&] { Gpu((-squares / spread).exp().rowwise().sum()); });
}

/// Kernels of other metrics, and of longer points.
void time_others(Index n) {
  const auto time = [n](const std::string& name, Index d, const el::Metric& metric, Index columns = 1) {
    if (!is_wanted("d = " + std::to_string(d))) return;
    const Gpu x = random_matrix<float>(n, d);
    const Gpu w = random_matrix<float>(n, columns);
    const auto r = el::lazy_cdist(x, x, metric).array();
    report(name, d, [&] { Gpu(((1 + r + r.square() / 3) * (-r).exp()).matrix() * w); });
  };
  time("Matérn 5/2 of haversine times a vector", 2, el::Metric::haversine());
  time("Matérn 5/2 in a box times a vector", 3, el::Metric::euclidean().periodic({2, 2, 2}));
  time("Matérn 5/2 of a custom metric times a vector", 3,
       el::Metric::custom([](auto a, auto b) { return (a - b).abs(); }));
  time("Matérn 5/2 of cityblock times a vector", 64, el::Metric::cityblock());
  for (const Index d : {12, 64, 128}) time("Matérn 5/2 times a vector", d, el::Metric::euclidean());
  time("Matérn 5/2 times 16 columns", 128, el::Metric::euclidean(), 16);
}

void time_chain(Index n) {
  if (!is_wanted("d = 1, ")) return;
  const Gpu a = Gpu(random_matrix<float>(n, 1)) * random_matrix<float>(1, n);
  Gpu out = a;
  const auto r = a.array().abs() * 3;
  report("Matérn plus a Gaussian of a stored matrix", 1,
         [&] { out = (1 + r + r.square() / 3) * (-r).exp() + (-r.square()).exp(); });
}

void time_custom(Index n) {
  if (!is_wanted("d = 128")) return;
  const Gpu points = random_matrix<float>(n, 128);
  const Gpu x = points.topRows(n / 10);
  const el::Metric spelled = el::Metric::custom([](auto a, auto b) { return (a - b).abs(); });
  for (const auto& entry : {std::pair("custom", spelled), {"built-in", el::Metric::cityblock()}}) {
    const std::string name = std::string(entry.first) + " cityblock, ";
    report(name + "cdist of a tenth", 128, [&] { el::cdist(x, x, entry.second); });
    report(name + "knn of a tenth", 128, [&] { el::knn(x, x, 10, entry.second); });
    report(name + "knn for a tenth", 128, [&] { el::knn(x, points, 10, entry.second); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Index n = argc > 1 ? std::stol(argv[1]) : el::backend() == el::Backend::cpu ? 20'480 : 102'400;
  std::printf("%s, %td points\n", el::describe_backend().c_str(), n);
  if (argc > 2) wanted = argv[2];
  time_formulas<3>(n);
  time_formulas<32>(n);
  for (const Index d : {6, 9, 12, 13, 16, 20, 22, 23, 24, 26, 28, 32, 64, 128}) time_sums("uniform", n, d);
  for (const Index d : {20, 28}) {
    for (const char* kind : {"patches", "walks", "offset", "clusters", "duplicates"}) time_sums(kind, n, d);
  }
  for (const char* kind : {"patches", "walks", "duplicates"}) time_sums(kind, n, 128);
  time_others(n);
  time_custom(n);
  time_chain(n * 4 / 25);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
