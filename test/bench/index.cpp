// Times searches in few dimensions and searches of a built index, in float, on the default context's back end. It
// prints a Markdown table. The first argument chooses the cases whose names contain it. Further ones are scans: files
// with three floats for each point.
#include <cstdio>
#include <eigenlift/eigenlift.hpp>
#include <filesystem>

#include "test/bench/data.hpp"

#ifdef EIGENLIFT_BENCH_NANOFLANN
#include <nanoflann.hpp>
#endif

namespace el = eigenlift;

namespace bench {
namespace {

using Eigen::MatrixXf;
using Gpu = el::GpuMatrix<float>;

MatrixXf cloud_of(const std::string& kind, Index n, Index d) {
  MatrixXf x = random_matrix<float>(n, d);
  const auto every = [&](Index step) { return x(Eigen::seq(0, n - 1, step), Eigen::seq(0, d - 1)); };
  if (kind == "outliers") every(1000) *= 1e6F;
  if (kind == "NaN") every(100).setConstant(NAN);
  if (kind == "half equal") every(2).setZero();
  if (kind == "clusters") x = points_of<float>(kind, n, d, 0);
  if (kind == "line") x = x.col(0) * random_matrix<float>(1, d);
  // Each of sixteen spheres lies in a space of three dimensions.
  for (Index first = 0; kind == "spheres" && first < n; first += n / 16) {
    auto part = x.middleRows(first, std::min(n / 16, n - first));
    const MatrixXf sphere = part.leftCols(3).rowwise().normalized() * random_matrix<float>(3, d);
    part = (sphere + 1e-3F * random_matrix<float>(part.rows(), d)).rowwise() + 3 * random_matrix<float>(1, d).row(0);
  }
  return x;
}

/// Building and searching for each point, on all threads: k neighbors, or with none, all within the radius.
double nanoflann_graph([[maybe_unused]] const Cloud& cloud, [[maybe_unused]] std::size_t k,
                       [[maybe_unused]] float radius) {
#ifdef EIGENLIFT_BENCH_NANOFLANN
  return milliseconds([&] {
    const nanoflann::KDTreeEigenMatrixAdaptor<Cloud, 3, nanoflann::metric_L2_Simple> tree(3, cloud);
    Matrix<Index> indices(k + 1, cloud.rows());
    MatrixXf squares(k + 1, cloud.rows());
#if NANOFLANN_VERSION >= 0x150
    using Hit = nanoflann::ResultItem<Index, float>;
    const auto& index = *tree.index_;
#else
    using Hit = std::pair<Index, float>;
    const auto& index = *tree.index;
#endif
    std::vector<std::vector<Hit>> lists(k == 0 ? cloud.rows() : 0);
#pragma omp parallel for schedule(dynamic, 256)
    for (Index i = 0; i < cloud.rows(); ++i) {
      if (k > 0) tree.query(&cloud(i, 0), k + 1, &indices(0, i), &squares(0, i));
      if (k == 0) index.radiusSearch(&cloud(i, 0), radius * radius, lists[i], {});
    }
  });
#else
  return NAN;
#endif
}

class Table {
 public:
  explicit Table(std::string filter) : filter_(std::move(filter)) {}

  bool wants(const std::string& name) const { return name.find(filter_) != std::string::npos; }

  void row(const std::string& name, const std::function<void()>& search, double peer = NAN) const {
    const double ours = finished(search);
    std::printf(std::isnan(peer) ? "| %s | %.3g | |\n" : "| %s | %.3g | %.3g |\n", name.c_str(), ours, peer);
    std::fflush(stdout);
  }

  void graph(const std::string& kind, Index n, Index d, Index k = 10, const char* metric = "euclidean") const {
    const std::string name = "graph of " + std::to_string(n) + ", " + kind + ", d = " + std::to_string(d) +
                             ", k = " + std::to_string(k) + ", " + metric;
    if (!wants(name)) return;
    const Gpu x = cloud_of(kind, n, d);
    row(name, [&] { el::knn_graph(x, k, el::Metric::parse(metric)); });
  }

  void built(Index m, Index d, std::initializer_list<Index> counts, Index k, const char* metric = "euclidean") const {
    const std::string name =
        "index of " + std::to_string(m) + ", d = " + std::to_string(d) + ", k = " + std::to_string(k) + ", " + metric;
    if (!wants(name)) return;
    const el::NeighborIndex index(Gpu::Random(m, d), el::Metric::parse(metric));
    for (const Index n : counts) {
      const Gpu queries = random_matrix<float>(n, d);
      row(name + ", " + std::to_string(n) + " queries", [&] { index.knn(queries, k); });
    }
  }

  /// The radius is the median distance to the thirtieth neighbor.
  void scan(const std::string& name, const Cloud& cloud) const {
    if (!wants(name)) return;
    const Gpu x = cloud;
    const bool beside = el::backend() == el::Backend::cpu;
    for (const Index k : {1, 10, 20})
      row(
          name + ", k = " + std::to_string(k), [&] { el::knn_graph(x, k); },
          beside ? nanoflann_graph(cloud, k, 0) : NAN);
    Eigen::VectorXf reaches = el::knn_graph(x, 30).distances.col(29);
    std::nth_element(reaches.begin(), reaches.begin() + reaches.size() / 2, reaches.end());
    const float radius = reaches[reaches.size() / 2];
    row(
        name + ", radius, " + std::to_string(el::radius_graph(x, radius).indices.size() / x.rows()) + " each",
        [&] { el::radius_graph(x, radius); }, beside ? nanoflann_graph(cloud, 0, radius) : NAN);
  }

 private:
  std::string filter_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  using bench::Index;
  constexpr Index million = 1'000'000;
  const bench::Table table(argc > 1 ? argv[1] : "");
  std::printf("Milliseconds on %s\n\n| Case | eigenlift | nanoflann |\n|---|---|---|\n",
              el::describe_backend().c_str());
  for (const Index n : {million / 10, million, 10 * million}) table.graph("uniform", n, 3);
  for (int a = 2; a < argc; ++a)
    table.scan("scan " + std::filesystem::path(argv[a]).stem().string(), bench::read_scan(argv[a]));
  table.scan("cube of 1000000", bench::random_matrix<float>(million, 3));
  table.graph("spheres", million, 8);
  table.built(million, 3, {million, 10'000, 100, 1}, 1);
  for (const char* kind : {"outliers", "NaN", "half equal", "line"}) table.graph(kind, million, 3);
  for (const Index k : {50, 1000}) table.graph("uniform", million / 10, 3, k);
  table.graph("uniform", million, 3, 10, "cityblock");
  for (const Index d : {2, 5, 8, 16}) table.graph("uniform", million / 10, d);
  for (const char* metric : {"euclidean", "cityblock"}) table.graph("clusters", 33'000, 65, 257, metric);
  table.built(million, 128, {1, 32, 10'000}, 10);
  table.built(million, 128, {10'000}, 10, "seuclidean");
  table.built(million, 128, {10'000}, 1000);
  table.built(million, 768, {1, 32}, 10);
  for (const char* metric : {"euclidean", "cosine"}) table.built(65'000, 128, {1}, 10, metric);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
