// Times eigenlift on the default back end, with the data on the device unless the operation says host.
#include <eigenlift/eigenlift.hpp>

#include "test/bench/data.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

/// The worst relative error of euclidean or cosine distances from the first points of x, against long double.
template <class T>
double worst_error(const Matrix<T>& x, const Matrix<T>& y, const el::Metric& metric) {
  constexpr Index checked = 16;
  const Matrix<T> got = el::cdist(x, y, metric).topRows(checked);
  Matrix<long double> from = x.topRows(checked).transpose().template cast<long double>();
  Matrix<long double> to = y.transpose().template cast<long double>();
  const bool cosine = metric.name() == "cosine";
  if (cosine) {
    from.colwise().normalize();
    to.colwise().normalize();
  }
  long double worst = 0;
  for (Index j = 0; j < to.cols(); ++j) {
    for (Index i = 0; i < checked; ++i) {
      const long double square = (from.col(i) - to.col(j)).squaredNorm();
      const long double exact = cosine ? square / 2 : std::sqrt(square);
      if (got(i, j) != exact) worst = std::max(worst, std::abs(got(i, j) / exact - 1));
    }
  }
  return static_cast<double>(worst);
}

/// The variant is a metric, and after an @ the kind of data if that is not uniform.
template <class T>
double time_distances(const Case& job) {
  const std::size_t at = job.variant.find('@');
  const std::string data = at == std::string::npos ? "uniform" : job.variant.substr(at + 1);
  el::Metric metric = el::Metric::parse(job.variant.substr(0, at));
  if (job.operation == "cdist_direct") metric = metric.direct();
  const Matrix<T> host_x = points_of<T>(data, job.count * job.n, job.d, 0);
  const Matrix<T> host_y = points_of<T>(data, job.count * job.m, job.d, 1);
  if (job.operation == "cdist_error") return worst_error(host_x, host_y, metric);
  if (job.operation == "cdist_host") return finished([&] { return Matrix<T>(el::cdist(host_x, host_y, metric)); });
  if (job.operation == "cdist_row_major") {
    const el::GpuMatrix<T> x = host_x.transpose();
    const el::GpuMatrix<T> y = host_y.transpose();
    return finished([&] { el::cdist(x.transpose(), y.transpose(), metric); });
  }
  const auto x = el::GpuBatch<T>::from_stacked(host_x, job.count);
  const auto y = el::GpuBatch<T>::from_stacked(host_y, job.count);
  if (job.operation == "cdist_product") return finished([&] { el::matmul(x[0], y[0].transpose()); });
  if (job.operation == "pdist") return finished([&] { el::pdist(x[0], metric); });
  if (job.operation == "cdist_self") return finished([&] { el::cdist(x, x, metric); });
  return finished([&] { el::cdist(x, y, metric); });
}

template <class T>
double time_linalg(const Case& job) {
  const std::string& operation = job.operation;
  const Matrix<T> host = random_matrix<T>(job.n, job.m, operation.find("solve_spd") == 0);
  const Matrix<T> host_b = random_matrix<T>(job.n, 1);
  const el::GpuMatrix<T> a = host;
  const el::GpuMatrix<T> b = host_b;
  if (operation == "matmul") {
    using View = decltype(a.block(0, 0, 0, 0));
    const auto left = job.variant.front() == 'r' ? View(a.transpose()) : a.block(0, 0, job.n, job.m);
    const auto right = job.variant.back() == 'r' ? View(a.transpose()) : a.block(0, 0, job.n, job.m);
    return finished([&] { el::matmul(left, right); });
  }
  if (operation == "matmul_host") {
    const Matrix<T> other = host.reverse();
    return finished([&] { return Matrix<T>(el::matmul(host, other)); });
  }
  if (operation == "solve_spd_host") return finished([&] { return Matrix<T>(el::solve_spd(host, host_b)); });
  if (operation == "copy") {
    el::GpuMatrix<T> target(job.n, job.m);
    return finished([&] { target.block(0, 0, job.n, job.m) = a; });
  }
  if (operation == "transpose") return finished([&] { el::transpose(a); });
  if (operation == "asum") return finished([&] { el::asum(a); });
  if (operation == "solve_spd") return finished([&] { el::solve_spd(a, b); });
  if (operation == "solve") return finished([&] { el::solve(a, b); });
  if (operation == "qr") {
    return finished([&] {
      const el::QR<T> qr(a);
      return std::pair(qr.matrixQ(), qr.matrixR());
    });
  }
  if (operation == "eigh") return finished([&] { el::eigh(a); });
  if (operation == "eig") return finished([&] { el::eig(a); });
  if (operation == "svd") return finished([&] { el::svd(a); });
  throw std::invalid_argument("no operation is called " + operation);
}

double time_case(const Case& job) {
  if (job.operation.find("dist") != std::string::npos)
    return job.scalar == "float" ? time_distances<float>(job) : time_distances<double>(job);
  if (job.scalar == "complex") return time_linalg<std::complex<double>>(job);
  return job.scalar == "float" ? time_linalg<float>(job) : time_linalg<double>(job);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  if (argc == 1) std::cout << el::describe_backend() << '\n';
  return bench::time_cases(argc, argv, bench::time_case);
}
