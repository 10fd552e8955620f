// Times nearest neighbors, streaming and the further metrics, in float. A case's last number is k. Its line of output
// is the recall, or nan if it has none, the workspace in MiB, and the milliseconds.
#include <cmath>
#include <eigenlift/eigenlift.hpp>

#include "test/bench/data.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

using Eigen::MatrixXf;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The kinds of data.hpp, and three more. Sorted points run from far to near, where the queries are.
MatrixXf points_for(const std::string& kind, Index n, Index d, unsigned seed) {
  if (kind == "positive") return random_matrix<float>(n, d).cwiseAbs();
  if (kind == "bits") return random_matrix<float>(n, d).cwiseMax(0);
  if (kind != "sorted") return points_of<float>(kind, n, d, seed);
  return random_matrix<float>(n, d).colwise() + Eigen::VectorXf::LinSpaced(n, seed == 0 ? 0 : 1000, 0);
}

/// For a sample of the queries, the share of the neighbors that a full row of distances puts among the k nearest.
double recall(const el::Neighbors<float>& found, const el::GpuMatrix<float>& x, const MatrixXf& y,
              const el::Metric& metric, bool graph) {
  const Index k = found.indices.cols();
  const Index sample = std::min<Index>(x.rows(), 1 + (Index{1} << 24) / y.rows());
  MatrixXf all(y.rows(), sample);
  el::cdist_into(all, y, x.topRows(sample), metric);
  const Matrix<Index> indices = found.indices.topRows(sample);
  Index hits = 0;
  for (Index i = 0; i < sample; ++i) {
    if (graph) all(i, i) = INFINITY;
    Eigen::VectorXf order = all.col(i);
    std::nth_element(order.begin(), order.begin() + k - 1, order.end());
    for (const Index j : indices.row(i)) hits += all(j, i) <= order[k - 1] ? 1 : 0;
  }
  return static_cast<double>(hits) / static_cast<double>(sample * k);
}

double time_case(const Case& job) {
  const auto has = [&](const char* word) { return job.operation.find(word) != std::string::npos; };
  const std::size_t at = job.variant.find('@');
  const std::string kind = at == std::string::npos ? "uniform" : job.variant.substr(at + 1);
  const el::Metric metric = el::Metric::parse(job.variant.substr(0, at));
  const MatrixXf host_y = points_for(kind, job.m, job.d, 1);
  const MatrixXf host_x = has("graph") ? host_y : points_for(kind, job.n, job.d, 0);

  el::Context context(el::backend(), {0, nullptr, has("into") ? 1024 * mebibyte : has("host") ? 32 * mebibyte : 0});
  const el::ScopedContext scope(context);
  const el::GpuMatrix<float> x = host_x;
  const el::GpuMatrix<float> y = has("host") || has("graph") ? MatrixXf() : host_y;
  el::reset_stats();
  const std::size_t held = el::stats().peak_bytes;

  el::Neighbors<float> found;
  MatrixXf out(has("into") ? job.n : 0, job.m);
  const auto run = [&] {
    found = {};
    if (has("into")) {
      el::cdist_into(out, x, y, metric);
    } else if (has("cdist")) {
      el::cdist(x, y, metric);
    } else if (has("graph")) {
      found = el::knn_graph(x, job.count, metric);
    } else {
      found = has("host") ? el::knn(x, host_y, job.count, metric) : el::knn(x, y, job.count, metric);
    }
    el::synchronize();
  };
  double time = milliseconds(run);
  if (has("fresh")) {
    out.resize(0, 0);
    out.resize(job.n, job.m);
    const auto start = std::chrono::steady_clock::now();
    run();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  const double workspace = static_cast<double>(el::stats().peak_bytes - held) / mebibyte;
  std::cout << (has("knn") ? recall(found, x, host_y, metric, has("graph")) : NAN) << ' ' << workspace << ' ';
  return time;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::time_cases(argc, argv, bench::time_case); }
