// Eigen::Ref and Eigen::Map of device matrices.
#include <new>
#include <vector>

#include "test/host/sizes.hpp"

using namespace test;
using Eigen::Map;
using Eigen::MatrixXd;
using Eigen::Ref;
using Eigen::VectorXd;
using Gpu = el::GpuMatrix<double>;
using GpuVector = el::GpuVector<double>;

namespace {

void twice(Ref<GpuVector> v) { v *= 2; }  // NOLINT(performance-unnecessary-value-param)
double total(const Ref<const Gpu>& a) { return a.sum(); }

}  // namespace

TEST_CASE(a_ref_is_a_view) {
  MatrixXd h = integers(4, 3);
  Gpu g = h;
  const Ref<const Gpu> right = g.rightCols(2);
  Ref<Gpu> whole = g;
  el::reset_stats();
  twice(g.col(1));
  twice(whole.row(0));
  whole.col(2) = right.col(0);
  BOOST_CHECK(moved(0, 0));
  h.col(1) *= 2;
  h.row(0) *= 2;
  h.col(2) = h.col(1);
  BOOST_CHECK(same(right, h.rightCols(2)) && total(g) == h.sum() && total(2 * g.transpose()) == 2 * h.sum());
  whole(3, 2) = 99;
  BOOST_CHECK(&right(3, 1) == &g(3, 2) && right.data()[3 + right.outerStride()] == 99);

  Gpu other = Gpu::Ones(4, 3);
  Ref<Gpu> second = other;
  second = whole;
  BOOST_CHECK(same(other, g) && other.data() != g.data());
  CHECK_ERROR(whole = h.transpose(), ShapeError, "3 x 4", "4 x 3");
  CHECK_ERROR(Ref<const GpuVector>{g}, ShapeError, "4 x 3", "n x 1");
  CHECK_ERROR(right(4, 0), ShapeError, "4 x 2");
}

TEST_CASE(a_read_only_ref_copies_what_has_other_strides) {
  const MatrixXd h = integers(4, 3);
  const Gpu g = h;
  const Ref<const GpuVector> row = g.row(1);
  const Ref<const Gpu> turned = g.transpose();
  const Ref<const GpuVector, 0, Eigen::InnerStride<>> strided = g.row(1);
  BOOST_CHECK(row.data()[2] == h(1, 2) && turned.data()[1] == h(0, 1) && strided.data() == &g(1, 0));
  const Ref<const Gpu> computed = h * 3;
  BOOST_CHECK(same(computed, 3 * h));
}

TEST_CASE(a_ref_takes_host_memory) {
  MatrixXd h = integers(300, 3);
  const MatrixXd before = h;
  in_either_context([&] {
    h = before;
    const Ref<const Gpu> seen = h;
    twice(h.col(1));
    BOOST_CHECK(h.col(1) == 2 * before.col(1) && same(seen, h) && total(h) == h.sum());
  });
}

TEST_CASE(a_map_reads_and_writes_through) {
  for (const Index n : {3, 40, 700}) {
    in_either_context([&] {
      MatrixXd memory = integers(2 * n, n + 1);
      MatrixXd expected = memory;
      const Gpu g = integers(n, n, 1);
      const auto text = [&](auto map, const auto& operand) {
        map += operand;
        map.col(0) = (map * operand.col(1)).eval();
        map(1, 2) = map.diagonal().sum();
        map.row(2) = map.col(1).transpose().eval();
        map.rightCols(2) = (operand * map.leftCols(2)).eval();
      };
      const Eigen::Stride<Eigen::Dynamic, 2> stride(2 * n, 2);
      text(Map<MatrixXd, 0, std::decay_t<decltype(stride)>>(expected.data() + 1, n, n, stride), g.to_host());
      text(Gpu::Map(memory.data() + 1, n, n, stride), g);
      BOOST_CHECK(memory == expected && el::stats().host_fallbacks == 0);
    });
  }
}

TEST_CASE(a_map_has_no_copy_to_go_stale) {
  in_either_context([] {
    std::vector<double> memory(600, 1);
    const Map<const GpuVector> map(memory.data(), 600);
    const auto earlier = map * 2;
    BOOST_TEST(map.sum() == 600);
    memory[0] = 2;
    BOOST_CHECK(map.sum() == 601 && map[0] == 2 && earlier.sum() == 1200);
  });
}

TEST_CASE(maps_may_overlap_each_other_and_a_matrix) {
  for (const Index n : {Index{5}, Index{40}, paged_side}) {
    in_either_context([&] {
      MatrixXd h = integers(n, n);
      Gpu g = h;
      Map<Gpu> all(&g(0, 0), n, n);
      g.array() += 1;
      all = all.transpose();
      g = 2 * Map<const Gpu>(&g(0, 0), n, n).transpose();
      Map<GpuVector>(&g(0, 1), n) = g * g.col(1);
      Map<GpuVector>(&g(1, 0), 2 * n) = Map<const GpuVector>(&g(0, 0), 2 * n);
      all = g.transpose();
      h = 2 * (h.array() + 1);
      h.col(1) = (h * h.col(1)).eval();
      h.reshaped().segment(1, 2 * n) = h.reshaped().head(2 * n).eval();
      BOOST_CHECK(same(g, h.transpose()) && same(g + all, 2 * h.transpose()));
    });
  }
}

TEST_CASE(a_host_matrix_may_shrink_to_a_view_of_itself) {
  for (const Index n : {3, 600}) {
    MatrixXd host = integers(n, n);
    host = Map<Gpu>(host.data(), n, n).topRows(2);
    BOOST_CHECK(same(host, integers(2, n)));
  }
}

TEST_CASE(a_map_can_be_made_anew_in_place) {
  double memory[6] = {1, 2, 3, 4, 5, 6};
  using Rows = el::GpuMatrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>;
  Rows::MapType map(nullptr, 1, 3);
  CHECK_ERROR(map.sum(), ArgumentError, "Map", "null");
  new (&map) Rows::MapType(memory, 2, 3);
  BOOST_CHECK(same(map, (MatrixXd{{1, 2, 3}, {4, 5, 6}})) && map(1) == 2 && map.outerStride() == 3);
  CHECK_ERROR(map = MatrixXd::Ones(3, 3), ShapeError, "3 x 3", "2 x 3");
  CHECK_ERROR(Rows::ConstMapType(memory, 3, 2), ShapeError, "3 x 2", "n x 3");
  CHECK_ERROR(Map<Gpu>(memory, -1, 2), ShapeError, "Map", "-1 x 2");
  BOOST_TEST(memory[0] == 1);
}
