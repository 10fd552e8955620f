// A kernel that takes lazy distances through a formula must give what the formula gives on the stored distances, also
// where a shift cancels and at the ends of the range.
#include <array>
#include <cmath>
#include <optional>
#include <random>

#include "test/support/matrices.hpp"
#include "test/tensor/hostile.hpp"

using namespace test;
using el::Metric;

namespace {

/// Enough for a GPU to fuse, by each of its kernels.
constexpr Index few = 128;
constexpr Index many = 1100;

template <class T>
bool is_near(T seen, T exact, T ulps) {
  return seen == exact || (std::isnan(seen) && std::isnan(exact)) ||
         (std::isfinite(exact) && std::abs(seen - exact) <= ulps * std::numeric_limits<T>::epsilon() * std::abs(exact));
}

template <class T>
void check_near(const Vector<T>& seen, const Vector<T>& exact, T ulps = 64) {
  for (Index i = 0; i < exact.size(); ++i)
    BOOST_REQUIRE_MESSAGE(is_near(seen(i), exact(i), ulps), "row " << i << " is " << seen(i) << ", not " << exact(i));
}

/// The row sums of a formula of the distances, against Eigen's steps on the stored ones and a sum in long double.
template <class T, class Formula>
void check_sums(const Matrix<T>& x, const Matrix<T>& y, const Metric& metric, const Formula& formula) {
  const Matrix<T> stored = el::cdist(x, y, metric.direct());
  const Matrix<T> terms = formula(stored.array());
  check_near<T>(formula(el::lazy_cdist(x, y, metric).array()).rowwise().sum(),
                terms.template cast<long double>().rowwise().sum().template cast<T>());
}

}  // namespace

REAL_TEST_CASE(a_shift_cancels_exactly) {
  const Matrix<T> y = Matrix<T>{{7, 3}}.replicate(few, 1);
  const Vector<T> shifts = Vector<T>::Constant(few, 58);
  for (const Index n : {few, many}) {
    const auto d = el::lazy_cdist(Matrix<T>::Zero(n, 2), y, Metric::sqeuclidean()).array();
    const Vector<T> count = Vector<T>::Constant(n, few);
    for (const T width : {T(1e-6), T(1e-8), T(3e-20)}) {
      check_near<T>((-(d - 58) / width).exp().rowwise().sum(), count, 0);
      check_near<T>(((58 - d) * (1 / width)).exp().matrix() * shifts, 58 * count, 0);
      check_near<T>(((d / 29 - 2) / width).exp().rowwise().sum(), count, 0);
      check_near<T>((d / width - 58 / width).exp().rowwise().sum(), count, 0);
      check_near<T>(((d.rowwise() - shifts.transpose().array()) / width).exp().rowwise().sum(), count, 0);
      check_near<T>(el::logsumexp_rows(-(d - 58) / width), count.array().log(), 2);
      check_near<T>(el::logsumexp_rows((shifts.transpose().replicate(n, 1).array() - d) / width), count.array().log(),
                    2);
    }
  }
}

REAL_TEST_CASE(scales_keep_their_place) {
  const T huge = std::numeric_limits<T>::max() / 10;
  const T tiny = 1e8 / huge;
  for (const Index n : {few, many}) {
    const Matrix<T> x = gaussian<T>(n, 1, 1).cwiseAbs().cwiseMin(1);
    const Matrix<T> y = -Matrix<T>::Ones(few, 1);
    const Metric metric = Metric::cityblock();
    check_sums<T>(x * huge, y * huge, metric, [&](const auto& d) { return d * tiny; });
    check_sums<T>(x * huge, y * huge, metric, [&](const auto& d) { return d / 1000; });
    check_sums<T>(x * huge, y * huge, metric, [&](const auto& d) { return d * 100 * tiny; });
    check_sums<T>(x * huge, y * huge, metric, [&](const auto& d) { return (-d / huge).exp(); });
    check_sums<T>(x * tiny, y * tiny, metric, [&](const auto& d) { return d * tiny * huge; });
    check_sums<T>(x * tiny, y * tiny, metric, [&](const auto& d) { return (d * tiny * huge * huge).exp(); });
    check_sums<T>(x, y, metric, [&](const auto& d) { return (d * huge * 100 * tiny / T(1e10)).exp(); });

    // Terms near the top of the range, whose sum only the scale brings into it. The exponential's condition is 700.
    const T top = std::log(huge) - 2;
    const Matrix<T> terms = (Matrix<T>(el::cdist(x, y, metric)).array() + top).exp() * tiny;
    check_near<T>(((el::lazy_cdist(x, y, metric).array() + top).exp() * tiny).rowwise().sum(), terms.rowwise().sum(),
                  256);
  }
}

/// Chains of steps at random, on distances that are all alike. Taking away the stored value shows a last bit.
REAL_TEST_CASE(any_chain_agrees_with_the_stored_form) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const Index n = round % 2 == 0 ? few : many;
    const Matrix<T> x = Matrix<T>::Zero(n, 2);
    const Matrix<T> y = gaussian<T>(1, 2, round).replicate(few + 3, 1);
    const el::GpuVector<T> vector = Vector<T>::Constant(y.rows(), T(0.3));
    const unsigned seed = random();
    const auto check = [&](const auto& lazy_steps, const auto& stored_steps) {
      BOOST_TEST_CONTEXT("round " << round) {
        const el::GpuMatrix<T> stored = stored_steps;
        const T value = stored(0, 0);
        const auto count = static_cast<T>(y.rows());
        check_near<T>(lazy_steps.rowwise().sum(), Vector<T>::Constant(n, count * value));
        check_near<T>(((lazy_steps - value) * T(1e9)).exp().rowwise().sum(), Vector<T>::Constant(n, count), 0);
        check_near<T>(el::logsumexp_rows(lazy_steps - value), Vector<T>::Constant(n, std::log(count)));
      }
    };
    const auto chain = [&](const auto& distances) {
      std::mt19937 draws(seed);
      std::optional value = T(1) * distances.array();
      for (unsigned steps = draws() % 5; steps > 0; --steps) {
        const T c = std::ldexp(T(draws() % 1999) - T(999.5), static_cast<int>(draws() % 20) - 20);
        const auto row = vector.transpose().replicate(n, 1).array();
        const auto a = *value;
        const std::array<decltype(-a), 9> choices{-a, a + c, a - c, c - a, a * c, a / c, a + row, a - row, row - a};
        value.emplace(choices[draws() % choices.size()]);
      }
      return *value;
    };
    const el::GpuMatrix<T> stored = el::cdist(x, y, Metric::cityblock());
    check(chain(el::lazy_cdist(x, y, Metric::cityblock())), chain(stored));
  }
}

REAL_TEST_CASE(logsumexp_keeps_what_is_far_below_one) {
  for (const T gap : {T(5), T(20), T(60)}) {
    for (const Index cols : {2, 33, 1500}) {
      Matrix<T> y = Matrix<T>::Constant(cols, 1, gap + 9);
      y(cols / 3) = 0;
      y(cols - 1) = gap;
      const auto exact = T(std::log1p(std::exp(-static_cast<long double>(gap)) * (1 + (cols - 2) * std::exp(-9.0L))));
      for (const Index rows : {Index{1}, few}) {
        const Vector<T> expected = Vector<T>::Constant(rows, exact);
        const Matrix<T> stored = -y.transpose().replicate(rows, 1);
        check_near<T>(el::logsumexp_rows(stored), expected, 16);
        check_near<T>(el::logsumexp_rows(RowMatrix<T>(stored)), expected, 16);
        check_near<T>(el::logsumexp_rows(-el::lazy_cdist(Matrix<T>::Zero(rows, 1), y)), expected, 16);
      }
    }
  }
}

/// Small whole numbers make the tensor cores' distances exact.
GPU_TEST_CASE(tensor_cores_keep_the_steps_too) {
  if (!card_has(Tier::split_half)) return;
  const Matrix<float> x = Matrix<float>::Zero(300, 64);
  const Matrix<float> y = Matrix<float>::Constant(few, 64, 3);
  const auto d = el::lazy_cdist(x, y, Metric::sqeuclidean()).array();
  const Vector<float> count = Vector<float>::Constant(x.rows(), few);
  for (const bool mma_only : {false, true}) {
    const auto outcome = outcome_of({true, mma_only, Tier::split_half, false}, [&] {
      check_near<float>((-(d - 576) / 1e-8F).exp().rowwise().sum(), count, 0);
      check_near<float>(((d / 192 - 3) * 1e9F).exp().rowwise().sum(), count, 0);
      check_near<float>((3 * (2 - d / 576).exp()).rowwise().sum(), count * 3 * std::exp(1.0F));
      check_near<float>((d * 1e35F * 1e-30F).rowwise().sum(), count * 576e5F);
      check_near<float>(el::logsumexp_rows((576 - d) / 1e-8F), count.array().log());
    });
    BOOST_CHECK(outcome.has_value());
  }
}
