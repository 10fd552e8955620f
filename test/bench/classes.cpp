// Times Eigen's classes of decompositions on a device matrix, each beside the function that it should match. It prints
// a Markdown table. The first argument changes the size, and the second chooses the classes whose names contain it.
#include <Eigen/Dense>
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "test/bench/timing.hpp"

namespace el = eigenlift;

int main(int argc, char** argv) try {
  using Matrix = el::GpuMatrix<double>;
  using bench::Index;
  const Index n = argc > 1 ? std::stol(argv[1]) : 4096;
  const Matrix a = bench::random_matrix<double>(n, n);
  const Matrix s = bench::random_matrix<double>(n, n, true);
  const Matrix half = a.topLeftCorner(n / 2, n / 2);
  const Matrix quarter = a.topLeftCorner(n / 4, n / 4);
  const el::GpuVector<double> b = bench::random_matrix<double>(n, 1);
  constexpr unsigned thin = Eigen::ComputeThinU | Eigen::ComputeThinV;

  const auto row = [&](const std::string& name, Index size, const auto& ours, const char* other, const auto& function) {
    if (argc > 2 && name.find(argv[2]) == std::string::npos) return;
    const double first = bench::milliseconds([&] { ours(); });
    std::printf("| `%s` | %ld | %.3g | `%s` | %.3g |\n", name.c_str(), size, first, other,
                bench::milliseconds([&] { function(); }));
    std::fflush(stdout);
  };
  const auto llt = [&] { return el::llt(s).solve(b); };
  const auto lu = [&] { return el::lu(a).solve(b); };
  const auto qr = [&] { return el::qr(a).solve(b); };
  const auto svd = [&] { return el::svd(half); };

  std::printf("Milliseconds on %s\n\n| Class | n | Time | Function | Time |\n|---|---|---|---|---|\n",
              el::describe_backend().c_str());
  // clang-format off
  row("LLT", n, [&] { return Eigen::LLT<Matrix>(s).solve(b); }, "llt", llt);
  row("LDLT", n, [&] { return s.ldlt().solve(b); }, "llt", llt);
  row("PartialPivLU", n, [&] { return Eigen::PartialPivLU<Matrix>(a).solve(b); }, "lu", lu);
  row("FullPivLU", n, [&] { return a.fullPivLu().solve(b); }, "lu", lu);
  row("HouseholderQR", n, [&] { return Eigen::HouseholderQR<Matrix>(a).solve(b); }, "qr", qr);
  row("ColPivHouseholderQR", n, [&] { return a.colPivHouseholderQr().solve(b); }, "qr", qr);
  row("CompleteOrthogonalDecomposition", n, [&] { return a.completeOrthogonalDecomposition().solve(b); }, "qr", qr);
  row("BDCSVD", n / 2, [&] { return half.bdcSvd(thin); }, "svd", svd);
  row("JacobiSVD", n / 2, [&] { return half.jacobiSvd(thin); }, "svd", svd);
  row("SelfAdjointEigenSolver", n / 2, [&] { return Eigen::SelfAdjointEigenSolver<Matrix>(half); }, "eigh", [&] { return el::eigh(half); });
  row("EigenSolver", n / 4, [&] { return Eigen::EigenSolver<Matrix>(quarter); }, "eig", [&] { return el::eig(quarter); });
  // clang-format on
  std::printf("\nHost fallbacks: %zu\n", el::stats().host_fallbacks);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
