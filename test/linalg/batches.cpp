// Gathering batches, their arithmetic, and their spectra by LAPACK's residuals.
#include "test/linalg/oracle.hpp"

using namespace test;

namespace {

template <class T>
std::vector<Matrix<T>> members_of(Index m, Index n) {
  std::vector<Matrix<T>> members;
  for (const auto& samples : {all_samples(m, n, precision<T>), degenerate_samples(m, n, precision<T>)}) {
    for (const Sample& sample : samples) members.push_back(rounded<T>(sample.matrix));
  }
  for (unsigned seed = 0; seed < 12; ++seed)  // Collinear, planar and general.
    members.emplace_back(gaussian<T>(m, 1 + seed % 3, seed) * gaussian<T>(1 + seed % 3, n, 100 + seed));
  return members;
}

}  // namespace

FIELD_TEST_CASE(each_member_has_its_eigenpairs) {
  for (const Index n : {1, 2, 3, 5, 8, 20, 33}) {
    std::vector<Matrix<T>> members = members_of<T>(n, n);
    std::vector<Exact> whole;
    for (Matrix<T>& a : members) {
      a += a.adjoint().eval();
      whole.push_back(exact(a));
      for (Index j = 0; j < n; ++j) a.col(j).head(j).setConstant(quiet_nan<T>);
    }
    const auto [values, vectors] = el::eigh(el::GpuBatch<T>(members));
    for (Index k = 0; k < values.size(); ++k) {
      BOOST_TEST_INFO_SCOPE("n = " << n << ", member " << k);
      const Exact& a = whole[static_cast<std::size_t>(k)];
      const Exact v = exact(vectors[k]);
      const Vector<Real<T>> found = values[k];
      BOOST_CHECK(std::is_sorted(found.begin(), found.end()));
      BOOST_CHECK_LT(residual(times(a, v), times(v, diagonal(exact(found))), n * norm(a) * precision<T>.epsilon),
                     hermitian_eigen_limit);
      BOOST_CHECK_LT(orthogonality(v, precision<T>), hermitian_eigen_limit);
    }
  }
}

FIELD_TEST_CASE(each_member_has_its_singular_values) {
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {3, 3}, {20, 3}, {2, 7}, {9, 9}, {15, 18}, {70, 6}}) {
    const std::vector<Matrix<T>> members = members_of<T>(m, n);
    const auto [u, s, v] = el::svd(el::GpuBatch<T>(members));
    for (Index k = 0; k < s.size(); ++k) {
      BOOST_TEST_INFO_SCOPE(m << " x " << n << ", member " << k);
      const Exact a = exact(members[static_cast<std::size_t>(k)]);
      const Vector<Real<T>> found = s[k];
      BOOST_CHECK(std::is_sorted(found.begin(), found.end(), std::greater<>()) && found.minCoeff() >= 0);
      const Exact product = times(times(exact(u[k]), diagonal(exact(found))), adjoint(exact(v[k])));
      BOOST_CHECK_LT(residual(product, a, std::max(m, n) * norm(a) * precision<T>.epsilon), svd_limit);
      BOOST_CHECK_LT(std::max(orthogonality(exact(u[k]), precision<T>), orthogonality(exact(v[k]), precision<T>)),
                     svd_limit);
    }
  }
}

TEST_CASE(bad_members_are_named) {
  Matrix<float> stacked = Matrix<float>::Ones(12, 3);
  stacked(8, 1) = infinity<float>;
  const auto batch = el::GpuBatch<float>::from_stacked(stacked, 4);
  CHECK_ERROR(el::eigh(batch), NumericalError, "(2, 1)", "member 2");
  CHECK_ERROR(el::svd(batch), NumericalError, "(2, 1)", "member 2");
  CHECK_ERROR(el::eigh(el::GpuBatch<float>::from_stacked(stacked, 2)), ShapeError, "must be square");
  for (const Index n : {3, 70}) {
    Matrix<float> large = Matrix<float>::Ones(2 * n, n);
    large.bottomRows(n) *= 3e38F;
    CHECK_ERROR(el::svd(el::GpuBatch<float>::from_stacked(large, 2)), NumericalError, "overflows", "member 1");
  }
  BOOST_CHECK(el::eigh(el::GpuBatch<float>()).values.size() == 0 && el::svd(el::GpuBatch<float>()).U.size() == 0);
}

REAL_TEST_CASE(neighborhoods_become_a_batch_with_arithmetic) {
  const Matrix<T> x = gaussian<T>(50, 3, 1);
  const Matrix<int> indices = (gaussian<T>(9, 5, 2).cwiseAbs() * 10).template cast<int>();
  const el::GpuBatch<T> batch = el::gather_batch(x, indices);
  const el::GpuBatch<T> one = el::GpuBatch<T>::from_stacked(x.topRows(5), 1);
  const el::GpuBatch<T> mixed = (2 * batch - one * 3) / 4 + -batch;
  const el::GpuBatch<T> scatter = el::matmul(batch.centered().transpose(), batch.centered());
  BOOST_CHECK(batch.size() == 9 && mixed.size() == 9 && scatter.rows() == 3 && el::stats().downloads == 0);
  for (Index k = 0; k < 9; ++k) {
    const Matrix<T> member = x(indices.row(k), Eigen::seq(0, 2));
    const Matrix<T> centered = member.rowwise() - member.colwise().mean();
    BOOST_CHECK(same(batch[k], member) && same(batch.transpose()[k], member.transpose()));
    BOOST_CHECK(Matrix<T>(mixed[k]).isApprox((2 * member - x.topRows(5) * 3) / 4 - member));
    BOOST_CHECK(Matrix<T>(scatter[k]).isApprox(centered.transpose() * centered));
  }
  CHECK_ERROR(el::gather_batch(x.topRows(3), indices), ArgumentError, "gather_batch", "there are 3 rows");
  CHECK_ERROR(batch + scatter, ShapeError, "5 x 3 and 3 x 3");
  CHECK_ERROR(batch - el::GpuBatch<T>::from_stacked(x, 10), ShapeError, "9 and 10 members");
  BOOST_CHECK_EQUAL(el::gather_batch(x, indices.topRows(0)).centered().transpose().size(), 0);
}

TEST_CASE(find_lists_the_true_places) {
  for (const Index n : {0, 1, 5000}) {
    const Vector<double> v = gaussian<double>(n, 1, 1);
    const el::GpuVector<double> on_device = v;
    for (const double least : {-9.0, 0.5, 9.0}) {
      std::vector<Index> expected;
      for (Index i = 0; i < n; ++i) {
        if (v(i) > least) expected.push_back(i);
      }
      const Eigen::Map<const Vector<Index>> places(expected.data(), static_cast<Index>(expected.size()));
      BOOST_CHECK(same(el::find(on_device.array() > least), places) &&
                  same(el::find(v.transpose().array() > least), places));
    }
  }
  CHECK_ERROR(el::find(Matrix<bool>::Ones(2, 3)), ShapeError, "needs a vector", "2 x 3");
}
