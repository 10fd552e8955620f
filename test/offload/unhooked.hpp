// Functions of a file that is compiled without the hooks.
#pragma once

#include <Eigen/LU>

namespace test {

void compute_unhooked(Eigen::PartialPivLU<Eigen::MatrixXd>& lu, const Eigen::MatrixXd& a);
Eigen::MatrixXd solve_unhooked(const Eigen::PartialPivLU<Eigen::MatrixXd>& lu, const Eigen::MatrixXd& b);
std::size_t unhooked_size();

}  // namespace test
