// The kernels that NVRTC compiles for a program over the distances of some sets of points.
#pragma once

#include "cuda/jit/steps.cuh"
#include "cuda/pairs/direct/short_loop.cuh"
#include "cuda/runtime/warp.cuh"
#include "src/metrics/differences.hpp"
#include "src/metrics/powers.hpp"
#include "src/points/summand.hpp"

namespace eigenlift::detail::gpu {

/// Euclidean with the hardware's own root, which may be off by a rounding. It is for a Program that is `quick`.
template <class T>
struct QuickEuclidean : Euclidean<T> {
  __device__ float finish(float sum) const {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(sum));
    return sum;
  }
};

/// The one argument of such a kernel.
template <class T>
struct CompiledJob {
  short_loop::Arguments<T> pairs;
  Pass pass;
  void* partial;  ///< The results of each row of blocks: Accumulators, or doubles that a product adds to.

  const void* factor = nullptr;  ///< Of a product, by rows. Zeros fill its last strips.
  Strided<const T> origins{View()};
  int origin_cols = 0;
};

/// A thread takes `Lanes` rows of `Results` columns at a time. Each set has an `Only` among the `Kinds`.
template <class T, class Program, int Results, int Lanes, class... Kinds>
class CompiledLoop {
  static constexpr int sets = sizeof...(Kinds);
  using Values = T[Results][Lanes];

 public:
  /// Reduces the program's values down each column.
  template <Reduction Kind, bool NanWins>
  static __device__ __forceinline__ void reduce(const CompiledJob<T>& job) {
    const auto consume = [&](Strip strip, const Values(&distances)[sets], Accumulator(&states)[Results]) {
      Values x;
      evaluate(job.pass, strip, distances, x);
      if (Kind == Reduction::sum) blank_out(strip, 0, x);
      if (Kind == Reduction::logsumexp) blank_out(strip, -Format<T>::infinity, x);
      repeat<Results>([&](int i) {
        const auto value = [&](int r) { return x[i][r]; };
        if constexpr (Kind == Reduction::sum) {
          states[i].add(pairwise_sum<Lanes>(value));
        } else if constexpr (Kind == Reduction::logsumexp) {
          const LogSumExp<T> reducer;
          auto state = states[i].read(reducer);
          reducer.template add<Lanes>(state, value, Lanes);
          states[i].write(state);
        } else {  // The repeats of the last row come after it, and so never win.
          const Extremum<T> reducer(Kind == Reduction::max, NanWins);
          const Strides numbering = job.pass.numbering;
          const Index first = strip.first(numbering) + i * short_loop::threads * numbering.col;
          states[i].merge(reducer, reducer.template of<Lanes>(value, Lanes, first, numbering.row));
        }
      });
    };
    short_loop::reduce<Results, Lanes, Kinds...>(job.pairs, static_cast<Accumulator*>(job.partial), consume);
  }

  /// Sums the values times so many columns of summands. Every few hundred rows the sums go into doubles, so that their
  /// error does not grow with the length.
  template <int Width, Summand Kind>
  static __device__ __forceinline__ void multiply(const CompiledJob<T>& job) {
    const Index cols = job.pairs.cols;
    T sums[Results][Width] = {};
    T origins[Results][Width] = {};
    if constexpr (Kind != Summand::row) {
      short_loop::for_each_result<Results>(cols, [&](int i, Index col) {
        repeat<Width>([&](int c) { origins[i][c] = job.origins(col, smaller(c, job.origin_cols - 1)); });
      });
    }
    const auto consume = [&](Strip strip, const Values(&distances)[sets]) {
      const T* const rows = static_cast<const T*>(job.factor) + strip.row * Width;
      __builtin_assume(__isGlobal(rows));
      Values x;
      evaluate(job.pass, strip, distances, x);
      blank_out(strip, 0, x);
      T row[Width];
      for_each_aligned<Lanes * Width>(rows, [&](int e, T entry) {
        const int r = e / Width;
        const int c = e % Width;
        if constexpr (Kind == Summand::direction) {
          row[c] = entry;
          if (c == Width - 1) repeat<Results>([&](int i) { add_direction(sums[i], x[i][r], origins[i], row); });
        } else {
          repeat<Results>(
              [&](int i) { sums[i][c] += x[i][r] * (Kind == Summand::row ? entry : origins[i][c] - entry); });
        }
      });
    };
    int summed = 0;
    const auto end_stage = [&](bool is_last) {
      if ((summed += job.pairs.staged) < 384 && !is_last) return;
      summed = 0;
      short_loop::for_each_result<Results>(cols, [&](int i, Index col) {
        double* total = static_cast<double*>(job.partial) + blockIdx.y * cols * Width + col;
        __builtin_assume(__isGlobal(total));
        repeat<Width>([&](int c) {
          atomicAdd(total, double{sums[i][c]});  // Atomic only so that nobody waits for the old value.
          total += cols;
          sums[i][c] = 0;
        });
      });
    };
    short_loop::run<Results, Lanes, 1, Kinds...>(job.pairs, consume, end_stage);
  }

  /// The same product on Hopper's tensor cores, with a factor of doubles. Four lanes share their columns, as the rows
  /// of an mma's left operand are shared. Tile t has every other column of the factor from 16 (t / 2) + t % 2 on, so
  /// that a lane reads two tiles at once.
  template <int Width>
  static __device__ __forceinline__ void multiply_in_double(const CompiledJob<T>& job) {
    double sums[Results / 2][Width / 8][4] = {};
    const auto consume = [&](Strip strip, const Values(&distances)[sets]) {
      const double* const rows = static_cast<const double*>(job.factor) + strip.row * Width + lane_index() / 4 * 2;
      Values x;
      evaluate<4>(job.pass, strip, distances, x);
      blank_out(strip, 0, x);
      __syncwarp();
      repeat<Lanes / 2 * (Width / 16)>([&](int e) {
        const int r = e / (Width / 16) * 2;
        const int t = e % (Width / 16) * 2;
        const double2 upper = __ldg(reinterpret_cast<const double2*>(rows + r * Width + 8 * t));
        const double2 lower = __ldg(reinterpret_cast<const double2*>(rows + (r + 1) * Width + 8 * t));
        repeat<Results / 2>([&](int i) {
          const double left[] = {x[2 * i][r], x[2 * i + 1][r], x[2 * i][r + 1], x[2 * i + 1][r + 1]};
          add_tile_product(sums[i][t], left, upper.x, lower.x);
          add_tile_product(sums[i][t + 1], left, upper.y, lower.y);
        });
      });
    };
    short_loop::run<Results, Lanes, 4, Kinds...>(job.pairs, consume, [](bool /*is_last*/) {});
    const Index cols = job.pairs.cols;
    short_loop::for_each_result<Results, 4>(cols, [&](int i, Index col) {
      double* const first =
          static_cast<double*>(job.partial) + (blockIdx.y * Width + lane_index() % 4 * 4) * cols + col;
      repeat<Width / 4>(
          [&](int e) { first[(e / 4 * 16 + e % 4) * cols] = sums[i / 2][e / 4 * 2 + e % 2][i % 2 * 2 + e / 2 % 2]; });
    });
  }

 private:
  /// Of 16 × 8 and 8 × 8.
  static __device__ __forceinline__ void add_tile_product(double (&sums)[4], const double (&left)[4], double upper,
                                                          double lower) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(upper), "d"(lower));
  }

  /// Rows and columns past the job's end repeat the last.
  template <int Sharers = 1>
  static __device__ __forceinline__ void evaluate(const Pass& pass, Strip strip, const Values (&distances)[sets],
                                                  Values& x) {
    repeat<Lanes * Results>([&](int k) {
      const int r = k / Results;
      const int i = k % Results;
      T own[sets];
      repeat<sets>([&](int s) { own[s] = distances[s][i][r]; });
      x[i][r] = Program::at({pass, strip.row + smaller(r, strip.count - 1),
                             smaller<Index>(strip.col + i * (short_loop::threads / Sharers), pass.cols - 1)},
                            own);
    });
  }

  static __device__ __forceinline__ void blank_out(Strip strip, T blank, Values& x) {
    if (strip.count == Lanes) return;
    asm volatile("");  // Keeps this a branch, which only the last strip takes.
    repeat<Lanes * Results>([&](int k) {
      if (k / Results >= strip.count) x[k % Results][k / Results] = blank;
    });
  }

  /// The difference is first scaled by a power of two, so that its squares neither overflow nor underflow.
  template <int Width>
  static __device__ __forceinline__ void add_direction(T (&sums)[Width], T weight, const T (&origin)[Width],
                                                       const T (&row)[Width]) {
    using Bits = typename Format<T>::Bits;
    T difference[Width];
    T most = 0;
    repeat<Width>([&](int c) { most = fmax(most, magnitude(difference[c] = origin[c] - row[c])); });
    const auto exponents = bit_cast<Bits>(Format<T>::infinity);
    const T scale = bit_cast<T>(exponents & ~bit_cast<Bits>(fmax(most, Format<T>::smallest)));
    T square = Format<T>::smallest;
    repeat<Width>([&](int c) {
      difference[c] *= scale;
      square += difference[c] * difference[c];
    });
    const T inverse = rsqrt(square);
    repeat<Width>([&](int c) { sums[c] += weight * (difference[c] * inverse); });
  }
};

}  // namespace eigenlift::detail::gpu
