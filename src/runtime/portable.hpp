// What code needs in order to be compiled for both back ends.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "eigenlift/core/view.hpp"

// Inlining is forced so that a function takes on its caller's instruction set, and loops over it vectorize.
#ifdef __CUDACC__
#define EIGENLIFT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define EIGENLIFT_HOST_DEVICE inline __attribute__((always_inline))
#endif

// An invariant, checked in a build with EIGENLIFT_OPTIMIZE off. A broken one stops the kernel or the process.
#if !defined(EIGENLIFT_CHECKED)
#define EIGENLIFT_ASSERT(condition) static_cast<void>(sizeof(condition))
#elif defined(__CUDA_ARCH__)
#define EIGENLIFT_ASSERT(condition) ((condition) ? static_cast<void>(0) : __trap())
#else
#define EIGENLIFT_ASSERT(condition) ((condition) ? static_cast<void>(0) : __builtin_trap())
#endif

// Unrolls a loop of known length whole, so that the arrays that it indexes can live in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define EIGENLIFT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define EIGENLIFT_UNROLL
#else
#define EIGENLIFT_UNROLL _Pragma("GCC unroll 16")
#endif

// Keeps a GPU's compiler from unrolling a loop that seldom runs, which would take much of its time.
#ifdef __CUDA_ARCH__
#define EIGENLIFT_ROLLED _Pragma("unroll 1")
#else
#define EIGENLIFT_ROLLED
#endif

namespace eigenlift::detail {

template <class T>
struct Tag {
  using type = T;
};

/// Calls `f(Tag<T>)` with the C++ type of a scalar, which must be real or be admitted by the flags. Device code has its
/// own complex template.
template <bool Complexes, bool Others, template <class> class Complex, class F>
auto with_type(ScalarType type, F& f) -> decltype(f(Tag<float>{})) {
  // clang-format off
  switch (type) {
    case ScalarType::float32:    return f(Tag<float>{});
    case ScalarType::float64:    return f(Tag<double>{});
    case ScalarType::complex64:  if constexpr (Complexes) return f(Tag<Complex<float>>{});  else break;
    case ScalarType::complex128: if constexpr (Complexes) return f(Tag<Complex<double>>{}); else break;
    case ScalarType::index:      if constexpr (Others) return f(Tag<Index>{}); else break;
    case ScalarType::int32:      if constexpr (Others) return f(Tag<int>{});   else break;
    case ScalarType::boolean:    if constexpr (Others) return f(Tag<bool>{});  else break;
  }
  // clang-format on
  __builtin_trap();
}

template <class F>
decltype(auto) with_real(ScalarType type, F&& f) {
  return with_type<false, false, std::complex>(type, f);
}
template <template <class> class Complex = std::complex, class F>
decltype(auto) with_field(ScalarType type, F&& f) {
  return with_type<true, false, Complex>(type, f);
}
template <template <class> class Complex = std::complex, class F>
decltype(auto) with_scalar(ScalarType type, F&& f) {
  return with_type<true, true, Complex>(type, f);
}

template <class T>
EIGENLIFT_HOST_DEVICE T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
EIGENLIFT_HOST_DEVICE T larger(T a, T b) {
  return a < b ? b : a;
}

EIGENLIFT_HOST_DEVICE Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
EIGENLIFT_HOST_DEVICE Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

template <class T>
EIGENLIFT_HOST_DEVICE T conjugate_if(bool condition, const T& x) {
  if constexpr (!std::is_arithmetic_v<T>) {
    if (condition) return T(x.real(), -x.imag());
  }
  return x;
}

template <class To, class From>
EIGENLIFT_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// A View whose type is known, for kernels.
template <class T>
struct Strided {
  T* data;
  Index row_stride;
  Index col_stride;
  Index batch_stride;

  EIGENLIFT_HOST_DEVICE explicit Strided(const View& view)
      : data(static_cast<T*>(view.data)),
        row_stride(view.row_stride),
        col_stride(view.col_stride),
        batch_stride(view.batch_stride) {}

  EIGENLIFT_HOST_DEVICE T& operator()(Index row, Index col, Index member = 0) const {
    return data[row * row_stride + col * col_stride + member * batch_stride];
  }
};

/// Whether neighbors in a row lie closer together than neighbors in a column.
inline bool runs_along_rows(const View& view) {
  const auto magnitude = [](Index stride) { return stride < 0 ? -stride : stride; };
  return view.cols > 1 && (view.rows == 1 || magnitude(view.col_stride) < magnitude(view.row_stride));
}

/// The range of a simple kernel, which is called once for each (row, col, member).
struct Extent {
  Index rows;
  Index cols;
  Index count = 1;
  double nanoseconds = 1;  ///< Roughly what a call takes on a CPU, which chooses its threads by that.
};

inline Extent extent_of(const View& view) { return {view.rows, view.cols, view.count}; }

}  // namespace eigenlift::detail
