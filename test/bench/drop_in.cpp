// Times ordinary Eigen code on Eigen's types and on ours, in the default context. It prints a Markdown table.
// An argument chooses the cases whose names contain it.
#include <cstdio>
#include <eigenlift/eigenlift.hpp>

#include "test/bench/timing.hpp"

namespace el = eigenlift;

namespace bench {
namespace {

volatile double sink = 0;

template <class M, class V>
struct Family {
  using Matrix = M;
  using Vector = V;
};
using Host = Family<Eigen::MatrixXd, Eigen::VectorXd>;
using Ours = Family<el::GpuMatrix<double>, el::GpuVector<double>>;

/// Far from the identity, so that a hundred steps of conjugate gradients do not underflow.
Eigen::MatrixXd definite(Index n) {
  Eigen::MatrixXd a = random_matrix<double>(n, n).selfadjointView<Eigen::Lower>();
  a.diagonal() = Eigen::VectorXd::LinSpaced(n, 0, 10).array().exp() * static_cast<double>(n);
  return a;
}

template <class M>
void fill_from(M& to, const Eigen::MatrixXd& from) {
  for (Index j = 0; j < to.cols(); ++j) {
    for (Index i = 0; i < to.rows(); ++i) to(i, j) = from(i, j);
  }
}

template <class F>
double fill_and_read(Index n, bool fresh) {
  typename F::Matrix kept(n, n);
  return milliseconds([&] {
    typename F::Matrix made(fresh ? n : 0, fresh ? n : 0);
    typename F::Matrix& g = fresh ? made : kept;
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) g(i, j) = static_cast<double>(i + j);
    }
    double sum = 0;
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) sum += g(i, j);
    }
    sink = sum;
  });
}

template <class F>
double squared_distances(Index d) {
  const typename F::Matrix centers = random_matrix<double>(d, 10);
  const typename F::Matrix points = random_matrix<double>(d, 10'000);
  return milliseconds([&] {
    double sum = 0;
    for (Index i = 0; i < points.cols(); ++i) {
      for (Index j = 0; j < centers.cols(); ++j) sum += (centers.col(j) - points.col(i)).squaredNorm();
    }
    sink = sum;
  });
}

template <class F>
double conjugate_gradients(Index n, bool by_coefficients) {
  using Vector = typename F::Vector;
  typename F::Matrix a = definite(n);
  if (by_coefficients) fill_from(a, definite(n));
  const Vector b = random_matrix<double>(n, 1);
  return milliseconds([&] {
    Vector x = Vector::Zero(n);
    Vector r = b;
    Vector p = r;
    double residual = r.squaredNorm();
    for (int step = 0; step < 100; ++step) {
      const Vector ap = a * p;
      const double alpha = residual / p.dot(ap);
      x += alpha * p;
      r -= alpha * ap;
      const double next = r.squaredNorm();
      p = r + (next / residual) * p;
      residual = next;
    }
    sink = x.sum();
  });
}

template <class F, bool Const>
double read_and_multiply(Index n) {
  std::conditional_t<Const, const typename F::Matrix, typename F::Matrix> g = random_matrix<double>(n, n, true);
  typename F::Vector v = random_matrix<double>(n, 1);
  return milliseconds([&] {
    for (Index i = 0; i < 100; ++i) {
      const double s = g(i, i);
      v = g * v / s;
    }
    sink = v.sum();
  });
}

/// Eigen's product would take far longer than its loop, which is what the comparison is about.
template <class F>
double scale_rows(Index n) {
  const Eigen::MatrixXd start = random_matrix<double>(n, n, true);
  typename F::Matrix a = start;
  return milliseconds([&] {
    for (Index i = 0; i < n; ++i) a.row(i) /= a(i, i);
    if constexpr (std::is_same_v<F, Ours>) sink = typename F::Matrix(a * a).sum();
  });
}

template <class F>
double update_small_blocks(Index n) {
  typename F::Matrix a = random_matrix<double>(n, n);
  return milliseconds([&] {
    for (Index k = 0; k < 10'000; ++k)
      a.block(k % 7, 0, 2, 2) += a.block(9, k % 5, 2, 2).cwiseAbs().array().exp().matrix() * 1e-9;
    sink = a.sum();
  });
}

template <class F>
double view_coefficients(Index n) {
  typename F::Matrix a = random_matrix<double>(n, n);
  return milliseconds([&] {
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) a.col(j)(i) += 1;
    }
    sink = a(0, 0);
  });
}

template <class F, class Product>
double times_vector(Index n, const Product& product) {
  const typename F::Matrix a = random_matrix<double>(n, n);
  const typename F::Vector v = random_matrix<double>(n, 1);
  typename F::Vector y = v;
  return milliseconds([&] {
    for (int k = 0; k < 20; ++k) y = product(a, v);
    sink = y.sum();
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const auto row = [&](const std::string& name, const auto& text) {
    if (argc > 1 && name.find(argv[1]) == std::string::npos) return;
    const double ours = text(Ours());
    std::printf("| %s | %.3g | %.3g |\n", name.c_str(), ours, text(Host()));
    std::fflush(stdout);
  };
  const auto sized = [](const char* name, Index n) { return std::string(name) + ", n = " + std::to_string(n); };
  std::printf("Milliseconds on %s\n\n| Case | eigenlift | Eigen |\n|---|---|---|\n", el::describe_backend().c_str());
  sink = el::GpuMatrix<double>::Ones(4096, 4096).eval().sum();  // Starts the threads, after which locks cost more.
  row("fill a new matrix and read it back, n = 4096", [](auto f) { return fill_and_read<decltype(f)>(4096, true); });
  row("fill an old matrix and read it back, n = 4096", [](auto f) { return fill_and_read<decltype(f)>(4096, false); });
  for (const Index d : {3, 64, 500})
    row("100,000 squared distances, d = " + std::to_string(d),
        [&](auto f) { return squared_distances<decltype(f)>(d); });
  for (const Index n : {64, 256, 512, 1024, 4096}) {
    row(sized("conjugate gradients", n), [&](auto f) { return conjugate_gradients<decltype(f)>(n, false); });
    row(sized("conjugate gradients, filled by coefficients", n),
        [&](auto f) { return conjugate_gradients<decltype(f)>(n, true); });
  }
  row("read and multiply, n = 4096", [](auto f) { return read_and_multiply<decltype(f), false>(4096); });
  row("read and multiply, const, n = 4096", [](auto f) { return read_and_multiply<decltype(f), true>(4096); });
  for (const Index n : {1000, 4096}) row(sized("scale rows", n), [&](auto f) { return scale_rows<decltype(f)>(n); });
  row("10,000 updates of 2 x 2 blocks by exp", [](auto f) { return update_small_blocks<decltype(f)>(16); });
  row("coefficients through new views, n = 1000", [](auto f) { return view_coefficients<decltype(f)>(1000); });
  for (const Index n : {512, 4096}) {
    const auto product = [&](const char* name, const auto& multiply) {
      row(sized(name, n), [&](auto f) { return times_vector<decltype(f)>(n, multiply); });
    };
    product("20 times vector, plain", [](auto& a, auto& v) { return (a * v).eval(); });
    product("20 times vector, self-adjoint",
            [](auto& a, auto& v) { return (a.template selfadjointView<Eigen::Lower>() * v).eval(); });
    product("20 times vector, lower",
            [](auto& a, auto& v) { return (a.template triangularView<Eigen::Lower>() * v).eval(); });
    product("20 times vector, upper",
            [](auto& a, auto& v) { return (a.template triangularView<Eigen::Upper>() * v).eval(); });
  }
}
