// Aligns two scans by point-to-plane ICP. From the points to the pose, nothing but six equations leaves the device.
#include <Eigen/Geometry>
#include <algorithm>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <stdexcept>
#include <vector>

#include "support/picture.hpp"
#include "support/program.hpp"
#include "support/table.hpp"

#ifdef WITH_NANOFLANN
#include <nanoflann.hpp>
#endif

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;
using Cloud = el::GpuMatrix<float>;

namespace {

constexpr Index neighbors = 20;

Eigen::MatrixXd read_scan(const std::string& path, const std::optional<std::string>& columns) {
  const Eigen::MatrixXd numbers = read_xyz(path, columns);
  if (numbers.rows() <= 4 * neighbors) throw std::runtime_error(path + " has too few points for a surface");
  Index row = 0;
  if (numbers.cwiseAbs().rowwise().maxCoeff().maxCoeff(&row) > 1e15)  // Its square must fit a float.
    throw std::runtime_error(path + ": point " + std::to_string(row + 1) +
                             " is beyond 1e15; write NA if it is missing");
  return numbers;
}

/// The median of each coordinate. One stray point can take the mean far outside the scan.
Eigen::Vector3d center_of(Eigen::MatrixXd points) {
  const Index middle = points.rows() / 2;
  for (auto column : points.colwise()) std::nth_element(column.begin(), column.begin() + middle, column.end());
  return points.row(middle);
}

/// Without the points whose neighbors are unusually far, or all in the same place, as a scanner's missing returns are.
Cloud without_outliers(const Cloud& points) {
  const el::GpuArray<float> spacing = el::knn_graph(points, neighbors).distances.rowwise().mean();
  const float mean = spacing.mean();
  const float deviation = std::sqrt((spacing - mean).square().mean());
  return el::gather_rows(points, el::find(spacing > 0 && spacing <= mean + 2 * deviation));
}

/// The direction in which each point's neighborhood is thinnest.
Cloud normals_of(const Cloud& points) {
  const el::GpuBatch<float> patches = el::gather_batch(points, el::knn(points, points, neighbors).indices).centered();
  const el::GpuBatch<float> axes = el::eigh(el::matmul(patches.transpose(), patches)).vectors;
  return axes.stacked().col(0).reshaped(3, points.rows()).transpose();
}

Cloud moved(const Cloud& points, const Eigen::Isometry3d& pose) {
  const Eigen::Isometry3f narrow = pose.cast<float>();
  return (points * narrow.linear().transpose()).rowwise() + narrow.translation().transpose();
}

struct Alignment {
  Eigen::Isometry3d pose = Eigen::Isometry3d::Identity();
  int iterations = 0;
  bool settled = false;
  float gap = 0;  ///< The root mean square from the matched points to their planes.
};

Alignment align(const Cloud& source, const Cloud& target) {
  const Cloud normals = normals_of(target);
  const el::NeighborIndex index(target);
  const double size = target.norm() / std::sqrt(target.rows());
  Alignment result;
  for (; !result.settled && result.iterations < 100; ++result.iterations) {
    const Cloud all = moved(source, result.pose);
    const auto [nearest, distances] = index.knn(all, 1);
    // Parts that only one scan saw have no true match.
    const el::GpuVector<Index> kept = el::find(distances.array() <= 3 * distances.mean());
    const el::GpuMatrix<Index> matches = el::gather_rows(nearest, kept);
    const Cloud p = el::gather_rows(all, kept);
    const Cloud n = el::gather_rows(normals, matches);

    // A small turn w and a shift t change a point's height above its plane by (p × n)·w + n·t.
    Cloud rows(p.rows(), 7);
    for (Index k = 0; k < 3; ++k) {
      const Index i = (k + 1) % 3, j = (k + 2) % 3;
      rows.col(k) = (p.col(i).cwiseProduct(n.col(j)) - p.col(j).cwiseProduct(n.col(i))) / size;
    }
    rows.middleCols(3, 3) = n;
    rows.col(6) = (el::gather_rows(target, matches) - p).cwiseProduct(n).rowwise().sum();
    const Eigen::MatrixXd sums = rows.cast<double>().transpose() * rows.cast<double>();
    // A flat scene leaves some motions free, and the least norm makes none of them.
    const Eigen::VectorXd step = sums.topLeftCorner(6, 6).completeOrthogonalDecomposition().solve(sums.col(6).head(6));
    const Eigen::Vector3d turn = step.head(3) / size;
    result.pose = Eigen::Translation3d(step.tail(3)) * Eigen::AngleAxisd(turn.norm(), turn.normalized()) * result.pose;
    result.gap = std::sqrt(sums(6, 6) / p.rows());
    result.settled = step.norm() < 1e-5 * size;
  }
  return result;
}

#ifdef WITH_NANOFLANN
using Rows = Eigen::Matrix<float, Eigen::Dynamic, 3, Eigen::RowMajor>;

/// Builds a tree of the points, and finds the k nearest of each query so many times.
void search_with_nanoflann(const Rows& queries, const Rows& points, std::size_t k, int times = 1) {
  const nanoflann::KDTreeEigenMatrixAdaptor<Rows, 3, nanoflann::metric_L2_Simple> tree(3, points);
  std::vector<Index> indices(k);
  std::vector<float> squares(k);
  for (int turn = 0; turn < times; ++turn) {
    for (const auto query : queries.rowwise()) tree.query(query.data(), k, indices.data(), squares.data());
  }
}

/// Its source starts where ours ended, which suits a tree best.
void compare_searches(const Rows& source, const Rows& target, int iterations) {
  const double time = seconds([&] {
    for (const Rows* scan : {&source, &target}) search_with_nanoflann(*scan, *scan, neighbors + 1);
    search_with_nanoflann(target, target, neighbors);
    search_with_nanoflann(source, target, 1, iterations);
  });
  std::printf("On one thread, nanoflann takes %.1f ms for the searches alone\n", 1000 * time);
}
#endif

/// From above, before and after, side by side.
void draw(const MatrixXf& before, const MatrixXf& after, const MatrixXf& target, const std::string& path) {
  const Index n = before.rows(), m = target.rows();
  MatrixXf dots(2 * (n + m), 2);
  dots << target.leftCols(2), before.leftCols(2), target.leftCols(2), after.leftCols(2);
  dots.col(0).tail(n + m).array() += 1.1F * (dots.col(0).maxCoeff() - dots.col(0).minCoeff());
  const Eigen::VectorXi groups =
      (Eigen::VectorXi(n + m) << Eigen::VectorXi::Zero(m), Eigen::VectorXi::Ones(n)).finished();
  write_scatter_plot(dots, groups.replicate(2, 1), path, true);
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "SOURCE.xyz TARGET.xyz BEFORE_AND_AFTER.png [--columns LIST]");
  const Eigen::MatrixXd given_source = read_scan(arguments.text(1), arguments.option("--columns"));
  const Eigen::MatrixXd given_target = read_scan(arguments.text(2), arguments.option("--columns"));
  std::printf("Back end: %s\nData: %td and %td points\n\n", el::describe_backend().c_str(), given_source.rows(),
              given_target.rows());
  // Map coordinates are too large for float.
  const Eigen::Vector3d origin = center_of(given_target);
  const MatrixXf host_source = (given_source.rowwise() - origin.transpose()).cast<float>();
  const MatrixXf host_target = (given_target.rowwise() - origin.transpose()).cast<float>();

  el::ContextOptions options;
  options.strict = true;
  el::Context context(el::backend(), options);
  const el::ScopedContext scope(context);
  Cloud source, target;
  Alignment found;
  const auto work = [&] {
    source = without_outliers(host_source);
    target = without_outliers(host_target);
    if (std::min(source.rows(), target.rows()) <= neighbors)
      throw std::runtime_error("nearly all the points are copies of others");
    found = align(source, target);
  };
  const double time = seconds(work, 2);
  std::printf("Kept %td and %td points. After %d iterations they lie %.3g from their planes, in %.1f ms\n",
              source.rows(), target.rows(), found.iterations, found.gap, 1000 * time);
#ifdef WITH_NANOFLANN
  compare_searches(moved(source, found.pose), target, found.iterations);
#endif

  const Eigen::Isometry3d pose = Eigen::Translation3d(origin) * found.pose * Eigen::Translation3d(-origin);
  std::printf("\nThe pose that takes the source to the target:\n");
  for (Index i = 0; i < 3; ++i)  // Map coordinates multiply the rotation's last digits by millions.
    std::printf("%15.12f %15.12f %15.12f %16.6f\n", pose(i, 0), pose(i, 1), pose(i, 2), pose(i, 3));
  draw(source, moved(source, found.pose), target, arguments.text(3));
  std::printf("\nThe scans from above, before and after: %s\n", arguments.text(3));
  if (!found.settled) throw std::runtime_error("that pose was still changing; align the scans more closely first");
} catch (const std::exception& error) {
  return fail(error);
}
