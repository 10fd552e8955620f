// The kernels of the probes, written once for any launcher (see src/ops/kernels.hpp).
#pragma once

#include <cmath>

#include "src/dense/backend.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/numbers.hpp"

namespace eigenlift::detail {

/// Uniform between −1 and 1, and fixed by its arguments. The mixing is SplitMix64's.
EIGENLIFT_HOST_DEVICE float noise_at(Index row, Index col, std::uint64_t seed) {
  std::uint64_t bits = seed;
  for (int round = 0; round < 2; ++round) {
    bits += 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(1 + (round == 0 ? row : col));
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
  }
  return static_cast<float>(static_cast<int>(bits >> 40)) * 0x1p-23F - 1;
}

template <class T, class Real>
struct RandomKernel {
  Strided<T> to;
  Real amplitude;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    to(i, j) = T(amplitude * noise_at(i, j, 1));
  }
};

template <class T, class Real>
struct DitherKernel {
  Strided<T> matrix;
  Real epsilon;
  bool relative;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    T& x = matrix(i, j);
    x += (relative ? x : T(1)) * (epsilon * noise_at(i, j, 2));
  }
};

template <class T>
struct MirrorKernel {
  Strided<T> matrix;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index j, Index /*member*/) const {
    if (i < j) matrix(i, j) = conjugate_if(true, matrix(j, i));
  }
};

/// |re| + |im|.
template <class T>
EIGENLIFT_HOST_DEVICE double size_of_parts(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::fabs(x);
  } else {
    return std::fabs(x.real()) + std::fabs(x.imag());
  }
}

/// Puts the columns of P in the order into which LU has swapped the rows of A.
template <class T>
struct SwapKernel {
  Strided<const T> from;
  const Index* swaps;  ///< Counted from 1.
  Strided<T> to;

  EIGENLIFT_HOST_DEVICE void operator()(Index i, Index /*col*/, Index /*member*/) const {
    Index source = swaps[i] - 1;
    for (Index k = i - 1; k >= 0; --k) source = source == swaps[k] - 1 ? k : source;
    for (int p = 0; p < probe_count; ++p) to(p, i) = from(p, source);
  }
};

/// Multiplies a sketch by L or U. Member `part` of the result takes every `parts`-th row of the factor.
template <class T>
struct TriangleKernel {
  const T* sketch;
  Strided<const T> packed;
  Triangle triangle;
  Index n;
  Index parts;
  Strided<T> to;

  EIGENLIFT_HOST_DEVICE void operator()(Index part, Index j, Index /*member*/) const {
    const bool lower = triangle == Triangle::lower;
    T sums[probe_count];
    for (int p = 0; p < probe_count; ++p) sums[p] = lower && part == 0 ? sketch[p + j * probe_count] : T(0);
    for (Index i = part + (lower ? j + 1 : 0); i < (lower ? n : j + 1); i += parts) {
      const T entry = packed(i, j);
      for (int p = 0; p < probe_count; ++p) sums[p] += sketch[p + i * probe_count] * entry;
    }
    for (int p = 0; p < probe_count; ++p) to(p, j, part) = sums[p];
  }
};

/// Adds the members of such a result.
template <class T>
struct PartsKernel {
  Strided<const T> partial;
  Index parts;
  Strided<T> to;

  EIGENLIFT_HOST_DEVICE void operator()(Index p, Index j, Index /*member*/) const {
    T sum = T(0);
    for (Index part = 0; part < parts; ++part) sum += partial(p, j, part);
    to(p, j) = sum;
  }
};

/// Gives 1 where two sketches differ by too much.
template <class T, class Real>
struct MismatchKernel {
  Strided<const T> found;
  Strided<const T> expected;
  const Real* sizes;
  double tolerance;
  double floor;  ///< Of a size. Below the normal numbers a rounding is no longer relative.

  EIGENLIFT_HOST_DEVICE std::uint64_t operator()(Index p, Index j, Index /*member*/) const {
    const double size = smaller(sizes[j], Real{Format<Real>::largest});
    return size_of_parts(found(p, j) - expected(p, j)) <= tolerance * (size + floor) ? 0 : 1;
  }
};

/// Compares (P A) x with P b for each column of a SolutionSketch. A long column is first summed in parts.
template <class T, class Real, class Wide>
struct SolutionJudge {
  struct Sums {
    Wide products[probe_count];
    double scale;  ///< Σ |a_i| |x_i|, with the length of column a_i estimated from its sketch.
  };

  Strided<const T> matrices;
  Strided<const T> sides;
  Strided<const T> solutions;
  Index rows;
  Index members;
  Index parts;
  Sums* partial;
  double tolerance;
  bool* wrong;

  /// Below the normal numbers a rounding is no longer relative, so a sum of `rows` terms counts as at least this.
  EIGENLIFT_HOST_DEVICE double floor() const { return static_cast<double>(rows) * Format<Real>::smallest; }

  EIGENLIFT_HOST_DEVICE Sums sum(Index part, Index col) const {
    const Index member = col % members;
    Sums sums{};
    for (Index i = part; i < rows; i += parts) {
      const Wide x(solutions(i, col));
      double length = 0;
      for (int p = 0; p < probe_count; ++p) {
        const Wide entry(matrices(p, i, member));
        sums.products[p] += entry * x;
        length += size_of_parts(entry) / probe_count;
      }
      sums.scale += (length + floor()) * (size_of_parts(x) + Format<Real>::smallest);
    }
    return sums;
  }

  EIGENLIFT_HOST_DEVICE bool accepts(Index col) const {
    Sums sums = parts == 1 ? sum(0, col) : partial[col * parts];
    for (Index part = 1; part < parts; ++part) {
      const Sums& other = partial[col * parts + part];
      for (int p = 0; p < probe_count; ++p) sums.products[p] += other.products[p];
      sums.scale += other.scale;
    }
    bool close = is_finite(sums.scale);
    for (int p = 0; p < probe_count; ++p)
      close = close && size_of_parts(sums.products[p] - Wide(sides(p, col))) <= tolerance * (sums.scale + floor());
    return close;
  }

  struct FirstRound;
  struct LastRound;
};

template <class T, class Real, class Wide>
struct SolutionJudge<T, Real, Wide>::FirstRound : SolutionJudge {
  EIGENLIFT_HOST_DEVICE void operator()(Index part, Index col, Index /*member*/) const {
    partial[col * parts + part] = sum(part, col);
  }
};

template <class T, class Real, class Wide>
struct SolutionJudge<T, Real, Wide>::LastRound : SolutionJudge {
  EIGENLIFT_HOST_DEVICE std::uint64_t operator()(Index col, Index /*unused*/, Index /*member*/) const {
    wrong[col] = !accepts(col);
    return wrong[col] ? 1 : 0;
  }
};

template <class Launcher>
class PortableProbes final : public ProbeBackend {
 public:
  /// Up to `most_parts` calls of a kernel share a column.
  PortableProbes(Launcher launcher, Index most_parts) : launcher_(launcher), most_parts_(most_parts) {}

  void randomise(const View& to, double amplitude) override {
    with_types(to.type, [&](auto tag, auto real, auto /*wide*/) {
      using T = typename decltype(tag)::type;
      using Real = decltype(real);
      launcher_.for_each(extent_of(to), RandomKernel<T, Real>{Strided<T>(to), static_cast<Real>(amplitude)}, 4);
    });
  }

  void dither(const View& matrix, Dither kind) override {
    with_types(matrix.type, [&](auto tag, auto real, auto /*wide*/) {
      using T = typename decltype(tag)::type;
      using Real = decltype(real);
      const Real epsilon = std::numeric_limits<Real>::epsilon();
      launcher_.for_each(extent_of(matrix),
                         DitherKernel<T, Real>{Strided<T>(matrix), epsilon, kind == Dither::relative}, 4);
    });
  }

  void mirror(const View& matrix) override {
    with_field<Launcher::template Complex>(matrix.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      launcher_.for_each(extent_of(matrix), MirrorKernel<T>{Strided<T>(matrix)});
    });
  }

  bool judge(Device& device, const SolutionSketch& sketch, double tolerance, const View& wrong) override {
    const View& x = sketch.solutions;
    const Index parts = parts_for(x.rows);
    return with_types(x.type, [&](auto tag, auto real, auto wide) {
      using T = typename decltype(tag)::type;
      using Judge = SolutionJudge<T, decltype(real), decltype(wide)>;
      using Sums = typename Judge::Sums;
      const Array partial = allocate(device, ScalarType::boolean, parts == 1 ? 0 : parts * Index{sizeof(Sums)}, x.cols,
                                     "a solver's check");
      const Judge judge{Strided<const T>(sketch.matrices),
                        Strided<const T>(sketch.sides),
                        Strided<const T>(x),
                        x.rows,
                        sketch.matrices.count,
                        parts,
                        static_cast<Sums*>(partial.data),
                        tolerance,
                        static_cast<bool*>(wrong.data)};
      if (parts > 1)
        launcher_.for_each({parts, x.cols}, typename Judge::FirstRound{judge}, static_cast<double>(4 * x.rows / parts));
      return launcher_.largest({x.cols, 1}, typename Judge::LastRound{judge}) == 0;
    });
  }

  bool judge(Device& device, const FactorSketch& sketch, double tolerance) override {
    const Index n = sketch.packed.rows;
    const Index parts = parts_for(n);
    const Array product = allocate(device, sketch.packed.type, probe_count, n, "a solver's check");
    const Array partial = allocate(device, product.type, probe_count, n, "a solver's check", parts);
    return with_types(product.type, [&](auto tag, auto real, auto /*wide*/) {
      using T = typename decltype(tag)::type;
      using Real = decltype(real);
      using Read = Strided<const T>;
      const auto length = static_cast<double>(n);
      launcher_.for_each(
          {n, 1}, SwapKernel<T>{Read(sketch.rows), static_cast<const Index*>(sketch.swaps.data), Strided<T>(product)},
          length);
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        launcher_.for_each({parts, n},
                           TriangleKernel<T>{static_cast<const T*>(product.data), Read(sketch.packed), triangle, n,
                                             parts, Strided<T>(partial)},
                           length);
        launcher_.for_each(extent_of(product), PartsKernel<T>{Read(partial), parts, Strided<T>(product)});
      }
      const MismatchKernel<T, Real> mismatch{Read(product), Read(sketch.matrix),
                                             static_cast<const Real*>(sketch.sizes.data), tolerance,
                                             length * length * Format<Real>::smallest};
      return launcher_.largest(extent_of(product), mismatch) == 0;
    });
  }

 private:
  /// Balances the rows of a part against the parts of a column.
  Index parts_for(Index rows) const {
    Index parts = 1;
    while (rows > 32 && 2 * parts * parts <= rows && parts < most_parts_) parts *= 2;
    return parts;
  }

  /// Calls `f` with a tag of the type, and values of its real type and of its form in double.
  template <class F>
  static decltype(auto) with_types(ScalarType type, const F& f) {
    return with_field<Launcher::template Complex>(type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if constexpr (std::is_arithmetic_v<T>) {
        return f(tag, T(), double());
      } else {
        return f(tag, typename T::value_type(), typename Launcher::template Complex<double>());
      }
    });
  }

  Launcher launcher_;
  Index most_parts_;
};

}  // namespace eigenlift::detail
