// Arithmetic that is rearranged, against the form that stores each step, near the ends of the range.
#include <cmath>

#include "test/syntax/both.hpp"

using namespace test;

namespace {

/// 2 to this share of the greatest exponent.
template <class T>
T power(double share) {
  return std::ldexp(T(1), static_cast<int>(share * std::numeric_limits<T>::max_exponent));
}

}  // namespace

REAL_TEST_CASE(a_mean_is_finite_where_its_sum_is_not) {
  using Complex = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  const T large = sizeof(T) == 4 ? T(1e38) : Limits::max() / 2;
  const T tiny = Limits::denorm_min();
  const T inf = infinity<T>;
  const el::GpuMatrix<T> a{{large, large, large, large},
                           {tiny, tiny, tiny, tiny},
                           {-large, -large, -large, -large},
                           {large, large, large, -inf},
                           {1, 2, 3, quiet_nan<T>}};
  const Vector<T> expected{{large, tiny, -large, -inf, quiet_nan<T>}};
  BOOST_CHECK(same(a.rowwise().mean(), expected) && same(a.transpose().colwise().mean(), expected.transpose()));
  for (Index i = 0; i < 4; ++i) BOOST_TEST(a.row(i).mean() == expected(i));
  BOOST_CHECK(std::isnan(a.mean()) && std::isnan(a.topRows(0).mean()));

  const auto z = a.topRows(1) * Complex(1, -1);
  BOOST_CHECK(z.mean() == Complex(large, -large) && z.rowwise().mean().value() == Complex(large, -large));
  BOOST_TEST(el::GpuMatrix<T>::Constant(1024, 64, Limits::max()).mean() == Limits::max());

  const auto distances =
      el::lazy_cdist(Matrix<T>::Zero(70, 1), Matrix<T>::Constant(128, 1, large), el::Metric::cityblock());
  const Vector<T> means = distances.rowwise().mean();
  BOOST_TEST(std::abs(distances.topRows(64).mean() / large - 1) <= 4 * Limits::epsilon());
  BOOST_CHECK(((means.array() / large - 1).abs() <= 4 * Limits::epsilon()).all());
}

/// The coefficients are small whole numbers times powers of two, so both forms are exact.
REAL_TEST_CASE(the_scalars_of_a_product_stay_where_they_keep_it_in_range) {
  using Gpu = el::GpuMatrix<T>;
  const Matrix<T> whole = (3 * gaussian<T>(20, 20, 1)).array().abs().round() + 1;
  for (const double sign : {1, -1}) {
    for (const Index cols : {1, 20}) {
      const T far = power<T>(0.7 * sign);
      const T back = power<T>(-0.7 * sign);
      const Gpu a = far * whole;
      const Gpu b = far * whole.leftCols(cols);
      const Matrix<T> expected = far * Matrix<T>(whole * whole.leftCols(cols));
      BOOST_CHECK(same(Gpu(back * a) * b, expected) && same((back * a) * b, expected) &&
                  same(a * (b * back), expected));
      BOOST_CHECK(same(far * ((back * a) * (back * b)), expected) &&
                  same((-back * a * b).diagonal(), -expected.diagonal()));
      Gpu sum = expected;
      sum += (back * a) * b;
      BOOST_CHECK(same(sum, 2 * expected));

      // Each of these alone would go into BLAS.
      const T step = power<T>(-0.1 * sign);
      const Gpu stored = step * (step * (step * (step * (step * (step * a)))));
      BOOST_CHECK(same(step * (step * (step * (step * (step * (step * a))))) * b, stored * b) &&
                  (stored * b).allFinite());
    }
  }
}

REAL_TEST_CASE(distances_are_scaled_before_they_are_summed) {
  const T large = std::numeric_limits<T>::max() / 4;
  const auto distances =
      el::lazy_cdist(Matrix<T>::Zero(70, 1), Matrix<T>::Constant(128, 1, large), el::Metric::cityblock());
  for (const Index cols : {2, 6}) {
    const Matrix<T> seen = (distances * T(0x1p-8)) * el::GpuMatrix<T>::Ones(128, cols);
    BOOST_CHECK(((seen.array() / (large / 2) - 1).abs() < 200 * std::numeric_limits<T>::epsilon()).all());
  }
}
