// Each listed operation, beside Eigen's.
#include <Eigen/Cholesky>

#include "test/syntax/both.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Complex = std::complex<double>;

namespace {

const MatrixXd host = gaussian<double>(37, 21, 9);

}  // namespace

TEST_CASE(coefficient_wise_steps) {
  const auto text = [](Results& results, const auto& a, const auto& b) {
    const auto x = a.array();
    const auto y = b.array();
    SHOW(a + b, a - host, host - a, -a, 2 * a, a / 3, a.cwiseProduct(host), a.cwiseQuotient(b));
    SHOW(a.cwiseMin(b), a.cwiseMax(0.5), a.cwiseAbs(), a.cwiseAbs2(), a.cwiseSqrt(), a.cwiseInverse());
    SHOW(x * y, x / host.array(), 1 - x, 2 / x, x.min(0), x.max(y), x.inverse(), x.square(), abs(x), a.real(),
         a.imag());
    SHOW(x.exp(), x.log(), x.log1p(), x.rsqrt(), x.pow(3), x.abs().pow(y), x.tanh(), x.sin(), cos(x));
  };
  check_both(1e-14, text, gaussian<double>(37, 21, 1), gaussian<double>(37, 21, 2));
}

TEST_CASE(masks_indices_and_casts) {
  const auto text = [](Results& results, const auto& a, const auto& k) {
    const auto x = a.array();
    const auto mask = x > host.array();
    SHOW(mask, x < 0, 0.5 <= x, x >= x.square(), mask && x < 1, mask || x < -1, !mask, mask.eval().row(3));
    SHOW(mask.count(), mask.any(), mask.all(), mask.rowwise().count(), mask.template cast<double>() * x);
    SHOW(mask.select(a, host), mask.select(x, 1), mask.select(0.5, x), a.template cast<float>());
    SHOW((k.array() == 1).count(), (k.array() != 0).select(x, -x), (k.array() < 0).select(-k, 7), k.sum());
    SHOW((3 * a).template cast<Index>() - k, k.template cast<double>(), k.template cast<short>(),
         k.colwise().maxCoeff());
  };
  check_both(0, text, gaussian<double>(37, 21, 1), Matrix<Index>((2 * host).cast<Index>()));
}

TEST_CASE(complex_and_real_numbers_mix) {
  const auto text = [](Results& results, const auto& z, const auto& a) {
    const auto w = z.array();
    SHOW(z.real(), z.adjoint().imag(), z.conjugate() - a, a * Complex(1, 2), w.abs() * w / a.array(), w.abs2());
    SHOW(w.exp(), w.log(), w.log1p(), w.sqrt(), w.pow(1.5), w.tanh(), w.sin() * w.cos(), w.inverse().conjugate());
    SHOW(z.sum(), z.norm(), z.col(0).dot(z.col(1)), z.rowwise().mean(), z.colwise().squaredNorm(), z.allFinite());
    SHOW(z.template cast<std::complex<float>>(), (w == w.conjugate()).count());
  };
  check_both(1e-13, text, gaussian<Complex>(37, 21, 1), host);
}

TEST_CASE(reductions_and_broadcasts) {
  const auto text = [](Results& results, auto a, const auto& v) {
    Index i = 0;
    Index j = 0;
    int k = 0;
    SHOW(a.sum(), a.mean(), a.trace(), a.norm(), (a - host).squaredNorm(), v.dot(a.col(2)), a.row(1).dot(host.row(0)));
    SHOW(a.minCoeff(), a.transpose().maxCoeff(&i, &j), v.minCoeff(&k), a.allFinite(), a.cwiseSqrt().allFinite());
    SHOW(i, j, k);
    SHOW(a.rowwise().sum(), a.colwise().mean(), a.rowwise().minCoeff(), a.colwise().maxCoeff(), a.rowwise().norm());
    SHOW(a.colwise() + v, a.rowwise() - host.row(0), a.array().colwise() / v.array(), a.rowwise() - a.colwise().mean());
    SHOW(v.asDiagonal() * a, a * host.row(0).asDiagonal(), v.asDiagonal().inverse() * host, v.asDiagonal());
    SHOW(v.replicate(1, 3), v.replicate(2, 3), a.template replicate<3, 2>(), a.row(1).colwise().replicate(2));
    a.colwise() -= v;
    a.topRows(5).array().rowwise() *= host.row(1).array();
    a.rightCols(2).colwise() = v;
    a.leftCols(3).topRows(3) += v.head(3).asDiagonal();
    SHOW(a);
  };
  check_both(1e-14, text, gaussian<double>(37, 21, 1), VectorXd(gaussian<double>(37, 1, 2)));
}

TEST_CASE(products_and_triangles) {
  const auto text = [](Results& results, auto a, const auto& b, auto v) {
    using Eigen::Lower;
    using Eigen::Upper;
    a.diagonal().array() += 30;
    SHOW(-(2 * a).transpose() * b / 3, (b.transpose() * a).transpose(), a * v, v.transpose() * a, a.cwiseAbs() * v);
    SHOW(v.transpose() * (a + a), (a * a).diagonal(), a * b - b, double(v.transpose() * v),
         (v.transpose() * a * v).value());
    SHOW(a.template triangularView<Lower>(), a.template triangularView<Eigen::StrictlyUpper>() * b);
    SHOW(a.template triangularView<Upper>().transpose().solve(b),
         (a / 9).template triangularView<Eigen::UnitLower>().solve(v));
    SHOW(a.template selfadjointView<Upper>(), a.template selfadjointView<Lower>() * v,
         a.template selfadjointView<Upper>().llt().solve(b));
    auto c = b.transpose().eval();
    a.template triangularView<Lower>().template solveInPlace<Eigen::OnTheRight>(c);
    c.noalias() -= 0.5 * b.transpose() * a;
    c.row(1) += v.transpose() * a;
    a.template triangularView<Eigen::StrictlyLower>().setZero();
    a.conservativeResize(30, Eigen::NoChange);
    v.conservativeResize(5);
    SHOW(a, c, v);
  };
  check_both(1e-13, text, gaussian<double>(37, 37, 1), host, VectorXd(gaussian<double>(37, 1, 2)));
}

TEST_CASE(sizes_may_be_template_arguments) {
  const auto text = [](Results& results, auto a) {
    a.template block<2, 2>(1, 1) = Eigen::Matrix2d{{1, 2}, {3, 4}};
    a.col(0).template tail<3>() *= 2;
    SHOW(a.template block<2, 3>(1, 0), a.template topRows<2>(), a.template middleCols<2>(3), a.template diagonal<-1>());
    SHOW(a.template bottomLeftCorner<2, Eigen::Dynamic>(2, 3), a.row(1).template segment<2>(1), a.diagonal(1));
  };
  check_both(0, text, host);
}
