// Times Eigen's syntax on the default back end. syntax.py and reductions.py have the cases.
#include <eigenlift/eigenlift.hpp>

#include "test/bench/regression.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

using Operation = std::pair<const char*, std::function<void()>>;

template <std::size_t Size>
double time_named(const Operation (&operations)[Size], const std::string& name, Index repeats) {
  for (const Operation& entry : operations) {
    if (name != entry.first) continue;
    return milliseconds([&] {
      for (Index k = 0; k < repeats; ++k) entry.second();
      el::synchronize();
    });
  }
  throw std::invalid_argument("no operation is called " + name);
}

template <class T>
double time_syntax(const Case& job) {
  const std::string& operation = job.operation;
  if (operation == "regression") return time_regression<el::GpuMatrix<T>>(job);
  const el::GpuVector<T> v = random_matrix<T>(job.n, 1);
  const el::GpuMatrix<T> a = (v * random_matrix<T>(1, job.m) * 100).array().sin();
  el::GpuMatrix<T> out(job.n, job.m);
  el::GpuVector<T> y;
  const el::GpuVector<T> w = a.row(0);
  const el::GpuVector<Index> groups = (v.cwiseAbs() * T(0.999) * static_cast<T>(job.d)).template cast<Index>();
  const Operation operations[] = {
      {"gaussian", [&] { out = (-a.array() * a.array() / 2).exp(); }},
      {"axpy", [&] { out += 2 * a; }},
      {"broadcast", [&] { out = a.colwise() - v; }},
      {"symmetrize", [&] { out = a + a.transpose(); }},
      {"row_sums", [&] { y = a.rowwise().sum(); }},
      {"column_sums", [&] { y = a.colwise().sum(); }},
      {"sum", [&] { a.sum(); }},
      {"gaussian_row_sums", [&] { y = (-a.array() * a.array() / 2).exp().rowwise().sum(); }},
      {"argmin_rows", [&] { el::argmin_rows(a); }},
      {"logsumexp_rows", [&] { y = el::logsumexp_rows(a); }},
      {"scatter_add_rows", [&] { el::scatter_add_rows(a, groups, job.d); }},
      {"gemv", [&] { y = a * w; }}};
  return time_named(operations, operation, job.count);
}

/// Reductions of distances that are never stored. The variant is a metric, and a count above 1 a limit in MiB.
template <class T>
double time_lazy(const Case& job) {
  el::Context context(el::backend(), {0, nullptr, job.count > 1 ? static_cast<std::size_t>(job.count) << 20 : 0});
  const el::ScopedContext scope(context);
  const el::GpuMatrix<T> x = random_matrix<T>(job.n, job.d);
  const el::GpuMatrix<T> y = random_matrix<T>(job.m, job.d);
  const el::GpuMatrix<T> charges = random_matrix<T>(job.m, 16);
  const auto distances = [&] { return el::lazy_cdist(x, y, el::Metric::parse(job.variant)); };
  const auto exponents = [&] { return -distances().array() / static_cast<T>(job.d); };
  el::GpuMatrix<T> out;
  const Operation operations[] = {
      {"lazy_sums", [&] { out = exponents().exp().rowwise().sum(); }},
      {"lazy_matvec", [&] { out = exponents().exp().matrix() * charges.col(0); }},
      {"lazy_matmul", [&] { out = exponents().exp().matrix() * charges; }},
      {"lazy_logsumexp", [&] { out = el::logsumexp_rows(exponents()); }},
      {"lazy_sinkhorn", [&] { out = el::logsumexp_rows(exponents().rowwise() + charges.col(0).transpose().array()); }},
      {"lazy_argmin", [&] { el::argmin_rows(distances()); }}};
  return time_named(operations, job.operation, 1);
}

double time_case(const Case& job) {
  if (job.operation.find("lazy") == 0) return job.scalar == "float" ? time_lazy<float>(job) : time_lazy<double>(job);
  return job.scalar == "float" ? time_syntax<float>(job) : time_syntax<double>(job);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::time_cases(argc, argv, bench::time_case); }
