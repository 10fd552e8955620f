// One block makes the plan, from the dot products of the sample.
#include "cuda/pairs/tensor/prepare/plan.cuh"

namespace eigenlift::detail::gpu {
namespace {

/// Four threads share a row of the sample's matrix, and take its columns in turn.
constexpr int row_threads = 4;
constexpr int plan_threads = row_threads * sample_size;
constexpr int own_columns = sample_size / row_threads;

/// A point counts in the directions by its squared distance from the center over that from its nearest neighbor,
/// since the guard flags those for which this is large. The cap keeps one near-duplicate from taking a direction.
constexpr float most_weight = 50;

struct Memory {
  double norms[sample_size];
  double remainders[sample_size];
  double floors[sample_size];
  double scales[sample_size];            ///< Each gives its point a squared length equal to its weight.
  float mixes[directions][sample_size];  ///< Each direction as a sum of the scaled points.
  float vectors[2][sample_size];
  double overlaps[directions];
  unsigned pivots[directions];
};

__device__ int own_row() { return threadIdx.x / row_threads; }
__device__ int own_column(int c) { return c * row_threads + threadIdx.x % row_threads; }

__device__ bool has_direction(double norm) { return norm > 1e-300 && norm < 1e300; }

/// The squared distances from a sampled x to each sampled y, or the other way round.
struct Squares {
  double values[own_columns / 2];

  static __device__ int other(int c) { return own_column(c) + (own_row() < sample_size / 2 ? sample_size / 2 : 0); }

  __device__ Squares(const double* gram, const Memory& memory) {
#pragma unroll
    for (int c = 0; c < own_columns / 2; ++c)
      values[c] = memory.norms[own_row()] + memory.norms[other(c)] - 2 * gram[own_row() * sample_size + other(c)];
  }

  /// What it would cost to redo the pairs that fail a guard.
  __device__ float redoing(const Guard& guard, int each, bool split, Memory& memory) const {
    const double whole = memory.norms[own_row()];
    const double floor = guard.floor(split ? memory.remainders[own_row()] : whole, whole, split);
    if (threadIdx.x % row_threads == 0) memory.floors[own_row()] = floor;
    __syncthreads();
    int doubtful = 0;
#pragma unroll
    for (int c = 0; c < own_columns / 2; ++c)
      doubtful += __syncthreads_count(!(values[c] >= floor + memory.floors[other(c)]));
    return smaller(1.0F, each * doubtful / (sample_size * sample_size / 2.0F));
  }
};

/// Finds rough principal directions, each by two power steps from the point of which most is left, and leaves what
/// remains of each sampled point. Any orthonormal directions would be correct.
__device__ void find_directions(const double* gram, const Squares& squares, Memory& memory) {
  const int row = own_row();
  const double norm = memory.norms[row];
  double nearest = Format<double>::infinity;
#pragma unroll
  for (const double square : squares.values) nearest = fmin(nearest, fabs(square));
  nearest = warp_reduce<row_threads>(nearest, [](double a, double b) { return fmin(a, b); });
  const float weight = has_direction(norm) ? fminf(fmaxf(static_cast<float>(norm / nearest), 1), most_weight) : 0;
  const double scale = weight > 0 ? sqrt(weight / norm) : 0;
  if (threadIdx.x % row_threads == 0) memory.scales[row] = scale;
  if (threadIdx.x < directions) memory.pivots[threadIdx.x] = 0;
  __syncthreads();

  float matrix[own_columns];
#pragma unroll
  for (int c = 0; c < own_columns; ++c) {
    const double other = memory.scales[own_column(c)];
    matrix[c] = scale > 0 && other > 0 ? gram[row * sample_size + own_column(c)] * scale * other : 0;
  }
  // The dot product of a row, or of a vector, with a vector.
  const auto dot = [&](auto left, auto right) {
    float sum = 0;
#pragma unroll
    for (int c = 0; c < own_columns; ++c) sum += left(c) * right(c);
    return warp_reduce<row_threads>(sum, [](float a, float b) { return a + b; });
  };
  const auto in_row = [&](int c) { return matrix[c]; };
  const auto in = [](const float* vector) { return [vector](int c) { return vector[own_column(c)]; }; };
  const auto publish = [&](float* vector, float entry) {
    if (threadIdx.x % row_threads == 0) vector[row] = entry;
    __syncthreads();
  };

  float left = weight;
  for (int p = 0; p < directions; ++p) {
    const unsigned key = bit_cast<unsigned>(dot(in_row, in_row)) / sample_size * sample_size + row;
    const unsigned best = warp_reduce(key, [](unsigned a, unsigned b) { return larger(a, b); });
    if (threadIdx.x % warp_size == 0) atomicMax(&memory.pivots[p], best);
    __syncthreads();
    const int pivot = memory.pivots[p] % sample_size;
    publish(memory.vectors[0], dot(in_row, [&](int c) { return own_column(c) == pivot ? 1.0F : 0.0F; }));
    publish(memory.mixes[p], dot(in_row, in(memory.vectors[0])));
    const float image = dot(in_row, in(memory.mixes[p]));
    publish(memory.vectors[1], image);
    const float length = dot(in(memory.mixes[p]), in(memory.vectors[1]));
    const float factor = length > 1e-20F ? image / length : 0;
#pragma unroll
    for (int c = 0; c < own_columns; ++c) matrix[c] -= factor * memory.vectors[1][own_column(c)];
    left -= factor * image;
  }
  if (threadIdx.x % row_threads == 0) memory.remainders[row] = weight > 0 ? norm * fmaxf(left / weight, 0) : norm;
  __syncthreads();
}

/// Turns the mixes into directions.
template <class T>
__device__ void write_basis(const Points<T>& points, Memory& memory, double* basis) {
  __shared__ Sampled<T> sample[sample_size];
  if (threadIdx.x < sample_size) sample[threadIdx.x] = Sampled<T>(points, threadIdx.x);
  __syncthreads();
  for (Index k = threadIdx.x; k < basis_stride(points.d); k += plan_threads) {
    float sums[directions] = {};
#pragma unroll 16
    for (int i = 0; i < sample_size; ++i) {
      const double centered = sample[i][smaller(k, points.d - 1)];
      const float value = memory.scales[i] > 0 ? centered * memory.scales[i] : 0;
#pragma unroll
      for (int p = 0; p < directions; ++p) sums[p] += memory.mixes[p][i] * value;
    }
#pragma unroll
    for (int p = 0; p < directions; ++p)
      basis[p * basis_stride(points.d) + basis_place(k)] = k < points.d ? sums[p] : 0;
  }
  __syncthreads();
}

/// Gram-Schmidt, twice. A direction that the second pass would still shorten was not independent, and becomes zero.
__device__ void orthonormalize(double* basis, Index d, Memory& memory) {
  const int warp = threadIdx.x / warp_size;
  for (int p = 0; p < directions; ++p) {
    double* const direction = basis + p * d;
    for (const bool last : {false, true}) {
      if (warp <= p) {
        double sum = 0;
#pragma unroll 4
        for (Index k = threadIdx.x % warp_size; k < d; k += warp_size) sum += basis[warp * d + k] * direction[k];
        sum = warp_sum(sum);
        if (threadIdx.x % warp_size == 0) memory.overlaps[warp] = sum;
      }
      __syncthreads();
      double norm = memory.overlaps[p];
      for (int q = 0; q < p; ++q) norm -= memory.overlaps[q] * memory.overlaps[q];
      const bool sound = has_direction(norm) && norm > 0.9 * memory.overlaps[p];
      for (Index k = threadIdx.x; k < d; k += plan_threads) {
        double value = direction[k];
        for (int q = 0; q < p; ++q) value -= memory.overlaps[q] * basis[q * d + k];
        direction[k] = !last ? value : sound ? value * rsqrt(norm) : 0;
      }
      __syncthreads();
    }
  }
}

template <class T>
__global__ __launch_bounds__(plan_threads) void plan_kernel(EIGENLIFT_IN_PLACE Points<T> points, const double* gram,
                                                            EIGENLIFT_IN_PLACE TierCosts costs, Plan* plan,
                                                            double* basis) {
  __shared__ Memory memory;
  if (threadIdx.x < sample_size) memory.norms[threadIdx.x] = gram[threadIdx.x * (sample_size + 1)];
  __syncthreads();
  const Squares squares(gram, memory);

  Plan best{Tier::direct, false};
  float least = costs.direct_cost;
  bool has_directions = false;
#pragma unroll 1
  for (int choice = 0; choice < 4; ++choice) {
    const bool split = choice >= 2;
    const TierCost& tier_cost = costs.tiers[choice % 2];
    float cost = split ? tier_cost.split_cost : tier_cost.cost;
    if (!(cost < least)) continue;
    if (split && !has_directions) find_directions(gram, squares, memory);
    has_directions = split;
    cost += squares.redoing(tier_cost.guard, costs.redo_cost, split, memory);
    if (cost < least) best = {static_cast<Tier>(choice % 2), split};
    least = smaller(least, cost);
  }
  if (threadIdx.x == 0) *plan = best;
  if (!best.split) return;
  write_basis(points, memory, basis);
  orthonormalize(basis, basis_stride(points.d), memory);
}

}  // namespace

template <class T>
void make_plan(Stream& stream, const Points<T>& points, const double* gram, const TierCosts& costs, Plan* plan,
               double* basis) {
  launch(stream, plan_kernel<T>, 1, plan_threads, points, gram, costs, plan, basis);
}

template void make_plan(Stream&, const Points<float>&, const double*, const TierCosts&, Plan*, double*);
template void make_plan(Stream&, const Points<double>&, const double*, const TierCosts&, Plan*, double*);

}  // namespace eigenlift::detail::gpu
