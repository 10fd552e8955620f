// Times the work on point clouds, descriptors and the globe, in float, on the default back end. clouds.py has the
// cases.
#include <eigenlift/eigenlift.hpp>

#include "test/bench/data.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

using Gpu = el::GpuMatrix<float>;

/// Of `count` matrices of n × m.
double time_spectra(const Case& job) {
  const auto batch = el::GpuBatch<float>::from_stacked(random_matrix<float>(job.count * job.n, job.m), job.count);
  return job.operation == "eigh" ? finished([&] { el::eigh(batch); }) : finished([&] { el::svd(batch); });
}

/// Of the scan that EIGENLIFT_SCAN names, or of n points in a cube, from `count` neighbors.
double time_normals(const Case& job) {
  const char* scan = std::getenv("EIGENLIFT_SCAN");
  const Gpu points = scan == nullptr ? Cloud(random_matrix<float>(job.n, 3)) : read_scan(scan);
  return finished([&] {
    const auto patches = el::gather_batch(points, el::knn(points, points, job.count).indices).centered();
    el::eigh(el::matmul(patches.transpose(), patches));
  });
}

/// The `count` nearest in a built index of m points, for n queries from the host.
double time_index(const Case& job) {
  const auto search = [&](const auto& as_points, Index columns) {
    const auto points = [&](Index rows) { return as_points(random_matrix<float>(rows, columns).array() * 127 + 128); };
    const el::NeighborIndex<float> index(points(job.m), el::Metric::parse(job.variant));
    const auto queries = points(job.n);
    return finished([&] { index.knn(queries, job.count); });
  };
  const auto bytes = [](const auto& x) { return x.template cast<std::uint8_t>().eval(); };
  if (job.scalar == "bits") return search([&](const auto& x) { return el::bits(bytes(x)); }, job.d / 8);
  if (job.scalar == "uint8") return search(bytes, job.d);
  if (job.scalar == "half") return search([](const auto& x) { return x.template cast<Eigen::half>().eval(); }, job.d);
  return search([](const auto& x) { return x.eval(); }, job.d);
}

double time_graph(const Case& job) {
  const Gpu points = random_matrix<float>(job.n, job.d);
  const el::Metric metric = job.variant == "periodic"
                                ? el::Metric::euclidean().periodic(Eigen::VectorXd::Constant(job.d, 2))
                                : el::Metric::parse(job.variant);
  return finished([&] { el::knn_graph(points, job.count, metric); });
}

/// Over a matrix of n × m. The sums go into d rows.
double time_pass(const Case& job) {
  const Gpu a = random_matrix<float>(job.n, job.m);
  const Eigen::ArrayXd shares = random_matrix<double>(job.n, 1).cwiseAbs();
  const el::GpuVector<Index> groups = (shares * static_cast<double>(job.d)).cast<Index>();
  Gpu out;
  if (job.operation == "gram") return finished([&] { out = a.transpose() * a; });
  if (job.operation == "column_sums") return finished([&] { out = a.colwise().sum(); });
  if (job.operation == "scatter_add_rows") return finished([&] { out = el::scatter_add_rows(a, groups, job.d); });
  if (job.operation == "doubling") return finished([&] { out = 2 * a; });
  throw std::invalid_argument("no operation is called " + job.operation);
}

double time_case(const Case& job) {
  el::Context context(el::backend());
  const el::ScopedContext scope(context);
  if (job.operation == "eigh" || job.operation == "svd") return time_spectra(job);
  if (job.operation == "normals") return time_normals(job);
  if (job.operation == "index") return time_index(job);
  return job.operation == "knn_graph" ? time_graph(job) : time_pass(job);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::time_cases(argc, argv, bench::time_case); }
