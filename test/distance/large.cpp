// Results past 32-bit indices. Each case needs 9 GB.
#include "test/support/matrices.hpp"

using namespace test;
using Eigen::VectorXf;

TEST_CASE(pdist_of_65537_points) {
  const el::GpuVector<float> distances = el::pdist(VectorXf::LinSpaced(65537, 0, 65536));
  BOOST_TEST(distances.size() == 2'147'516'416);
  BOOST_CHECK(same(distances.head(65536), VectorXf::LinSpaced(65536, 1, 65536)));
  BOOST_CHECK(same(distances.tail(6), VectorXf{{1, 2, 3, 1, 2, 1}}));
}

TEST_CASE(two_batches_of_32768_points) {
  const auto zeros = el::GpuBatch<float>::from_stacked(VectorXf::Zero(65536), 2);
  const auto ones = el::GpuBatch<float>::from_stacked(VectorXf::Ones(65536), 2);
  el::GpuMatrix<float> distances = el::cdist(zeros, ones).stacked();
  BOOST_TEST(distances.size() == Index{1} << 31);
  distances.array() -= 1;
  BOOST_TEST(el::asum(distances) == 0);
}
