// The kernels that NVRTC compiles for a program over the distances of some sets of points.
#pragma once

#include "cuda/pairs/direct/custom_metric.cuh"
#include "cuda/pairs/direct/expanded.cuh"
#include "src/metrics/dispatch.hpp"

namespace eigenlift::detail::gpu {

/// Euclidean with the hardware's own root, which may be off by a rounding. It is for a Program that is `quick`.
struct QuickEuclidean : Euclidean<float> {
  __device__ float finish(float sum) const {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(sum));
    return sum;
  }
};

/// What stands for the metric of a leaf that is a product.
template <class T>
struct Dot : Summed<T> {
  __device__ void step(T& sum, T x, T y) const { add_product(sum, x, y); }
};

/// The one argument of such a kernel. The host's has more operands than the kernel's, which takes only its start.
template <class T, int Size>
struct CompiledJob : short_loop::Arguments<T> {
  Strides numbering;
  void* partial;  ///< The results of each split: Accumulators, doubles that a product adds to, or heaps.
  Index k;        ///< Of a heap.

  /// Of a product, by rows, and padded to whole strips. Those of sharers with sums of their own alternate by 16 bytes.
  const void* factor;
  View origins;
  const void* parameters;

  Step operands[Size];
};

/// The kind of a set with a CompiledMetric. The set holds only its weights.
template <class Job, class Metric, int D>
struct Custom {
  static constexpr int d = D;

  template <class T, class F>
  static __device__ __forceinline__ void visit(const short_loop::Arguments<T>& job, const short_loop::PairSet<T>& set,
                                               const F& f) {
    f(Metric{{{}, *reinterpret_cast<const T* const*>(set.metric), static_cast<const Job&>(job).operands}});
  }
};

/// `Shape` has the types Job, Distance and Value, the numbers of a LoopShape, and whether any set `expands`.
template <class Shape, class Program, class... Kinds>
class CompiledLoop {
 public:
  using Job = typename Shape::Job;
  using T = typename Shape::Value;
  static constexpr int results = Shape::results;
  static constexpr int lanes = Shape::lanes;
  static constexpr int sharers = Shape::sharers;
  static constexpr int sets = short_loop::room_for<Kinds...>;
  using Distances = typename Shape::Distance[sets][results][lanes];
  using Values = T[results][lanes];

  /// Calls `consume(strip, distances, values)`, and `end_stage` as short_loop::run does.
  template <class Consume, class EndStage>
  static __device__ __forceinline__ void run(const Job& job, const Consume& consume, const EndStage& end_stage) {
    const auto take = [&](Strip strip, const Distances& distances) {
      Values x;
      evaluate(job, strip, distances, x);
      consume(strip, distances, x);
    };
    short_loop::run<results, lanes, sharers, Kinds...>(job, take, end_stage);
  }

  template <class F>
  static __device__ __forceinline__ void for_each_result(const Job& job, const F& f) {
    short_loop::for_each_result<results, sharers>(job.cols, f);
  }

  /// Sums the program's values down each column, times a factor that is an aligned vector.
  static __device__ __forceinline__ void weigh(const Job& job) {
    const auto consume = [&](Strip strip, const Distances& distances, Accumulator(&states)[results]) {
      const T* const first = static_cast<const T*>(job.factor) + strip.row;
      __builtin_assume(__isGlobal(first));
      Values x;
      evaluate(job, strip, distances, x);
      blank_out(strip, 0, x);
      T weights[lanes];
      if (strip.count == lanes) {
        for_each_aligned<lanes>(first, [&](int r, T weight) { weights[r] = weight; });
      } else {
        repeat<lanes>([&](int r) { weights[r] = r < strip.count ? first[r] : T(0); });
      }
      repeat<results>([&](int i) {
        T sums[2] = {};
        repeat<lanes>([&](int r) { sums[r % 2] += x[i][r] * weights[r]; });
        states[i].add(sums[0] + sums[1]);
      });
    };
    short_loop::reduce<results, lanes, sharers, Kinds...>(job, static_cast<Accumulator*>(job.partial), consume);
  }

  /// Reduces the program's values down each column.
  template <Reduction Kind, bool NanWins>
  static __device__ __forceinline__ void reduce(const Job& job) {
    const auto consume = [&](Strip strip, const Distances& distances, Accumulator(&states)[results]) {
      Values x;
      evaluate(job, strip, distances, x);
      if (Kind == Reduction::sum) blank_out(strip, 0, x);
      if (Kind == Reduction::logsumexp) blank_out(strip, -Format<T>::infinity, x);
      repeat<results>([&](int i) {
        const auto value = [&](int r) { return x[i][r]; };
        if constexpr (Kind == Reduction::sum) {
          states[i].add(pairwise_sum<lanes>(value));
        } else if constexpr (Kind == Reduction::logsumexp) {
          const LogSumExp<T> reducer;
          auto state = states[i].read(reducer);
          reducer.template add<lanes>(state, value, lanes);
          states[i].write(state);
        } else if (strip.count > 0) {
          // Repeats of the last row never win in its own strip. Another's may be Expanded where that one fell back.
          const Extremum<T> reducer(Kind == Reduction::max, NanWins);
          const Index first = strip.first(job.numbering) + i * apart * job.numbering.col;
          states[i].merge(reducer, reducer.template of<lanes>(value, lanes, first, job.numbering.row));
        }
      });
    };
    short_loop::reduce<results, lanes, sharers, Kinds...>(job, static_cast<Accumulator*>(job.partial), consume);
  }

  /// Sums the values times so many columns of a factor, or of its `Slope` if that is a program. Every few hundred rows
  /// the sums go into doubles, so that their error does not grow with the length.
  template <int Width, class Slope = void, bool Divides = false>
  static __device__ __forceinline__ void multiply(const Job& job) {
    constexpr bool sloped = !std::is_same_v<Slope, void>;
    const auto clamped = [&](int c) { return smaller<Index>(c, job.origins.cols - 1); };
    T sums[results][Width] = {};
    T origins[results][Width] = {};
    if constexpr (sloped) {
      for_each_result(job, [&](int i, Index col) {
        repeat<Width>([&](int c) { origins[i][c] = Strided<const T>(job.origins)(col, clamped(c)); });
      });
    }
    const auto consume = [&](Strip strip, const Distances& distances, Values& x) {
      const int sharer = threadIdx.x % sharers;
      const T* const rows =
          static_cast<const T*>(job.factor) + (strip.row - sharer * lanes) * Width + sharer * (16 / sizeof(T));
      __builtin_assume(__isGlobal(rows));
      prefetch_factor<T, Width>(job, strip);
      blank_out(strip, 0, x);
      Values scales;
      if constexpr (Divides)
        repeat<results * lanes>([&](int e) {
          divide(x[e / lanes][e % lanes], T(distances[0][e / lanes][e % lanes]), scales[e / lanes][e % lanes]);
        });
      for_each_aligned<lanes * Width, sharers>(rows, [&](int e, T entry) {
        const int r = e / Width;
        const int c = e % Width;
        repeat<results>([&](int i) {
          if constexpr (sloped) {
            const T arguments[] = {origins[i][c], entry, T(distances[0][i][r]),
                                   static_cast<const T*>(job.parameters)[clamped(c)]};
            const T slope = Slope::at({job.operands, 0, 0}, arguments);
            sums[i][c] += x[i][r] * (Divides ? slope * scales[i][r] : slope);
          } else {
            sums[i][c] += x[i][r] * entry;
          }
        });
      });
    };
    int summed = 0;
    run(job, consume, [&](bool is_last) {
      if ((summed += job.staged) < 384 * sharers && !is_last) return;
      summed = 0;
      for_each_result(job, [&](int i, Index col) {
        double* total = static_cast<double*>(job.partial) + short_loop::own_split<sharers>() * job.cols * Width + col;
        __builtin_assume(__isGlobal(total));
        repeat<Width>([&](int c) {
          atomicAdd(total, double{sums[i][c]});  // Atomic only so that nobody waits for the old value.
          total += job.cols;
          sums[i][c] = 0;
        });
      });
    });
  }

  /// The product on Hopper's tensor cores, with a factor of doubles. The four sharers have one split, as they share the
  /// rows of an mma's left operand. Tile t has every other column of the factor from 16 (t / 2) + t % 2 on, so that a
  /// lane reads two tiles at once.
  template <int Width>
  static __device__ __forceinline__ void multiply_in_double(const Job& job) {
    double sums[results / 2][Width / 8][4] = {};
    const auto consume = [&](Strip strip, const Distances& /*distances*/, Values& x) {
      const double* const rows = static_cast<const double*>(job.factor) + strip.row * Width + lane_index() / 4 * 2;
      prefetch_factor<double, Width>(job, strip);
      blank_out(strip, 0, x);
      __syncwarp();
      repeat<lanes / 2 * (Width / 16)>([&](int e) {
        const int r = e / (Width / 16) * 2;
        const int t = e % (Width / 16) * 2;
        const double2 upper = __ldg(reinterpret_cast<const double2*>(rows + r * Width + 8 * t));
        const double2 lower = __ldg(reinterpret_cast<const double2*>(rows + (r + 1) * Width + 8 * t));
        repeat<results / 2>([&](int i) {
          const double left[] = {x[2 * i][r], x[2 * i + 1][r], x[2 * i][r + 1], x[2 * i + 1][r + 1]};
          add_tile_product(sums[i][t], left, {upper.x, lower.x});
          add_tile_product(sums[i][t + 1], left, {upper.y, lower.y});
        });
      });
    };
    run(job, consume, [](bool /*is_last*/) {});
    for_each_result(job, [&](int i, Index col) {
      double* const first =
          static_cast<double*>(job.partial) + (blockIdx.y * Width + lane_index() % 4 * 4) * job.cols + col;
      repeat<Width / 4>([&](int e) {
        first[(e / 4 * 16 + e % 4) * job.cols] = sums[i / 2][e / 4 * 2 + e % 2][i % 2 * 2 + e / 2 % 2];
      });
    });
  }

 private:
  static constexpr int apart = short_loop::threads / sharers;

  /// Divides by a distance times a power of two, by which the slopes must then be multiplied too. That brings any
  /// distance near 1, so the quotient stays in range.
  static __device__ __forceinline__ void divide(T& x, T distance, T& scale) {
    using Bits = typename Format<T>::Bits;
    constexpr Bits unit = Bits{1} << Format<T>::fraction_bits;
    scale = bit_cast<T>((~bit_cast<Bits>(distance) & (bit_cast<Bits>(T{Format<T>::infinity}) - 3 * unit)) | unit);
    x = rough_quotient(x, distance == 0 ? T(1) : distance * scale);
  }

  template <class Entry, int Width>
  static __device__ __forceinline__ void prefetch_factor(const Job& job, Strip strip) {
    constexpr int height = sharers * lanes;
    const Index next = (strip.row & -height) + height;
    if constexpr (Shape::expands) {  // Measuring the next strip awaits it.
      if (next < job.rows)
        prefetch<height * Width * sizeof(Entry), short_loop::threads, Shape>(static_cast<const Entry*>(job.factor) +
                                                                             next * Width);
    }
  }

  /// Rows and columns past the job's end repeat the last.
  static __device__ __forceinline__ void evaluate(const Job& job, Strip strip, const Distances& distances, Values& x) {
#pragma unroll(Shape::rolled ? 1 : lanes* results)
    for (int k = 0; k < lanes * results; ++k) {
      const int r = k / results;
      const int i = k % results;
      typename Shape::Distance own[sets];
      repeat<sets>([&](int s) { own[s] = distances[s][i][r]; });
      x[i][r] = Program::at(
          {job.operands, strip.row + smaller(r, strip.count - 1), smaller<Index>(strip.col + i * apart, job.cols - 1)},
          own);
    }
  }

  static __device__ __forceinline__ void blank_out(Strip strip, T blank, Values& x) {
    if (strip.count == lanes) return;
    asm volatile("");  // Keeps this a branch, which only the last strip takes.
    repeat<lanes * results>([&](int k) {
      if (k / results >= strip.count) x[k % results][k / results] = blank;
    });
  }
};

}  // namespace eigenlift::detail::gpu
