// The manual's snippets as one program. It fails if any of them gives a wrong answer.
#include <eigenlift/eigenlift.hpp>
#include <iostream>

namespace el = eigenlift;

int main() try {
  const Eigen::MatrixXf X = Eigen::MatrixXf::Random(500, 16);
  const Eigen::MatrixXf Y = Eigen::MatrixXf::Random(300, 16);

  // Distances.
  Eigen::MatrixXf D = el::cdist(X, Y);                              // 500 x 300, on the host
  el::GpuVector<float> pairs = el::pdist(X, el::Metric::cosine());  // stays on the device
  el::GpuMatrix<float> square = el::squareform(pairs);
  el::GpuBatch<float> groups = el::GpuBatch<float>::from_stacked(X, 10);
  el::GpuBatch<float> within = el::cdist(groups, groups, el::Metric::parse("minkowski:3"));

  // Ridge regression, under a context that counts the transfers and forbids the host.
  const Eigen::VectorXf y = X.rowwise().sum();
  el::ContextOptions options;
  options.memory_limit = 1 << 30;
  options.strict = true;
  el::Context context(el::backend(), options);
  el::ScopedContext scope(context);

  el::GpuMatrix<float> A = X;
  el::GpuMatrix<float> K = A.transpose() * A;
  K.diagonal().array() += 1e-3F;
  Eigen::VectorXf weights = K.llt().solve(A.transpose() * y);  // only the weights come back
  const el::Stats stats = el::stats();

  // Spectra.
  auto [U, S, V] = el::svd(A);
  auto [values, vectors] = el::eigh(K, 15, 1);  // the largest of 16

  std::cout << el::describe_backend() << ": " << stats.uploads << " uploads, " << stats.downloads << " download\n";
  const bool right = std::abs(D(7, 9) - (X.row(7) - Y.row(9)).norm()) < 1e-4F && square.rows() == 500 &&
                     within.size() == 10 && weights.isOnes(1e-3F) && stats.downloads == 1 &&
                     std::abs(values.to_host()[0] / std::pow(S.to_host()[0], 2) - 1) < 1e-3F;
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
