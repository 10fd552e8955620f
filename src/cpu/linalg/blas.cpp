#include "src/cpu/linalg/blas.hpp"

#include <algorithm>
#include <vector>

#include "src/cpu/kernels/kernels.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::cpu {
namespace {

/// Triangles are halved until they are this small. Below it, a product's packing costs more than it saves.
constexpr Index smallest_halved = 16;

/// Roughly the nanoseconds that a product takes, with the reading of its operands.
double cost_of(Index rows, Index cols, Index depth) {
  return 0.05 * static_cast<double>(rows + 4) * static_cast<double>(cols + 4) * static_cast<double>(depth);
}

View cols_of(const View& a, Index first, Index count) { return a.block(0, first, a.rows, count); }

/// The most rows and columns of a result that the next function takes.
constexpr Index narrowest_packed = 8;

/// A few long sums, such as Xᵀ X of points in space. Packing would cost more than they do, and c has no part for each
/// thread. So the sums are cut, at places that depend on the shape alone, into runs that stay in the cache.
template <class T>
void multiply_narrow(T alpha, const View& a, const View& b, const View& c) {
  constexpr Index run = 2048 / sizeof(T);
  constexpr Index most_tasks = 64;
  const Index span = round_up(divide_up(a.cols, most_tasks), run);
  const Index tasks = divide_up(a.cols, span);
  std::vector<T> memory(static_cast<std::size_t>(c.size() * tasks));
  const View sums{memory.data(), c.type, c.rows, c.cols, 1, c.rows, tasks, c.size()};
  parallel_for(tasks, threads_for(cost_of(c.rows, c.cols, a.cols)), [&](Index task, int /*worker*/) {
    T held[2][run * narrowest_packed];
    T own[narrowest_packed * narrowest_packed] = {};
    const View part{own, c.type, c.rows, c.cols, 1, c.rows};
    for (Index first = task * span; first < std::min(a.cols, (task + 1) * span); first += run) {
      const auto by_columns = [&](const View& factor, T* room) {
        const View given = rows_of(factor, first, std::min(run, a.cols - first));
        if (given.row_stride == 1 && !given.conjugated) return given;
        const View copy{room, c.type, given.rows, given.cols, 1, run};
        copy_on_host(given, copy);
        return copy;
      };
      const View left = by_columns(a.transposed(), held[0]).transposed();
      const View right = by_columns(b, held[1]);
      for (Index j = 0; j < c.cols; ++j)
        kernels().multiply(Number::of(T(1)), left, cols_of(right, j, 1), cols_of(part, j, 1));
    }
    copy_on_host(part, sums.member(task));
  });
  for (Index j = 0; j < c.cols; ++j) {
    for (Index i = 0; i < c.rows; ++i) {
      T total = 0;
      for (Index task = 0; task < tasks; ++task) total += Strided<const T>(sums)(i, j, task);
      Strided<T>{c}(i, j) += alpha * total;
    }
  }
}

template <class T>
void substitute(const View& a, Triangle triangle, Diagonal diagonal, const View& b) {
  const Strided<const T> matrix(a);
  const Strided<T> x(b);
  const Index n = a.rows;
  const auto index = [&](Index step) { return triangle == Triangle::lower ? step : n - 1 - step; };
  for (Index step = 0; step < n; ++step) {
    const Index i = index(step);
    for (Index earlier = 0; earlier < step; ++earlier) {
      const Index k = index(earlier);
      const T factor = conjugate_if(a.conjugated, matrix(i, k));
      for (Index j = 0; j < b.cols; ++j) x(i, j) -= factor * x(k, j);
    }
    if (diagonal == Diagonal::unit) continue;
    const T pivot = conjugate_if(a.conjugated, matrix(i, i));
    for (Index j = 0; j < b.cols; ++j) x(i, j) /= pivot;
  }
}

template <class T>
void solve_by_halves(const View& a, Triangle triangle, Diagonal diagonal, const View& b) {
  const Index n = a.rows;
  if (n <= smallest_halved) {
    // A few columns at a time, gathered by row, so that substitution runs along contiguous memory.
    constexpr Index width = 32;
    T gathered[smallest_halved * width];
    for (Index j = 0; j < b.cols; j += width) {
      const View part = cols_of(b, j, std::min(width, b.cols - j));
      const View held{gathered, b.type, n, part.cols, width, 1};
      copy_on_host(part, held);
      substitute<T>(a, triangle, diagonal, held);
      copy_on_host(held, part);
    }
    return;
  }
  const Index early = n / 2;  // The unknowns that are found first, and the rest.
  const Index late = n - early;
  const Index first_early = triangle == Triangle::lower ? 0 : late;
  const Index first_late = triangle == Triangle::lower ? early : 0;
  solve_by_halves<T>(a.block(first_early, first_early, early, early), triangle, diagonal,
                     rows_of(b, first_early, early));
  multiply(Number::of(T(-1)), a.block(first_late, first_early, late, early), rows_of(b, first_early, early),
           rows_of(b, first_late, late));
  solve_by_halves<T>(a.block(first_late, first_late, late, late), triangle, diagonal, rows_of(b, first_late, late));
}

}  // namespace

void multiply(Number alpha, const View& a, const View& b, const View& c) {
  if (c.empty() || a.cols == 0) return;
  if (c.row_stride != 1 && c.rows > 1) return multiply(alpha, b.transposed(), a.transposed(), c.transposed());

  if (std::max(c.rows, c.cols) <= narrowest_packed && a.cols >= 4096)
    return with_field(c.type, [&](auto tag) { multiply_narrow(alpha.as<typename decltype(tag)::type>(), a, b, c); });

  // One block of c a thread, as near square as their number allows, since each packs its own operands.
  const int threads = threads_for(cost_of(c.rows, c.cols, a.cols));
  Index down = 1;
  for (Index parts = 2; parts <= threads; ++parts) {
    const auto edges = [&](Index rows) { return c.rows / rows + c.cols / (threads / rows); };
    if (threads % parts == 0 && edges(parts) < edges(down)) down = parts;
  }
  const Index across = threads / down;
  parallel_for(threads, threads, [&](Index task, int /*worker*/) {
    const Index i = c.rows * (task % down) / down;
    const Index j = c.cols * (task / down) / across;
    const View block = c.block(i, j, c.rows * (task % down + 1) / down - i, c.cols * (task / down + 1) / across - j);
    if (!block.empty()) kernels().multiply(alpha, rows_of(a, i, block.rows), cols_of(b, j, block.cols), block);
  });
}

void multiply_into_triangle(Number alpha, const View& a, const View& b, const View& c, Triangle triangle) {
  if (triangle == Triangle::upper)
    return multiply_into_triangle(alpha, b.transposed(), a.transposed(), c.transposed(), Triangle::lower);
  const Index n = c.rows;
  if (n > smallest_halved) {
    const Index h = n / 2;
    multiply_into_triangle(alpha, rows_of(a, 0, h), cols_of(b, 0, h), c.block(0, 0, h, h), triangle);
    multiply(alpha, rows_of(a, h, n - h), cols_of(b, 0, h), c.block(h, 0, n - h, h));
    multiply_into_triangle(alpha, rows_of(a, h, n - h), cols_of(b, h, n - h), c.block(h, h, n - h, n - h), triangle);
    return;
  }
  with_field(c.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    T square[smallest_halved * smallest_halved] = {};
    multiply(alpha, a, b, {square, c.type, n, n, 1, n});
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < n; ++i) Strided<T>{c}(i, j) += square[i + j * n];
    }
  });
}

void multiply_triangular(Number alpha, const View& a, Triangle triangle, Diagonal diagonal, const View& b,
                         const View& c) {
  if (a.empty()) return;
  with_field(a.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    std::vector<T> memory(static_cast<std::size_t>(a.size()));
    const View dense{memory.data(), a.type, a.rows, a.cols, 1, a.rows};
    copy_on_host(a, dense);
    const Strided<T> entry(triangle == Triangle::lower ? dense : dense.transposed());
    const Index rows = triangle == Triangle::lower ? a.rows : a.cols;
    for (Index j = 0; j < a.size() / rows; ++j) {
      for (Index i = 0; i < std::min(j, rows); ++i) entry(i, j) = T(0);
      if (diagonal == Diagonal::unit && j < rows) entry(j, j) = T(1);
    }
    multiply(alpha, dense, b, c);
  });
}

void solve_triangular(const View& a, Triangle triangle, Diagonal diagonal, const View& b) {
  // With enough right-hand sides each thread takes its own. With fewer, the products inside are threaded.
  const int most = threads_for(cost_of(a.rows, b.cols, a.rows));
  const int threads = b.cols >= smallest_halved * most ? most : 1;
  with_field(b.type, [&](auto tag) {
    parallel_for(threads, threads, [&](Index task, int /*worker*/) {
      const Index first = b.cols * task / threads;
      solve_by_halves<typename decltype(tag)::type>(a, triangle, diagonal,
                                                    cols_of(b, first, b.cols * (task + 1) / threads - first));
    });
  });
}

void rotate(double* x, double* y, Index size, double c, double s) { kernels().rotate(x, y, size, c, s); }

}  // namespace eigenlift::detail::cpu
