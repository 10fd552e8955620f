// Plain Eigen, which is built with and without the target eigenlift::offload. offload.py compares the two.
#include <Eigen/Dense>
#include <map>

#include "test/bench/timing.hpp"

namespace {

using namespace bench;

/// A is n × m. Where there is a B, it has d columns. Small cases are repeated `count` times.
template <class T>
double time_in(const Case& job) {
  const bool definite = job.operation == "llt" || job.operation == "triangular_solve";
  const Matrix<T> a = random_matrix<T>(job.n, job.m, definite);
  const Matrix<T> b = random_matrix<T>(job.m, job.d);
  Matrix<T> c = Matrix<T>::Zero(job.n, job.operation == "rank_update" ? job.n : job.d);
  const bool vectors = job.variant == "vectors";
  const unsigned thin = vectors ? Eigen::ComputeThinU | Eigen::ComputeThinV : 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 prefers the SVD's options as a template argument.
  const std::map<std::string, std::function<T()>> operations{
      {"product", [&] { return Matrix<T>(a * b)(0, 0); }},
      {"add_product", [&] { return (c.noalias() += a * b)(0, 0); }},
      {"selfadjoint_product", [&] { return Matrix<T>(a.template selfadjointView<Eigen::Lower>() * b)(0, 0); }},
      {"triangular_product", [&] { return Matrix<T>(a.template triangularView<Eigen::Lower>() * b)(0, 0); }},
      {"rank_update", [&] { return c.template selfadjointView<Eigen::Lower>().rankUpdate(a).coeff(0, 0); }},
      {"triangular_solve", [&] { return Matrix<T>(a.template triangularView<Eigen::Lower>().solve(b))(0, 0); }},
      {"llt", [&] { return Eigen::VectorX<T>(a.llt().solve(b.col(0)))(0); }},
      {"lu", [&] { return Eigen::VectorX<T>(a.partialPivLu().solve(b.col(0)))(0); }},
      {"inverse", [&] { return Matrix<T>(a.inverse())(0, 0); }},
      {"qr", [&] { return a.householderQr().matrixQR()(0, 0); }},
      {"eigh",
       [&] {
         const int options = vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly;
         return Eigen::SelfAdjointEigenSolver<Matrix<T>>(a, options).eigenvalues()(0);
       }},
      {"eig", [&] { return Eigen::EigenSolver<Matrix<T>>(a, vectors).eigenvalues()(0).real(); }},
      {"bdcsvd", [&] { return Eigen::BDCSVD<Matrix<T>>(a, thin).singularValues()(0); }},
      {"jacobi_svd", [&] { return Eigen::JacobiSVD<Matrix<T>>(a, thin).singularValues()(0); }},
  };
#pragma GCC diagnostic pop
  const std::function<T()>& operation = operations.at(job.operation);
  const auto repeat = [&] {
    for (Index k = 0; k < job.count; ++k) operation();
  };
  return milliseconds(repeat) / static_cast<double>(job.count);
}

double time_case(const Case& job) { return job.scalar == "float" ? time_in<float>(job) : time_in<double>(job); }

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_case); }
