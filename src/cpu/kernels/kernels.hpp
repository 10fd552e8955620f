// The inner loops of the CPU back end, which are compiled once for each instruction set.
//
// The linker keeps one copy of an inline function, whatever it was compiled for. So these files are always optimized,
// use no standard containers, and have an Eigen namespace for each instruction set. test/package/symbols.cmake checks
// that nothing leaks.
#pragma once

#include <cstddef>

#include "eigenlift/core/window.hpp"
#include "src/points/backend.hpp"

namespace eigenlift::detail {
struct TreeJob;
}

namespace eigenlift::detail::cpu {

/// One thread's piece of a DistanceJob.
struct DistanceBlock {
  /// Bounds on what any kernel needs. Packing a block this size costs a few percent, and it stays in the L2 cache.
  static constexpr Index most_points = 256;
  static constexpr Index widest_panel = 32;
  static constexpr Index deepest_chunk = 128;
  static constexpr Index largest_state = 32;

  Index member;
  Index row;
  Index col;
  Index height;
  Index width;
  std::byte* points;  ///< Scratch for a chunk of both sides, each rounded up to whole panels.
  std::byte* states;  ///< Scratch for two states a pair, if there is more than one chunk.

  /// If not null, no distance is stored, and each row's number of sums up to `ceiling` is added here. That needs a
  /// common metric, at most one chunk, and room for whole panels.
  Index* counts = nullptr;
  double ceiling = 0;
};

struct Piece;

/// Computes one doubtful pair the slow way. It is compiled just once.
void redo_distance(const DistanceJob& job, Index i, Index j, Index member);

struct Kernels {
  const char* name;
  int vector_bytes;
  void (*distances)(const DistanceJob& job, const DistanceBlock& block);
  /// The same for points that are packed into bits.
  void (*bit_distances)(const DistanceJob& job, const DistanceBlock& block);
  /// c += alpha a b on one thread. c is column-major, and a and b have a stride of 1.
  void (*multiply)(Number alpha, const View& a, const View& b, const View& c);
  /// (x, y) = (c x + s y, c y − s x).
  void (*rotate)(double* x, double* y, Index size, double c, double s);
  /// Runs part of a coefficient-wise program that has no complex numbers.
  void (*evaluate)(const Piece& piece);
  /// Searches for the queries at these places of the job's order.
  void (*traverse)(const TreeJob& job, Index begin, Index end);
};

/// The best that this processor runs, or those that EIGENLIFT_CPU_KERNELS names.
const Kernels& kernels();

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EIGENLIFT_DECLARE_KERNELS(isa)                                      \
  namespace isa {                                                           \
  void distances(const DistanceJob& job, const DistanceBlock& block);       \
  void multiply(Number alpha, const View& a, const View& b, const View& c); \
  void rotate(double* x, double* y, Index size, double c, double s);        \
  void evaluate(const Piece& piece);                                        \
  void traverse(const TreeJob& job, Index begin, Index end);                \
  }
// NOLINTEND(bugprone-macro-parentheses)
EIGENLIFT_DECLARE_KERNELS(portable)
EIGENLIFT_DECLARE_KERNELS(avx2)
EIGENLIFT_DECLARE_KERNELS(avx512)
#undef EIGENLIFT_DECLARE_KERNELS

/// For processors that count the bits of a vector's lanes.
namespace avx512_bits {
void distances(const DistanceJob& job, const DistanceBlock& block);
}

}  // namespace eigenlift::detail::cpu
