// Reduces patches of dot products to the nearest point of each small group, and bounds what that says.
#pragma once

#include "cuda/pairs/tensor/mainloop/panels.cuh"

namespace eigenlift::detail::gpu {

/// A pair's key is a lower bound on the squared distance of its packed points, as the bits of a float. A group is the
/// points that one lane holds of a patch, and a line the four groups of a patch. A group's record has its least key,
/// with the low bits given to that point's place, and to the logarithm of the gap up to the second least.
struct Record {
  static constexpr int place_bits = 5;
  static constexpr int place_mask = (1 << place_bits) - 1;
  static constexpr int slack = (1 << 2 * place_bits) - 1;

  int bits;

  /// Of keys that carry their places. Those below zero count as zero.
  static __device__ Record of(int least, int second) {
    least = larger(least, least & place_mask);
    const int log_of_gap = 31 - __clz(larger(second, least) - least | 1);
    return {(least & ~(slack - place_mask)) | log_of_gap << place_bits};
  }

  __device__ int place() const { return bits & place_mask; }
  __device__ float upper() const { return __int_as_float(bits | slack); }
  /// Whether the least key, or any other, may be at most `key`.
  __device__ bool least_within(int key) const { return (bits & ~slack) <= key; }
  __device__ bool others_within(int key) const {
    return (bits & ~slack) - slack <= key - (1 << (bits >> place_bits & place_mask));
  }
};

/// (key & ~mask) | place, which the compiler would make two instructions.
__device__ inline int placed(int key, int place) {
  if (place == 0) return key & ~Record::place_mask;
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(key) : "r"(~Record::place_mask), "r"(place));
  return key;
}

/// The two least of some keys.
struct LeastTwo {
  int least;
  int second;

  __device__ LeastTwo(int a, int b) : least(min(a, b)), second(max(a, b)) {}

  __device__ void add(LeastTwo other) {
    second = __vimin3_s32(second, other.second, max(least, other.least));
    least = min(least, other.least);
  }
};

/// Lays the keys out in rows of four. The least is the least of a row and of a column, and the second shares at most
/// one of those with it, so only the rows' and columns' minima need ranking. If a tie mixes up the place, the gap is
/// too small for the place to be used.
template <int Size>
__device__ __forceinline__ Record record_of(const int (&keys)[Size]) {
  const auto least_of = [&](int first, int stride, int count) {
    int least = min(keys[first], keys[first + stride]);
#pragma unroll
    for (int e = 2; e < count; e += 2)
      least = __vimin3_s32(least, keys[first + e * stride], keys[first + (e + 1) * stride]);
    return placed(least, first);
  };
  LeastTwo rows(least_of(0, 1, 4), least_of(4, 1, 4));
#pragma unroll
  for (int first = 8; first < Size; first += 8) rows.add({least_of(first, 1, 4), least_of(first + 4, 1, 4)});
  LeastTwo columns(least_of(0, 4, Size / 4), least_of(1, 4, Size / 4));
  columns.add({least_of(2, 4, Size / 4), least_of(3, 4, Size / 4)});
  return Record::of(rows.least | columns.least, min(rows.second, columns.second));
}

/// The point at a place of a group.
__device__ inline Index point_in(Index line, int line_points, int group, int place) {
  return line * line_points + place / 2 * 8 + group * 2 + place % 2;
}

/// Relates keys to true distances, in the units of the panels. doc/internals/error-bounds.md derives this.
struct Margins {
  /// Points further than this from the center are left out, so queries and radii must stay well within it.
  static constexpr double most_norm = 0x1p15;
  static constexpr double most_radius = most_norm / 4;

  double product;   ///< The error of a key, as a share of the two squared norms.
  double relative;  ///< Packing moves a point by at most this share of its norm,
  double absolute;  ///< and this on top.
  /// Inner products rank as distances do on a sphere, to which one more coordinate lifts each point, and a factor
  /// brings each query. This is its radius for them, and otherwise 0.
  double sphere = 0;

  /// No further than this from a query of this norm is a point with this key.
  __device__ double radius(double key, double norm) const {
    const double packed = sqrt((key + 6 * product * norm * norm) / (1 - 4 * product));
    return packed + relative * (2 * norm + packed) + 2 * absolute;
  }

  /// A point whose key is above this ranks after any within the radius, even with the direct kernel's errors.
  __device__ float reach(double radius, double norm) const {
    if (sphere > 0) radius = sqrt(radius * radius + 5e-5 * sphere * sphere);
    const double packed = (radius * (1 + 3e-5) + 2 * (relative * norm + absolute)) / (1 - relative);
    return __double2float_ru(packed * packed);
  }
};

/// An epilogue (see Patch) with the queries as y.
struct FilterEpilogue {
  const float* point_biases;  ///< Each squared norm less its margin, or infinity for a point that is left out.
  const float* query_biases;
  Record* records;   ///< By line, query and group.
  Record* minima;    ///< The same by stripe, where the lines are dealt into the stripes in turn.
  unsigned stripes;  ///< A power of two.
  unsigned queries;  ///< With their padding.

  using PointData = float;

  static __host__ __device__ constexpr int scratch_bytes(int /*width*/) { return 0; }
  __device__ Start begin() const { return {}; }
  __device__ const PointData* data(Axis axis, Index block) const {
    return (axis == Axis::x ? point_biases : query_biases) + block * block_points;
  }

  template <int Size>
  __device__ __forceinline__ void apply(const float (&dots)[Size], Patch patch, PatchData<PointData> data,
                                        Start /*start*/, std::byte* /*scratch*/) const {
    const float2* biases = reinterpret_cast<const float2*>(data.x) + lane_index() % 4;
    const float2 own{data.y[lane_index() / 4], data.y[lane_index() / 4 + 8]};
    int keys[2][Size / 2];
#pragma unroll
    for (int j = 0; j < Size / 4; ++j) {
      const float2 bias = biases[4 * j];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const float both = (e % 2 == 0 ? bias.x : bias.y) + (e < 2 ? own.x : own.y);
        keys[e / 2][2 * j + e % 2] = __float_as_int(fmaf(dots[4 * j + e], -2, both));
      }
    }
    const auto line = static_cast<unsigned>(patch.x / (2 * Size));
    const unsigned place = 4 * static_cast<unsigned>(patch.y) + lane_index();
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Record record = record_of(keys[i]);
      records[std::size_t{line} * (4 * queries) + place + i * warp_size] = record;
      atomicMin(&minima[std::size_t{line & (stripes - 1)} * (4 * queries) + place + i * warp_size].bits, record.bits);
    }
  }
};

}  // namespace eigenlift::detail::gpu
