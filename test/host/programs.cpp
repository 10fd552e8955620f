// Seeded random programs, run on Eigen's matrices and on ours side by side. EIGENLIFT_TEST_PROGRAMS asks for more.
#include <array>
#include <cstdlib>
#include <random>
#include <utility>

#include "test/host/sizes.hpp"

using namespace test;

namespace {

/// The values stay small integers, so that any order of arithmetic gives the same ones.
template <class X>
auto bounded(const X& x) {
  return x.cwiseMax(-9.0).cwiseMin(9.0);
}

template <int Options>
class Program {
  using Host = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Options>;
  using Gpu = el::GpuMatrix<double, Eigen::Dynamic, Eigen::Dynamic, Options>;

  struct Variable {
    Host host;
    Gpu gpu;
    const double* reader = nullptr;
    double* writer = nullptr;
    bool lasting = false;  ///< Whether those outlast a use on the device.
  };

 public:
  Program(Index n, unsigned seed) : n_(n), random_(seed) {
    for (Variable& x : variables_) x.gpu = x.host = integers(n, n, static_cast<unsigned>(below(19)));
  }

  /// The number of the first step that went wrong, or −1.
  int run(int steps) {
    for (int step = 0; step < steps; ++step) {
      Variable& a = any();
      const Index kind = below(10);
      if (!(kind < 3 ? access(a) : kind < 5 ? point(a) : kind < 8 ? write(a, any()) : read(a, any()))) return step;
      if (kind >= 5) forget_passing_pointers();
    }
    const bool right =
        std::all_of(variables_.begin(), variables_.end(), [](Variable& x) { return same(x.gpu, x.host); });
    return right && std::all_of(pending_.begin(), pending_.end(), [](auto& check) { return check(); }) ? -1 : steps;
  }

 private:
  Index below(Index bound) { return static_cast<Index>(random_() % static_cast<unsigned>(bound)); }
  double number() { return static_cast<double>(below(19) - 9); }
  Variable& any() { return variables_[static_cast<std::size_t>(below(3))]; }

  static void forget_pointers(Variable& x) {
    x.reader = x.writer = nullptr;
    x.lasting = false;
  }
  void forget_passing_pointers() {
    for (Variable& x : variables_) {
      if (!x.lasting && n_ > pinned_side) forget_pointers(x);
    }
  }

  bool access(Variable& a) {
    const Index i = below(n_);
    const Index j = below(n_);
    const double value = number();
    // clang-format off
    switch (below(6)) {
      case 0: a.gpu(i, j) = a.host(i, j) = value; return true;
      case 1: a.gpu.transpose().row(j)[i] = a.host(i, j) = value; return true;
      case 2: return a.gpu(i + j) == a.host(i + j);
      case 3: return std::as_const(a.gpu).col(j)(i) == a.host(i, j);
      case 4: if (a.writer != nullptr) a.writer[i * n_ + j] = a.host(i * n_ + j) = value; return true;
      default: return a.reader == nullptr || a.reader[i * n_ + j] == a.host(i * n_ + j);
    }
    // clang-format on
  }

  bool point(Variable& a) {
    // clang-format off
    switch (below(12)) {
      case 0: a.reader = a.writer = a.gpu.data(); a.lasting = true; break;
      case 1: a.reader = std::as_const(a.gpu).data(); a.lasting = true; break;
      case 2: case 3: case 4: a.reader = a.writer = &a.gpu(0, 0); break;
      case 5: case 6: a.reader = &a.gpu.coeff(0, 0); break;
      case 7: case 8: a.gpu.release_host(); forget_pointers(a); break;
      default: return access(a);
    }
    // clang-format on
    return true;
  }

  bool write(Variable& a, Variable& b) {
    const Index i = below(n_);
    const Index j = below(n_);
    const Index m = 1 + below(n_ - std::max(i, j));
    const auto both = [&](const auto& text) {
      text(a.host, Host(b.host));
      text(a.gpu, b.gpu);
    };
    // clang-format off
    switch (below(14)) {
      case 0: both([&](auto& x, const auto& y) { x = y; }); break;
      case 1: both([&](auto& x, const auto& y) { x = y.transpose(); }); break;
      case 2: both([&](auto& x, const auto& y) { x = bounded(x - y); }); break;
      case 3: both([&](auto& x, const auto&) { x *= -1; }); break;
      case 4: both([&](auto& x, const auto&) { x.setZero(); }); break;
      case 5: both([&](auto& x, const auto& y) { x.row(i) = -y.col(j).transpose(); }); break;
      case 6: both([&](auto& x, const auto& y) { x.block(i, j, m, m) = y.block(j, i, m, m); }); break;
      case 7: both([&](auto& x, const auto&) { x.middleCols(j, m) *= -1; }); break;
      case 8: both([&](auto& x, const auto& y) { x.col(i) = bounded(y * y.col(j)); }); break;
      case 9: both([&](auto& x, const auto& y) { x = bounded(y.leftCols(2) * y.topRows(2)); }); break;
      case 10: both([&](auto& x, const auto& y) { x.diagonal().head(2) = bounded(y.col(j).head(2) + y.col(i).tail(2)); }); break;
      case 11: a.gpu = a.host = integers(n_, n_, static_cast<unsigned>(i)); break;
      case 12: a.gpu = Gpu(-b.gpu); a.host = -b.host; break;
      default: exchange(a, b);
    }
    // clang-format on
    return true;
  }

  void exchange(Variable& a, Variable& b) {
    if (&a == &b) return;
    a.gpu.swap(b.gpu);
    a.host.swap(b.host);
    std::swap(a.reader, b.reader);
    std::swap(a.writer, b.writer);
    std::swap(a.lasting, b.lasting);
  }

  bool read(Variable& a, Variable& b) {
    const Index j = below(n_);
    // clang-format off
    switch (below(10)) {
      case 0: return same(a.gpu, a.host);
      case 1: return a.gpu.array().exp().maxCoeff() > 0 && a.gpu.sum() == a.host.sum();
      case 2: return a.gpu.col(j).dot(b.gpu.row(j)) == a.host.col(j).dot(b.host.row(j));
      case 3: return a.gpu.row(j).template lpNorm<1>() == a.host.row(j).template lpNorm<1>();
      case 4: return keep(a.gpu + b.gpu, a.host + b.host);
      case 5: return keep(2 * a.gpu.rightCols(j + 1), 2 * a.host.rightCols(j + 1));
      case 6: return keep(Gpu(a.gpu), a.host);
      case 7: return keep(a.gpu * b.gpu.col(j), a.host * b.host.col(j));
      case 8: return keep(a.gpu.reverse(), a.host.reverse());
      default: return pending_.empty() || pending_[static_cast<std::size_t>(j) % pending_.size()]();
    }
    // clang-format on
  }

  /// Holds an expression for a while, and then checks that it still has its value.
  template <class X>
  bool keep(const X& expression, const Eigen::MatrixXd& value) {
    pending_.emplace_back([expression, value] { return same(expression, value); });
    if (pending_.size() < 3) return true;
    const bool right = pending_.front()();
    pending_.erase(pending_.begin());
    return right;
  }

  const Index n_;
  std::mt19937 random_;
  std::array<Variable, 3> variables_;
  std::vector<std::function<bool()>> pending_;
};

/// The sizes lie on both sides of: work that is done at once, pinning, and a first place on the device.
template <int Options>
void run_programs() {
  const char* const asked = std::getenv("EIGENLIFT_TEST_PROGRAMS");
  const auto rounds = static_cast<unsigned>(asked != nullptr ? std::strtoul(asked, nullptr, 10) : 1);
  for (const Index n : {Index{2}, Index{16}, Index{17}, Index{257}, pinned_side, paged_side, Index{730}}) {
    for (unsigned seed = 0; seed < rounds * (n < 100 ? 20 : n == paged_side ? 4 : 1); ++seed) {
      in_either_context([&] {
        const int failed = Program<Options>(n, seed).run(120);
        BOOST_CHECK_MESSAGE(failed < 0, "n = " << n << ", seed " << seed << ", step " << failed);
      });
    }
  }
}

}  // namespace

TEST_CASE(on_column_major_matrices) { run_programs<Eigen::ColMajor>(); }
TEST_CASE(on_row_major_matrices) { run_programs<Eigen::RowMajor>(); }
