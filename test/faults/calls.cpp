// The answers come from plain loops, or from how the inputs were built.
#include "test/faults/calls.hpp"

#include <algorithm>
#include <cmath>
#include <eigenlift/eigenlift.hpp>
#include <memory>
#include <numeric>
#include <random>

namespace test {
namespace {

namespace el = eigenlift;
using Eigen::Index;
using el::Metric;
using Host = Eigen::MatrixXd;
using Gpu = el::GpuMatrix<double>;
using Term = std::function<double(Index)>;

constexpr Index n = 70;   // Points of x. Enough for a lazy reduction to be fused.
constexpr Index m = 650;  // Points of y. Enough for a search to use the GPU's filter.
constexpr Index d = 9;
constexpr Index k = 3;       // Neighbors.
constexpr Index order = 12;  // Of the square matrices.

/// What each destination holds before its call.
constexpr double before = 0.5;

Host tabulate(Index rows, Index cols, const std::function<double(Index, Index)>& entry) {
  Host table(rows, cols);
  double* next = table.data();
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) *next++ = entry(i, j);
  }
  return table;
}

Host noise(Index rows, Index cols, unsigned seed) {
  std::mt19937 random(seed);
  return tabulate(rows, cols, [&](Index, Index) { return std::uniform_real_distribution(0.1, 1.0)(random); });
}

double sum(Index count, const Term& term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

Host times(const Host& a, const Host& b) {
  return tabulate(a.rows(), b.cols(),
                  [&](Index i, Index j) { return sum(a.cols(), [&](Index l) { return a(i, l) * b(l, j); }); });
}

bool is_near(const Host& seen, const Host& expected) {
  return seen.rows() == expected.rows() && seen.cols() == expected.cols() &&
         std::equal(seen.data(), seen.data() + seen.size(), expected.data(),
                    [](double a, double b) { return std::abs(a - b) <= 1e-9 * (1 + std::abs(b)); });
}

/// Q diag(value) Qᵀ, for one reflection Q.
Host with_eigenvalues(const Term& value) {
  const Host v = noise(order, 1, 5);
  const double square = sum(order, [&](Index i) { return v(i) * v(i); });
  const Host q = tabulate(order, order, [&](Index i, Index j) { return (i == j ? 1 : 0) - 2 * v(i) * v(j) / square; });
  return times(tabulate(order, order, [&](Index i, Index j) { return q(i, j) * value(j); }), q);
}

struct Inputs {
  Host x = noise(n, d, 1);
  Host y = noise(m, d, 2);
  Host charges = noise(m, 6, 3);
  Host a = with_eigenvalues([](Index i) { return 1.0 + i; });
  Host solution = noise(order, 2, 4);
  Host b = times(a, solution);
  Host distances = tabulate(n, m, [this](Index i, Index j) {
    return std::sqrt(sum(d, [&](Index l) { return std::pow(x(i, l) - y(j, l), 2); }));
  });

  Gpu gx = x;
  Gpu gy = y;
  Gpu ga = a;
  el::NeighborIndex<double> index{gy};

  // These fill caches as they are read.
  decltype(el::lazy_cdist(gx, gy)) lazy = el::lazy_cdist(gx, gy);
  decltype(ga * ga) square = ga * ga;
  el::LLT<double> factors = el::llt(ga);
};

class Catalogue {
 public:
  std::vector<Call> calls;

  Catalogue() {
    add_distances();
    add_neighbors();
    add_streaming();
    add_lazy();
    add_expressions();
    add_products();
    add_solvers();
    add_spectra();
  }

 private:
  template <class Destination>
  void add_to(const char* name, const Host& expected, void (*write)(const Inputs&, Destination&)) {
    const Host initial = tabulate(expected.rows(), expected.cols(), [](Index, Index) { return before; });
    const auto make = [inputs = inputs_, expected, initial, write](const Runner& run) {
      Destination out = initial;
      try {
        run([&] { write(*inputs, out); });
      } catch (const el::OutOfMemory&) {
        return is_near(out, initial) ? Outcome::refused : Outcome::spoiled;
      }
      return is_near(out, expected) ? Outcome::right : Outcome::wrong;
    };
    calls.push_back({family_, name, make});
  }
  void add(const char* name, const Host& expected, void (*write)(const Inputs&, Gpu&)) {
    add_to(name, expected, write);
  }
  void add_on_host(const char* name, const Host& expected, void (*write)(const Inputs&, Host&)) {
    add_to(name, expected, write);
  }

  /// Σ term(coordinate of a point, that of another, its number) between the points of x.
  Host within_x(const std::function<double(double, double, Index)>& term) const {
    return tabulate(
        n, n, [&](Index i, Index j) { return sum(d, [&](Index l) { return term(in_.x(i, l), in_.x(j, l), l); }); });
  }
  static Host mapped(const Host& a, const std::function<double(double)>& f) {
    return tabulate(a.rows(), a.cols(), [&](Index i, Index j) { return f(a(i, j)); });
  }
  static Host roots(const Host& a) {
    return mapped(a, [](double v) { return std::sqrt(v); });
  }
  Host euclidean_within_x() const {
    return roots(within_x([](double u, double v, Index) { return (u - v) * (u - v); }));
  }

  /// The indices of each point's nearest k, and beside them their distances.
  static Host nearest(const Host& distances, Index skipped) {
    Host found(distances.rows(), 2 * k);
    std::vector<Index> ranks(static_cast<std::size_t>(distances.cols()));
    for (Index i = 0; i < distances.rows(); ++i) {
      std::iota(ranks.begin(), ranks.end(), 0);
      std::partial_sort(ranks.begin(), ranks.begin() + k + skipped, ranks.end(),
                        [&](Index p, Index q) { return distances(i, p) < distances(i, q); });
      for (Index j = 0; j < k; ++j) {
        const Index index = ranks[static_cast<std::size_t>(j + skipped)];
        found(i, j) = static_cast<double>(index);
        found(i, k + j) = distances(i, index);
      }
    }
    return found;
  }
  static Gpu side_by_side(const el::Neighbors<double>& found) {
    Gpu both(found.indices.rows(), 2 * k);
    both.leftCols(k) = found.indices.cast<double>();
    both.rightCols(k) = found.distances;
    return both;
  }

  void add_distances() {
    family_ = Family::distances;
    const Host& x = in_.x;
    const Host euclidean = euclidean_within_x();
    add("euclidean", euclidean, [](const Inputs& in, Gpu& out) { out = el::cdist(in.gx, in.x); });
    add_on_host("cityblock", within_x([](double u, double v, Index) { return std::abs(u - v); }),
                [](const Inputs& in, Host& out) { out = el::cdist(in.x, in.gx, Metric::cityblock()); });
    add("custom", within_x([](double u, double v, Index) { return u / v; }), [](const Inputs& in, Gpu& out) {
      out = el::cdist(in.gx, in.x, Metric::custom([](auto u, auto v) { return u / v; }));
    });
    add("weighted", within_x([&](double u, double v, Index l) { return x(0, l) * (u - v) * (u - v); }),
        [](const Inputs& in, Gpu& out) { out = el::cdist(in.gx, in.gx, Metric::sqeuclidean().weighted(in.x.row(0))); });
    const Host dots = within_x([](double u, double v, Index) { return u * v; });
    add("cosine", tabulate(n, n, [&](Index i, Index j) { return 1 - dots(i, j) / std::sqrt(dots(i, i) * dots(j, j)); }),
        [](const Inputs& in, Gpu& out) { out = el::cdist(in.gx, in.x, Metric::cosine()); });
    const Host variances = tabulate(d, 1, [&](Index l, Index) {
      const double mean = sum(n, [&](Index i) { return x(i, l); }) / n;
      return sum(n, [&](Index i) { return std::pow(x(i, l) - mean, 2); }) / (n - 1);
    });
    add("seuclidean", roots(within_x([&](double u, double v, Index l) { return (u - v) * (u - v) / variances(l); })),
        [](const Inputs& in, Gpu& out) { out = el::squareform(el::pdist(in.x, Metric::seuclidean())); });
    // Under their own covariance, d + 1 points are a regular simplex.
    add("mahalanobis", tabulate(d * (d + 1) / 2, 1, [](Index, Index) { return std::sqrt(2.0 * d); }),
        [](const Inputs& in, Gpu& out) { out = el::pdist(in.gx.topRows(d + 1), Metric::mahalanobis()); });
  }

  void add_neighbors() {
    family_ = Family::neighbors;
    add("knn", nearest(in_.distances, 0),
        [](const Inputs& in, Gpu& out) { out = side_by_side(el::knn(in.gx, in.y, k)); });
    add("knn_graph", nearest(euclidean_within_x(), 1),
        [](const Inputs& in, Gpu& out) { out = side_by_side(el::knn_graph(in.gx, k)); });
    add("index", nearest(in_.distances, 0), [](const Inputs& in, Gpu& out) {
      el::NeighborIndex index(in.gy.topRows(500));
      index.add(in.y.bottomRows(m - 500));
      out = side_by_side(index.knn(in.gx, k));
    });
    add("shared index", nearest(in_.distances, 0),
        [](const Inputs& in, Gpu& out) { out = side_by_side(in.index.knn(in.x, k)); });
    add("radius_neighbors",
        tabulate(1, 1,
                 [&](Index, Index) {
                   return sum(n * m, [&](Index e) { return in_.distances(e) <= 0.8 ? in_.distances(e) : 0; });
                 }),
        [](const Inputs& in, Gpu& out) { out = el::radius_neighbors(in.gx, in.y, 0.8).distances.colwise().sum(); });
  }

  void add_streaming() {
    family_ = Family::streaming;
    add_on_host("cdist_into", in_.distances, [](const Inputs& in, Host& out) { el::cdist_into(out, in.gx, in.y); });
    const Host square = euclidean_within_x();
    Host condensed(n * (n - 1) / 2, 1);
    for (Index i = 0, next = 0; i < n; ++i) {
      for (Index j = i + 1; j < n; ++j) condensed(next++) = square(i, j);
    }
    add_on_host("pdist_into", condensed, [](const Inputs& in, Host& out) { el::pdist_into(out, in.x); });
    constexpr Index width = 300;  // Several tiles under a limit that the destination itself fits.
    add("update by distances", tabulate(n, width, [&](Index i, Index j) { return before + in_.distances(i, j); }),
        [](const Inputs& in, Gpu& out) { out += in.lazy.leftCols(width); });
    add("pdist_into a device matrix", condensed, [](const Inputs& in, Gpu& out) { el::pdist_into(out, in.x); });
  }

  void add_lazy() {
    family_ = Family::lazy;
    const Host& distances = in_.distances;
    const Host kernel = mapped(distances, [](double v) { return std::exp(-v); });
    const Host field = times(kernel, in_.charges);
    add("row sums", tabulate(n, 1, [&](Index i, Index) { return sum(m, [&](Index j) { return kernel(i, j); }); }),
        [](const Inputs& in, Gpu& out) { out = (-el::lazy_cdist(in.x, in.gy).array()).exp().rowwise().sum(); });
    add("sum", tabulate(1, 1, [&](Index, Index) { return sum(n * m, [&](Index i) { return distances(i); }); }),
        [](const Inputs& in, Gpu& out) { out.setConstant(in.lazy.sum()); });
    const Host found = nearest(distances, 0);
    add("argmin_rows", tabulate(n, 1, [&](Index i, Index) { return found(i, 0); }),
        [](const Inputs& in, Gpu& out) { out = el::argmin_rows(in.lazy).cast<double>(); });
    add("smallest_rows", tabulate(n, k, [&](Index i, Index j) { return found(i, j); }),
        [](const Inputs& in, Gpu& out) { out = el::smallest_rows(in.lazy, k).indices.cast<double>(); });
    add("cdist_gradient",
        tabulate(n, 2,
                 [&](Index i, Index l) { return sum(n, [&](Index j) { return 2 * (in_.x(i, l) - in_.x(j, l)); }); }),
        [](const Inputs& in, Gpu& out) {
          out = el::cdist_gradient(in.gx.leftCols(2), in.x.leftCols(2), Host::Ones(n, n), Metric::sqeuclidean()).dX;
        });
    add("narrow product", tabulate(n, 2, [&](Index i, Index j) { return field(i, j); }),
        [](const Inputs& in, Gpu& out) { out = (-in.lazy.array()).exp().matrix() * Gpu(in.charges).leftCols(2); });
    add("wide product", mapped(field, [](double v) { return before + v; }),
        [](const Inputs& in, Gpu& out) { out += (-in.lazy.array()).exp().matrix() * in.charges; });
    add("stored block", tabulate(n, n, [&](Index i, Index j) { return kernel(i, j); }),
        [](const Inputs& in, Gpu& out) { out = (-in.lazy.leftCols(n).array()).exp(); });
  }

  void add_expressions() {
    family_ = Family::expressions;
    const Host& x = in_.x;
    add("chain", mapped(x, [](double v) { return std::exp(-(v + v)); }),
        [](const Inputs& in, Gpu& out) { out = (-(in.gx + in.x).array()).exp(); });
    add("aliased view", tabulate(n, d, [&](Index i, Index j) { return j == 0 ? before + x(i, 2) : before; }),
        [](const Inputs& in, Gpu& out) { out.leftCols(1) = out.rightCols(1) + in.gx.middleCols(2, 1); });
    add("shared destination", tabulate(n, d, [&](Index i, Index j) { return j == 0 ? before + x(i, 0) : before; }),
        [](const Inputs& in, Gpu& out) {
          const Gpu copy = out;
          out.leftCols(1) += in.gx.leftCols(1);
        });
    add("cut chain", mapped(x, [](double v) { return 120 * v; }), [](const Inputs& in, Gpu& out) {
      const std::function<void(const decltype(in.gx + in.gx)&, int)> extend = [&](const auto& chain, int terms) {
        terms == 120 ? void(out = chain) : extend(chain + in.gx, terms + 1);
      };
      extend(in.gx + in.gx, 2);
    });
    const Host means = tabulate(d, 1, [&](Index l, Index) { return sum(n, [&](Index i) { return x(i, l); }) / n; });
    add("broadcast", tabulate(n, d, [&](Index i, Index j) { return x(i, j) - means(j); }),
        [](const Inputs& in, Gpu& out) { out = in.gx.rowwise() - in.gx.colwise().mean(); });
    add("scatter and gather", tabulate(n, d, [&](Index, Index j) { return n * means(j); }),
        [](const Inputs& in, Gpu& out) {
          const el::GpuVector<Index> zeros = el::GpuVector<Index>::Zero(n);
          out = el::gather_rows(el::scatter_add_rows(in.gx, zeros, 2), zeros);
        });
    add("mirror", tabulate(1, 1, [&](Index, Index) { return x(3, 2) + 2 * x(4, 1); }),
        [](const Inputs& in, Gpu& out) { out.setConstant(in.gx(3, 2) + (in.gx + in.gx)(4, 1)); });
  }

  void add_products() {
    family_ = Family::products;
    const Host square = times(in_.a, in_.a);
    add("matmul", in_.b, [](const Inputs& in, Gpu& out) { out = el::matmul(in.a, in.solution); });
    add("gemm", mapped(in_.b, [](double v) { return 2 * v + 3 * before; }),
        [](const Inputs& in, Gpu& out) { el::gemm(2.0, in.ga, in.solution, 3.0, out); });
    add("aliased product", times(in_.a, mapped(in_.a, [](double) { return before; })),
        [](const Inputs& in, Gpu& out) { out = in.ga * out; });
    add("sum of products", mapped(square, [](double v) { return 2 * v; }),
        [](const Inputs& in, Gpu& out) { out = in.ga * in.ga + in.ga * in.a; });
    add("deferred product", times(square, in_.solution),
        [](const Inputs& in, Gpu& out) { out = in.square * in.solution; });
  }

  void add_solvers() {
    family_ = Family::solvers;
    const Host& solution = in_.solution;
    add("solve_spd", solution, [](const Inputs& in, Gpu& out) { out = el::solve_spd(in.ga, in.b); });
    add("solve", solution, [](const Inputs& in, Gpu& out) { out = el::solve(in.ga, in.b); });
    add("lstsq", solution, [](const Inputs& in, Gpu& out) { out = el::lstsq(in.ga, in.b); });
    add("qr", solution, [](const Inputs& in, Gpu& out) { out = el::qr(in.ga).solve(in.b); });
    add("kept factors", solution, [](const Inputs& in, Gpu& out) { out = in.factors.solve(in.b); });
    add("inverse", with_eigenvalues([](Index i) { return 1 / (1.0 + i); }),
        [](const Inputs& in, Gpu& out) { out = el::inverse(in.ga); });
  }

  void add_spectra() {
    family_ = Family::spectra;
    add("eigvalsh", tabulate(order, 1, [](Index i, Index) { return 1.0 + i; }),
        [](const Inputs& in, Gpu& out) { out = el::eigvalsh(in.ga); });
    add("eigh", in_.a, [](const Inputs& in, Gpu& out) {
      const auto [values, vectors] = el::eigh(in.ga);
      out = vectors * values.asDiagonal() * vectors.transpose();
    });
    add("svd", in_.x, [](const Inputs& in, Gpu& out) {
      const auto [u, s, v] = el::svd(in.gx);
      out = u * s.asDiagonal() * v.transpose();
    });
    add("eig", tabulate(1, 1, [](Index, Index) { return order; }),
        [](const Inputs& in, Gpu& out) { out.setConstant(el::eig(in.ga).values.real().maxCoeff()); });
  }

  const std::shared_ptr<const Inputs> inputs_ = std::make_shared<const Inputs>();
  const Inputs& in_ = *inputs_;
  Family family_ = Family::distances;
};

}  // namespace

std::vector<Call> calls_of_every_family() { return Catalogue().calls; }

}  // namespace test
