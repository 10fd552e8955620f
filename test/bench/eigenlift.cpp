// Times eigenlift on the default back end, with the data on the device unless the operation says host.
#include <eigenlift/eigenlift.hpp>

#include "test/bench/timing.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

template <class Call>
double finished(const Call& call) {
  return milliseconds([&] {
    call();
    el::synchronize();
  });
}

template <class T>
double time_distances(const Case& job) {
  const el::Metric metric = el::Metric::parse(job.variant);
  const Matrix<T> host_x = random_matrix<T>(job.count * job.n, job.d);
  const Matrix<T> host_y = random_matrix<T>(job.count * job.m, job.d);
  if (job.operation == "cdist_host") return finished([&] { return Matrix<T>(el::cdist(host_x, host_y, metric)); });
  if (job.operation == "cdist_row_major") {
    const el::GpuMatrix<T> x = host_x.transpose();
    const el::GpuMatrix<T> y = host_y.transpose();
    return finished([&] { el::cdist(x.transpose(), y.transpose(), metric); });
  }
  const auto x = el::GpuBatch<T>::from_stacked(host_x, job.count);
  const auto y = el::GpuBatch<T>::from_stacked(host_y, job.count);
  if (job.operation == "pdist") return finished([&] { el::pdist(x[0], metric); });
  return finished([&] { el::cdist(x, y, metric); });
}

template <class T>
double time_linalg(const Case& job) {
  const std::string& operation = job.operation;
  const Matrix<T> host = random_matrix<T>(job.n, job.m, operation == "solve_spd");
  const el::GpuMatrix<T> a = host;
  const el::GpuMatrix<T> b = random_matrix<T>(job.n, 1);
  if (operation == "matmul") {
    const auto left = job.variant.front() == 'r' ? a.transpose() : a.block(0, 0, job.n, job.m);
    const auto right = job.variant.back() == 'r' ? a.transpose() : a.block(0, 0, job.n, job.m);
    return finished([&] { el::matmul(left, right); });
  }
  if (operation == "matmul_host") return finished([&] { return Matrix<T>(el::matmul(host, host)); });
  if (operation == "copy") {
    el::GpuMatrix<T> target(job.n, job.m);
    return finished([&] { target.block(0, 0, job.n, job.m) = a; });
  }
  if (operation == "transpose") return finished([&] { el::transpose(a); });
  if (operation == "asum") return finished([&] { el::asum(a); });
  if (operation == "solve_spd") return finished([&] { el::solve_spd(a, b); });
  if (operation == "solve") return finished([&] { el::solve(a, b); });
  if (operation == "lstsq") return finished([&] { el::lstsq(a, b); });
  if (operation == "qr") {
    return finished([&] {
      const el::QR<T> qr(a);
      return std::pair(qr.matrixQ(), qr.matrixR());
    });
  }
  if (operation == "eigh") return finished([&] { el::eigh(a); });
  if (operation == "eig") return finished([&] { el::eig(a); });
  if (operation == "svd") return finished([&] { el::svd(a); });
  if (operation == "singular_values") return finished([&] { el::singular_values(a); });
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
