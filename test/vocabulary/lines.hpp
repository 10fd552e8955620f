// Lines of Eigen's manual, each run as one text on Eigen's types and on ours. table.py makes the manual's table of what
// runs where from their first two arguments.
#pragma once

#include <Eigen/Dense>

#include "test/syntax/both.hpp"

namespace test {

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
using Eigen::placeholders::all, Eigen::placeholders::last;
#else
using Eigen::all, Eigen::last;
#endif

struct EigenTypes {
  template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic>
  using Matrix = Eigen::Matrix<T, Rows, Cols>;
  template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic>
  using Array = Eigen::Array<T, Rows, Cols>;
};
struct OurTypes {
  template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic>
  using Matrix = el::GpuMatrix<T, Rows, Cols>;
  template <class T, int Rows = Eigen::Dynamic, int Cols = Eigen::Dynamic>
  using Array = el::GpuArray<T, Rows, Cols>;
};

/// What each line starts with.
template <class Types>
struct Scene {
  using Matrix = typename Types::template Matrix<double>;
  using Vector = typename Types::template Matrix<double, Eigen::Dynamic, 1>;
  using Array = typename Types::template Array<double>;
  template <class T, int Rows, int Cols>
  using Of = typename Types::template Matrix<T, Rows, Cols>;

  static Eigen::MatrixXd definite(unsigned seed) {
    const Eigen::MatrixXd root = gaussian<double>(4, 9, seed);
    return root * root.transpose();
  }

  Matrix a = gaussian<double>(4, 4, 1);
  Matrix b = gaussian<double>(4, 4, 2);
  Matrix s = definite(3);
  Matrix tall = gaussian<double>(4, 3, 4);
  Matrix wide = gaussian<double>(3, 4, 9);
  Vector u = gaussian<double>(4, 1, 5);
  Vector v = gaussian<double>(4, 1, 6);
  Array x = 0.5 + 0.45 * gaussian<double>(4, 3, 7).array().tanh();
  Array y = 3 * gaussian<double>(4, 3, 8).array();
};

template <class Text>
void check_line(int line, bool on_device, const Text& text) {
  BOOST_TEST_CONTEXT("line " << line) {
    Results expected;
    Results seen;
    text(expected, Scene<EigenTypes>());
    Scene<OurTypes> scene;
    el::reset_stats();
    text(seen, scene);
    BOOST_TEST((el::stats().host_fallbacks == 0) == on_device);
    seen.check_against(expected, 1e-11);
  }
}

}  // namespace test

#define RUN_LINE(on_device, ...)                                                           \
  check_line(__LINE__, on_device, [](Results& results, auto&& scene) {                     \
    using Types = std::decay_t<decltype(scene)>;                                           \
    using Matrix [[maybe_unused]] = typename Types::Matrix;                                \
    using Vector [[maybe_unused]] = typename Types::Vector;                                \
    using Array [[maybe_unused]] = typename Types::Array;                                  \
    using Matrix3 [[maybe_unused]] = typename Types::template Of<double, 3, 3>;            \
    using Vector3 [[maybe_unused]] = typename Types::template Of<double, 3, 1>;            \
    using Integers [[maybe_unused]] = typename Types::template Of<int, Eigen::Dynamic, 1>; \
    [[maybe_unused]] auto& [a, b, s, tall, wide, u, v, x, y] = scene;                      \
    __VA_ARGS__;                                                                           \
  })

#define ON_DEVICE(kind, names, ...) RUN_LINE(true, __VA_ARGS__)
#define ON_HOST(kind, names, ...) RUN_LINE(false, __VA_ARGS__)
