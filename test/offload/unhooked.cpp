#include "test/offload/unhooked.hpp"

namespace test {

void compute_unhooked(Eigen::PartialPivLU<Eigen::MatrixXd>& lu, const Eigen::MatrixXd& a) { lu.compute(a); }

Eigen::MatrixXd solve_unhooked(const Eigen::PartialPivLU<Eigen::MatrixXd>& lu, const Eigen::MatrixXd& b) {
  return lu.solve(b);
}

std::size_t unhooked_size() { return sizeof(Eigen::PartialPivLU<Eigen::MatrixXd>); }

}  // namespace test
