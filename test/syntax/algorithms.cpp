// Whole algorithms, written once as Eigen code is. On the device each moves only its inputs and results.
#include <Eigen/Cholesky>
#include <cmath>

#include "test/syntax/both.hpp"

using namespace test;
using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

constexpr double two_pi = 6.283185307179586;

template <class Mat>
using VectorFor = std::conditional_t<std::is_same_v<Mat, MatrixXd>, VectorXd, el::GpuVector<double>>;

template <class Mat>
Mat squared_distances(const Mat& x, const Mat& y) {
  Mat d = -2 * x * y.transpose();
  d.colwise() += x.rowwise().squaredNorm();
  d.rowwise() += y.rowwise().squaredNorm().transpose();
  return d.cwiseMax(0);
}

template <class Mat>
Mat gaussian_kernel(const Mat& x, const Mat& y, double width) {
  return (squared_distances(x, y).array() / (-2 * width * width)).exp().matrix();
}

template <class Mat, class Vec>
void regress(Results& results, const Mat& x, const Vec& y, const Mat& queries) {
  const Index n = x.rows();
  const Mat k = gaussian_kernel(x, x, 1.5) + 0.01 * MatrixXd::Identity(n, n);
  const auto llt = k.llt();
  const Vec alpha = llt.solve(y);
  const Mat cross = gaussian_kernel(x, queries, 1.5);
  const Mat v = llt.matrixL().solve(cross);
  const Vec variance = 1 - v.colwise().squaredNorm().transpose().array();
  const double log_likelihood = -0.5 * y.dot(alpha) - llt.matrixLLT().diagonal().array().log().sum() -
                                0.5 * static_cast<double>(n) * std::log(two_pi);
  SHOW(Vec(cross.transpose() * alpha), variance, log_likelihood);
}

template <class Mat>
void cluster(Results& results, const Mat& x) {
  Mat centers = x.topRows(4);
  for (int turn = 0; turn < 10; ++turn) {
    const Mat d = squared_distances(x, centers);
    const VectorFor<Mat> nearest = d.rowwise().minCoeff();
    const Mat members = (d.array() == nearest.replicate(1, d.cols()).array()).template cast<double>();
    centers = members.transpose() * x;
    centers.array().colwise() /= members.colwise().sum().transpose().array();
    SHOW(nearest.sum());
  }
  SHOW(centers);
}

/// Classical scaling, with the leading eigenvectors by power iteration.
template <class Mat>
void embed(Results& results, const Mat& distances) {
  Mat b = -0.5 * distances.array().square();
  b.rowwise() -= b.colwise().mean().eval();
  b.colwise() -= b.rowwise().mean().eval();
  Mat points(b.rows(), 2);
  for (Index axis = 0; axis < 2; ++axis) {
    VectorFor<Mat> v = b.col(0);
    for (int turn = 0; turn < 60; ++turn) {
      v = b * v;
      v /= v.norm();
    }
    const double value = v.transpose() * b * v;
    points.col(axis) = std::sqrt(value) * v;
    b.noalias() -= value * v * v.transpose();
  }
  BOOST_TEST((squared_distances(points, points) - distances.cwiseAbs2()).norm() < 1e-8);
  SHOW(points);
}

template <class Mat, class Vec>
void conjugate_gradients(Results& results, const Mat& a, const Vec& b) {
  const Vec preconditioner = a.diagonal().cwiseInverse();
  Vec x = Vec::Zero(b.size());
  Vec r = b;
  Vec p = preconditioner.asDiagonal() * r;
  for (double rho = r.dot(p); r.norm() > 1e-12 * b.norm();) {
    const Vec q = a * p;
    const double step = rho / p.dot(q);
    x += step * p;
    r -= step * q;
    const Vec z = preconditioner.cwiseProduct(r);
    const double previous = std::exchange(rho, r.dot(z));
    p = z + rho / previous * p;
  }
  BOOST_TEST((a * x - b).norm() < 1e-9);
  SHOW(x);
}

/// Non-rigid coherent point drift of y towards x.
template <class Mat>
void drift(Results& results, const Mat& x, const Mat& y) {
  using Vec = VectorFor<Mat>;
  const auto dimensions = static_cast<double>(x.cols());
  const Mat g = gaussian_kernel(y, y, 2);
  Mat moved = y;
  double variance = squared_distances(y, x).mean() / dimensions;
  for (int turn = 0; turn < 12; ++turn) {
    Mat p = gaussian_kernel(moved, x, std::sqrt(variance));
    const double outliers = 0.1 * std::pow(two_pi * variance, dimensions / 2);
    p.array().rowwise() /= (p.colwise().sum().array() + outliers).eval();
    const Vec p1 = p.rowwise().sum();
    const Mat px = p * x;
    Mat system = g;
    system.diagonal() += 2 * variance * p1.cwiseInverse();
    moved = y + g * system.llt().solve(Mat(p1.cwiseInverse().asDiagonal() * px - y));
    variance = (p.colwise().sum().dot(x.rowwise().squaredNorm()) - 2 * px.cwiseProduct(moved).sum() +
                p1.dot(moved.rowwise().squaredNorm())) /
               (p1.sum() * dimensions);
  }
  SHOW(moved, variance);
}

template <class Text, class... Inputs>
void check_algorithm(std::size_t downloads, const Text& text, const Inputs&... inputs) {
  const auto counted = [&](Results& results, const auto& first, const auto&... rest) {
    text(results, first, rest...);
    if constexpr (!std::is_same_v<decltype(first), const MatrixXd&>) BOOST_CHECK(moved(sizeof...(Inputs), downloads));
  };
  check_both(1e-9, counted, inputs...);
}

}  // namespace

TEST_CASE(gaussian_process_regression) {
  const MatrixXd x = gaussian<double>(120, 3, 1);
  const VectorXd y = x.col(0).array().sin();
  check_algorithm(
      2, [](auto&... arguments) { regress(arguments...); }, x, y, gaussian<double>(30, 3, 2));
}

TEST_CASE(k_means) {
  check_algorithm(
      1, [](auto&... arguments) { cluster(arguments...); }, gaussian<double>(500, 3, 3));
}

TEST_CASE(classical_scaling) {
  MatrixXd points = gaussian<double>(60, 2, 4);
  points.col(0) *= 3;
  check_algorithm(
      1, [](auto&... arguments) { embed(arguments...); }, MatrixXd(squared_distances(points, points).cwiseSqrt()));
}

TEST_CASE(preconditioned_conjugate_gradients) {
  const MatrixXd x = gaussian<double>(90, 4, 5);
  const MatrixXd a = gaussian_kernel(x, x, 1) + MatrixXd::Identity(90, 90);
  check_algorithm(
      1, [](auto&... arguments) { conjugate_gradients(arguments...); }, a, VectorXd(x.col(0)));
}

TEST_CASE(coherent_point_drift) {
  const MatrixXd x = gaussian<double>(70, 2, 6);
  const MatrixXd y = x.topRows(50).array() + 0.2 * x.topRows(50).array().sin();
  check_algorithm(
      1, [](auto&... arguments) { drift(arguments...); }, x, y);
}
