// Times plain Eigen on the host, in double, built for this processor and with OpenMP.
#include <Eigen/Dense>

#include "test/bench/timing.hpp"

namespace bench {
namespace {

double time_case(const Case& job) {
  using Eigen::MatrixXd;
  const std::string& operation = job.operation;
  const MatrixXd a = random_matrix<double>(job.n, job.m, operation == "solve_spd");
  const MatrixXd b = random_matrix<double>(job.n, 1);
  MatrixXd result;
  if (operation == "matmul") return milliseconds([&] { result.noalias() = a * a; });
  if (operation == "transpose") return milliseconds([&] { result = a.transpose(); });
  if (operation == "asum") return milliseconds([&] { result.setConstant(1, 1, a.lpNorm<1>()); });
  if (operation == "solve_spd") return milliseconds([&] { result = a.llt().solve(b); });
  if (operation == "solve") return milliseconds([&] { result = a.partialPivLu().solve(b); });
  if (operation == "qr") return milliseconds([&] { result = a.householderQr().householderQ(); });
  if (operation == "eigh")
    return milliseconds([&] { result = Eigen::SelfAdjointEigenSolver<MatrixXd>(a).eigenvectors(); });
  if (operation == "eig") return milliseconds([&] { result = Eigen::EigenSolver<MatrixXd>(a).pseudoEigenvectors(); });
  if (operation == "svd")
    return milliseconds([&] { result = a.bdcSvd(Eigen::ComputeThinU | Eigen::ComputeThinV).matrixU(); });
  throw std::invalid_argument("no operation is called " + operation);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::time_cases(argc, argv, bench::time_case); }
