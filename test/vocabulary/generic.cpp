// Function templates that were written for Eigen's types, and types with fixed extents or of int.
#include <cmath>
#include <cstdlib>

#include "test/vocabulary/lines.hpp"

using namespace test;
using Eigen::Dynamic;
using Eigen::MatrixXd;
using Gpu = el::GpuMatrix<double>;

namespace {

template <class Out, class A, class V>
void generic(Results& results, const Eigen::MatrixBase<A>& a, const Eigen::MatrixBase<V>& v) {
  SHOW(Out(2 * a * a.transpose() - Eigen::MatrixXd::Identity(4, 4)), Out(a.block(1, 0, 2, 3).transpose() * v.head(2)));
  SHOW(Out(a.diagonal(1)), Out(v.asDiagonal() * a), Out(a.template triangularView<Eigen::Lower>() * a.adjoint()));
  SHOW(Out((a.array().abs() + 1).log().max(0.2) / a.array().cosh()), Out(a.rowwise() - a.colwise().mean()));
  SHOW(Out((a.array() > 0.1).select(a, 2.0)), Out(a.template cast<float>().template cast<double>()),
       Out(a.rowwise().norm()));
  SHOW(a.col(1).dot(v), Eigen::Vector4d(1, 2, 3, 4).dot(v), Eigen::RowVector4d(1, 2, 3, 4).dot(v));
}

template <class In, class Out>
void edges(const Eigen::MatrixBase<In>& points, Eigen::PlainObjectBase<Out>& result) {
  result.resize(points.rows() - 1, points.cols());
  result.setZero();
  result += points.bottomRows(result.rows()) - points.topRows(result.rows());
  result.derived().col(0) *= 2;
  result.derived() = typename Out::PlainObject(-result);
}

}  // namespace

TEST_CASE(a_function_of_a_matrix_base_stays_on_the_device) {
  const auto text = [](Results& results, const auto& a, const auto& v) {
    using M = std::decay_t<decltype(a)>;
    generic<M>(results, a, v);
    M out;
    edges(a, out);
    SHOW(out);
  };
  check_both(1e-14, text, Scene<EigenTypes>().a, Scene<EigenTypes>().u);
}

TEST_CASE(fixed_extents_are_kept) {
  using Points = el::GpuMatrix<double, Dynamic, 3>;
  using Pair = el::GpuMatrix<double, 2, 1>;
  Points points;
  BOOST_CHECK(points.rows() == 0 && points.cols() == 3 && same(Pair(), Eigen::Vector2d(0, 0)));
  BOOST_CHECK(same(Pair(2, 1), Eigen::Vector2d(2, 1)));
  el::GpuMatrix<double, 3, 1> axis;
  axis = {0, 0, 1};
  const el::GpuMatrix<double, 3, 3> turn(Eigen::AngleAxisd(1, axis));
  BOOST_TEST(turn(1, 0) == std::sin(1.0));
  const MatrixXd h = gaussian<double>(5, 3, 1);
  points = h;
  CHECK_ERROR(points = h.transpose(), ShapeError, "3 x 5", "n x 3");
  CHECK_ERROR(points.resize(2, 2), ShapeError, "n x 3");
  CHECK_ERROR(points.transposeInPlace(), ShapeError, "n x 3");
  BOOST_CHECK(same(points, h));
  static_assert(std::is_same_v<decltype((points.transpose() * points).eval()), el::GpuMatrix<double, 3, 3>>);

  Pair pair(1, 2);
  const auto view = pair.head(1);
  Pair moved = std::move(pair);
  moved *= 3;
  BOOST_CHECK(view.value() == 1 && same(moved, Eigen::Vector2d(3, 6)));
}

TEST_CASE(one_number_fills_a_fixed_array) {
  BOOST_CHECK(same(el::GpuArray<double, 3, 1>(3), Eigen::Array3d(3)));
  BOOST_CHECK(same(el::GpuArray<float, 2, 2>(0.5F), Eigen::Array22f::Constant(0.5F)));
}

TEST_CASE(an_inner_product_scales_an_array) {
  const auto text = [](Results& results, auto a, const auto& x) {
    a.array() /= x.transpose() * x;
    SHOW(a);
    a.array() *= x.transpose() * a.col(0);
    SHOW(a);
  };
  check_both(1e-13, text, gaussian<double>(3, 3, 1), Vector<double>(gaussian<double>(3, 1, 2)));
}

TEST_CASE(host_parts_and_swaps_are_operands) {
  Matrix<std::complex<double>> z = gaussian<std::complex<double>>(3, 3, 1);
  BOOST_CHECK(same(el::GpuMatrix<double>(z.topLeftCorner(2, 2).imag()), z.topLeftCorner(2, 2).imag()));
  Eigen::Ref<el::GpuMatrix<double>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>(z.real()).setZero();
  BOOST_CHECK(z.real().isZero(0) && !z.imag().isZero());
  const Matrix<double> a = gaussian<double>(3, 3, 2);
  const Eigen::Transpositions<3> swaps(Eigen::Vector3i(2, 2, 2));
  BOOST_CHECK(same(el::GpuMatrix<double>(swaps * a), swaps * a));
}

TEST_CASE(ints_have_every_operation_of_indices) {
  const Eigen::MatrixXi h = (1000 * gaussian<double>(70, 300, 1)).cast<int>();
  const auto text = [](Results& results, auto a) {
    a.col(1) = a.col(2) * 3 - a.col(4) / 7;
    SHOW(a, a.transpose().eval(), a.sum(), a.minCoeff(), a.mean(), a.rowwise().sum(), a.colwise().maxCoeff());
    SHOW((a.array() < -5).select(a.cwiseAbs(), -2), a.template cast<float>() / 2, a.col(0).dot(a.col(1)),
         a.cwiseSign());
  };
  check_both(0, text, h);
  el::GpuMatrix<int> g = h;
  g(3, 4) = -7;
  BOOST_TEST(g.data()[3 + 4 * 70] == g.block(3, 4, 1, 1).value());
}

REAL_TEST_CASE(rare_steps_match_the_c_library) {
  const Eigen::Array<T, Dynamic, 1> h = 3 * gaussian<T>(1000, 1, 1).array();
  const el::GpuArray<T, Dynamic, 1> x = h;
  const auto check = [&](const auto& seen, long double (*oracle)(long double)) {
    const Eigen::Array<T, Dynamic, 1> values = seen;
    Index wrong = 0;
    for (Index k = 0; k < h.size(); ++k) {
      const long double expected = oracle(h[k]);
      const long double allowed = 8 * Eigen::NumTraits<T>::epsilon() * std::max(std::abs(expected), 1.0L);
      wrong += std::isnan(expected) ? !std::isnan(values[k]) : !(std::abs(values[k] - expected) <= allowed);
    }
    BOOST_TEST(wrong == 0);
  };
  in_strict_context([&] {
    check(x.erf(), std::erf);
    check(x.abs().lgamma(), [](long double z) { return std::lgamma(std::abs(z)); });
    check(x.asin(), std::asin);
    check(x.expm1(), std::expm1);
    check(x.log2(), std::log2);
    check((x * 0 + 1).atan2(x), [](long double z) { return std::atan2(1.0L, z); });
    check(atan2(x, T(-2)), [](long double z) { return std::atan2(z, -2.0L); });
    check(x.round(), std::round);
  });
}

FIELD_TEST_CASE(random_numbers_are_uniform_and_follow_srand) {
  using M = el::GpuMatrix<T>;
  std::srand(1);
  const Matrix<T> first = M::Random(300, 200);
  const Matrix<T> second = M::Random(300, 200);
  std::srand(1);
  BOOST_CHECK(same(M::Random(300, 200), first) && el::stats().uploads == 0);
  const MatrixXd parts = first.real().template cast<double>();
  BOOST_CHECK(parts.minCoeff() >= -1 && parts.maxCoeff() <= 1 && std::abs(parts.mean()) < 0.01);
  BOOST_TEST(parts.cwiseAbs2().mean() == 1.0 / 3, boost::test_tools::tolerance(0.02));
  BOOST_TEST(std::abs(first.cwiseProduct(second).mean()) < 0.02);
  BOOST_TEST(std::abs(first.topRows(299).cwiseProduct(first.bottomRows(299)).mean()) < 0.02);
}

TEST_CASE(bad_shapes_throw_and_change_nothing) {
  const MatrixXd h = gaussian<double>(4, 3, 1);
  Gpu g = h;
  CHECK_ERROR(g = g.reshaped(5, 2), ShapeError, "reshaped", "4 x 3", "5 x 2");
  CHECK_ERROR(g.reshaped(6, 2) = h, ShapeError, "4 x 3", "6 x 2");
  CHECK_ERROR(g = g(std::vector<int>{0, 4}, all), ShapeError, "index 1 is 4", "4 rows");
  CHECK_ERROR(g = g(all, std::vector<int>{-1}), ShapeError, "is -1", "3 columns");
  CHECK_ERROR(g(Eigen::seq(2, 4), all), ShapeError, "4 x 3");
  CHECK_ERROR(g.col(0).swap(g.row(0)), ShapeError, "3 x 1", "4 x 1");
  CHECK_ERROR(g.col(0).cross(g.col(1)), ShapeError, "cross", "4 x 1");
  CHECK_ERROR(g.leftCols(2).transposeInPlace(), ShapeError, "2 x 4");
  CHECK_ERROR(g.col(0).resize(2), ShapeError, "2 x 1");
  CHECK_ERROR(g = Eigen::PermutationMatrix<3>(Eigen::Vector3i(0, 1, 2)) * g, ShapeError, "permutation", "4 x 3");
  CHECK_ERROR(g.topRows(3).selfadjointView<Eigen::Lower>().rankUpdate(h), ShapeError, "3 x 3", "4 x 4");
  BOOST_CHECK(same(g, h));
}
