// The kernels of the probes, written once for any launcher (see src/ops/kernels.hpp).
#pragma once

#include <cmath>

#include "src/dense/backend.hpp"
#include "src/ops/arrays.hpp"
#include "src/ops/generators.hpp"
#include "src/runtime/kernels.hpp"
#include "src/runtime/numbers.hpp"

namespace eigenlift::detail {

template <class T>
using RealPart = decltype(formulas::squared_magnitude(T()));

/// The form in double of a real or complex number. Only its type is used.
double widen(double);
template <template <class> class Complex, class Real>
Complex<double> widen(Complex<Real>);

/// |re| + |im|.
template <class T>
EIGENLIFT_HOST_DEVICE double size_of_parts(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::fabs(x);
  } else {
    return std::fabs(x.real()) + std::fabs(x.imag());
  }
}

/// For one column x of a SolutionSketch, or a part of its rows: (P A) x, and the size against which that is judged.
template <class T>
struct Residual {
  using Real = RealPart<T>;
  using Wide = decltype(widen(T()));

  Wide products[probe_count];
  double scale;

  /// Below the normal numbers a rounding is no longer relative, so a sum of `rows` terms counts as at least this.
  static EIGENLIFT_HOST_DEVICE double floor(Index rows) { return static_cast<double>(rows) * Format<Real>::smallest; }

  /// Takes every `parts`-th row, from `part` on.
  static EIGENLIFT_HOST_DEVICE Residual of(Strided<T> matrices, Index member, const T* x, Index rows, Index part,
                                           Index parts) {
    Residual sums{};
    for (Index i = part; i < rows; i += parts) {
      const Wide unknown(x[i]);
      double length = 0;
      for (int p = 0; p < probe_count; ++p) {
        const Wide entry(matrices(p, i, member));
        sums.products[p] += entry * unknown;
        length += size_of_parts(entry) / probe_count;
      }
      sums.scale += (length + floor(rows)) * (size_of_parts(unknown) + Format<Real>::smallest);
    }
    return sums;
  }
};

template <class Launcher>
class PortableProbes final : public ProbeBackend {
 public:
  /// Up to `most_parts` calls of a kernel share a column.
  PortableProbes(Launcher launcher, Index most_parts) : launcher_(launcher), most_parts_(most_parts) {}

  void randomize(const View& to, double amplitude) override {
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index /*member*/) {
      a(i, j) = amplitude * random_at<float>(i, j, 1);
    };
    run_kernel<Over::fields>(launcher_, extent_of(to), kernel, to);
  }

  void dither(const View& matrix, Dither kind) override {
    const auto epsilon = static_cast<float>(epsilon_of(matrix.type));
    const auto kernel = [=] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index /*member*/) {
      const ScalarIn<decltype(a)> noise = epsilon * random_at<float>(i, j, 2);
      a(i, j) += kind == Dither::relative ? a(i, j) * noise : noise;
    };
    run_kernel<Over::fields>(launcher_, extent_of(matrix), kernel, matrix);
  }

  void mirror(const View& matrix) override {
    const auto kernel = [] EIGENLIFT_KERNEL(auto a, Index i, Index j, Index /*member*/) {
      if (i < j) a(i, j) = conjugate_if(true, a(j, i));
    };
    run_kernel<Over::fields>(launcher_, extent_of(matrix), kernel, matrix);
  }

  bool judge(Device& device, const SolutionSketch& sketch, double tolerance, const View& wrong) override {
    const Index rows = sketch.solutions.rows;
    const Index cols = sketch.solutions.cols;
    const Index members = sketch.matrices.count;
    const Index parts = parts_for(rows);
    const Index bytes =
        parts == 1 ? 0 : parts * (probe_count + 1) * size_of(ScalarType::complex128);  // Of any Residual.
    const Array memory = allocate(device, ScalarType::boolean, bytes, cols, "a solver's check");
    void* const partial = memory.data;
    bool* const verdicts = static_cast<bool*>(wrong.data);

    const auto sum_parts = [=] EIGENLIFT_KERNEL(auto a, auto x, Index part, Index j, Index /*member*/) {
      using Sums = Residual<ScalarIn<decltype(x)>>;
      static_cast<Sums*>(partial)[j * parts + part] = Sums::of(a, j % members, &x(0, j), rows, part, parts);
    };
    const auto compare = [=] EIGENLIFT_KERNEL(auto a, auto b, auto x, Index j, Index /*col*/, Index /*member*/) {
      using Sums = Residual<ScalarIn<decltype(x)>>;
      const Sums* const summed = static_cast<const Sums*>(partial);
      Sums sums = parts == 1 ? Sums::of(a, j % members, &x(0, j), rows, 0, 1) : summed[j * parts];
      for (Index part = 1; part < parts; ++part) {
        for (int p = 0; p < probe_count; ++p) sums.products[p] += summed[j * parts + part].products[p];
        sums.scale += summed[j * parts + part].scale;
      }
      bool close = is_finite(sums.scale);
      for (int p = 0; p < probe_count; ++p)
        close &= size_of_parts(sums.products[p] - typename Sums::Wide(b(p, j))) <=
                 tolerance * (sums.scale + Sums::floor(rows));
      verdicts[j] = !close;
      return std::uint64_t{!close};
    };
    const Extent each_part{parts, cols, 1, static_cast<double>(4 * rows) / static_cast<double>(parts)};
    if (parts > 1) run_kernel<Over::fields>(launcher_, each_part, sum_parts, sketch.matrices, sketch.solutions);
    return run_kernel<Over::fields, true>(launcher_, {cols, 1}, compare, sketch.matrices, sketch.sides,
                                          sketch.solutions) == 0;
  }

  bool judge(Device& device, const FactorSketch& sketch, double tolerance) override {
    const Index n = sketch.packed.rows;
    const Index parts = parts_for(n);
    const Array product = allocate(device, sketch.packed.type, probe_count, n, "a solver's check");
    const Array partial = allocate(device, product.type, probe_count, n, "a solver's check", parts);
    const auto length = static_cast<double>(n);

    // The columns of P go into the order into which LU has swapped the rows of A. Its swaps count from 1.
    const auto* const swaps = static_cast<const Index*>(sketch.swaps.data);
    const auto permute = [=] EIGENLIFT_KERNEL(auto from, auto to, Index i, Index /*col*/, Index /*member*/) {
      Index source = swaps[i] - 1;
      for (Index k = i - 1; k >= 0; --k) source = source == swaps[k] - 1 ? k : source;
      for (int p = 0; p < probe_count; ++p) to(p, i) = from(p, source);
    };
    run_kernel<Over::fields>(launcher_, {n, 1, 1, length}, permute, sketch.rows, product);

    for (const bool lower : {true, false}) {  // Times L, and times U. A part takes every `parts`-th row of the factor.
      const auto multiply = [=] EIGENLIFT_KERNEL(auto rows, auto packed, auto to, Index part, Index j,
                                                 Index /*member*/) {
        ScalarIn<decltype(to)> sums[probe_count];
        for (int p = 0; p < probe_count; ++p) sums[p] = lower && part == 0 ? rows(p, j) : 0;
        for (Index i = part + (lower ? j + 1 : 0); i < (lower ? n : j + 1); i += parts) {
          const auto entry = packed(i, j);
          for (int p = 0; p < probe_count; ++p) sums[p] += rows.data[p + i * probe_count] * entry;
        }
        for (int p = 0; p < probe_count; ++p) to(p, j, part) = sums[p];
      };
      const auto add_parts = [=] EIGENLIFT_KERNEL(auto from, auto to, Index p, Index j, Index /*member*/) {
        auto sum = from(p, j, 0);
        for (Index part = 1; part < parts; ++part) sum += from(p, j, part);
        to(p, j) = sum;
      };
      run_kernel<Over::fields>(launcher_, {parts, n, 1, length}, multiply, product, sketch.packed, partial);
      run_kernel<Over::fields>(launcher_, extent_of(product), add_parts, partial, product);
    }

    const void* const sizes = sketch.sizes.data;
    const auto mismatch = [=] EIGENLIFT_KERNEL(auto found, auto expected, Index p, Index j, Index /*member*/) {
      using Real = RealPart<ScalarIn<decltype(found)>>;
      // Below the normal numbers a rounding is no longer relative.
      const double size = smaller(static_cast<const Real*>(sizes)[j], Real{Format<Real>::largest}) +
                          length * length * Format<Real>::smallest;
      return std::uint64_t{!(size_of_parts(found(p, j) - expected(p, j)) <= tolerance * size)};
    };
    return run_kernel<Over::fields, true>(launcher_, extent_of(product), mismatch, product, sketch.matrix) == 0;
  }

 private:
  /// Balances the rows of a part against the parts of a column.
  Index parts_for(Index rows) const {
    Index parts = 1;
    while (rows > 32 && 2 * parts * parts <= rows && parts < most_parts_) parts *= 2;
    return parts;
  }

  Launcher launcher_;
  Index most_parts_;
};

}  // namespace eigenlift::detail
