// Finds the nearest neighbors among the rows of your own table, and draws their distances.
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <stdexcept>

#include "support/picture.hpp"
#include "support/plain.hpp"
#include "support/program.hpp"
#include "support/table.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXd;

constexpr Index most_rows = 20'000;  // Their distances take 3.2 GB, which a laptop or a small GPU still has.
constexpr Index drawn_rows = 2'000;  // A pixel a pair still fits a screen.

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, "TABLE HEAT_MAP.png [METRIC] [--columns LIST]");
  const el::Metric metric = el::Metric::parse(arguments.text(3, "euclidean"));
  const Table table = read_points(arguments.text(1), arguments.option("--columns"));
  const MatrixXd& X = table.numbers;
  const auto name = [&](Index row) { return table.row_names[row].c_str(); };
  const Index n = X.rows();
  if (n > most_rows)
    throw std::runtime_error(std::string(arguments.text(1)) + " is too large: the distance matrix of its " +
                             std::to_string(n) + " rows needs " + std::to_string(std::lround(8e-9 * n * n)) +
                             " GB. Pass at most " + std::to_string(most_rows) +
                             " rows, or call knn_graph or lazy_cdist, which store no matrix (see density.cpp)");
  std::printf("Back end: %s\nData: %td rows of %td numbers\n", el::describe_backend().c_str(), n, X.cols());

  const el::GpuMatrix<double> D = el::cdist(X, X, metric);
  if (!D.allFinite()) {
    Index worst = 0;
    Eigen::VectorXd((D.array() < HUGE_VAL).cast<double>().rowwise().sum()).minCoeff(&worst);
    throw std::runtime_error("the " + metric.name() + " distance is undefined or infinite for row " + name(worst) +
                             "; remove it, or choose another metric");
  }
  const el::Neighbors<double> neighbors = el::knn_graph(X, 1, metric);
  const Eigen::VectorX<Index> nearest = neighbors.indices;
  const Eigen::VectorXd gaps = neighbors.distances;
  Index closest = 0, loneliest = 0;
  gaps.minCoeff(&closest);
  gaps.maxCoeff(&loneliest);
  std::printf("\nDistances by %s, counting the rows below any header from 1\n", metric.name().c_str());
  std::printf("  mean %.9g, largest %.9g\n", (D.sum() - D.trace()) / (n * (n - 1)), D.maxCoeff());
  std::printf("  closest: rows %s and %s, at %.9g\n", name(closest), name(nearest[closest]), gaps[closest]);
  std::printf("  most isolated: row %s, at %.9g from row %s\n", name(loneliest), gaps[loneliest],
              name(nearest[loneliest]));

  const Index m = std::min(n, drawn_rows);
  const MatrixXd top = X.topRows(m);
  MatrixXd lifted, plain;
  std::printf("\nEuclidean distances of the first %td rows, host to host\n", m);
  print_times(seconds([&] { lifted = el::cdist(top, top); }, 2),
              seconds([&] { plain = plain_squared_distances(top, top).cwiseSqrt(); }, 2));
  // The plain squares overflow and underflow sooner than ours.
  if (const double largest = plain.maxCoeff(); largest > 1e-100 && largest < 1e100)
    check_agreement("largest difference", (lifted - plain).cwiseAbs().maxCoeff(), 1e-10 * largest);

  const MatrixXd corner = D.topLeftCorner(m, m) / D.maxCoeff();  // Scaled, to be within a float's range.
  write_heat_map(corner.cast<float>(), arguments.text(2));
  std::printf("\nHeat map of those rows by %s, with near pairs dark: %s\n", metric.name().c_str(), arguments.text(2));
} catch (const std::exception& error) {
  return fail(error);
}
