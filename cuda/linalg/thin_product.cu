// Products with a result of a few rows and columns, such as Xᵀ X of points in space. cuBLAS would pad each to a tile of
// its own, and take ten times as long as reading the factors.
#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/launcher.cuh"
#include "cuda/runtime/unrolled.cuh"

namespace eigenlift::detail::gpu {
namespace {

constexpr int thin_side = 4;  // Of the sums that a thread keeps.
constexpr int thin_size = 2 * thin_side;

/// Each warp leaves the sums of its share of the terms in a member of `sums`. The rows of a block share their loads.
template <class T>
__global__ void thin_product_kernel(Strided<const T> a, Strided<const T> b, int rows, int cols, Index terms,
                                    Strided<double> sums) {
  const int row = threadIdx.y * thin_side;
  const int col = threadIdx.z * thin_side;
  const Index thread = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  T own[thin_side][thin_side] = {};
#pragma unroll 4
  for (Index k = thread; k < terms; k += Index{gridDim.x} * blockDim.x) {
    T x[thin_side];
    T y[thin_side];
    repeat<thin_side>([&](int e) {
      x[e] = __ldg(&a(smaller(row + e, rows - 1), k));
      y[e] = __ldg(&b(k, smaller(col + e, cols - 1)));
    });
    repeat<thin_side>([&](int i) { repeat<thin_side>([&](int j) { own[i][j] += x[i] * y[j]; }); });
  }
  repeat<thin_side * thin_side>([&](int e) {
    const double sum = warp_sum(double{own[e / thin_side][e % thin_side]});
    if (lane_index() == 0) sums(row + e / thin_side, col + e % thin_side, thread / warp_size) = sum;
  });
}

template <class T>
void multiply_thin_in(Stream& stream, Device& device, T alpha, const View& a, const View& b, T beta, const View& c) {
  const dim3 tiles(1, divide_up(c.rows, thin_side), divide_up(c.cols, thin_side));
  const dim3 block(256 / tiles.y / tiles.z, tiles.y, tiles.z);
  const Index blocks = 4 * Index{stream.multiprocessors()};
  const Index warps = blocks * block.x / warp_size;
  const Array memory = allocate(device, ScalarType::float64, thin_size, thin_size, "a product's workspace", warps);
  const Strided<double> sums(memory);
  launch(stream, thin_product_kernel<T>, blocks, block, Strided<const T>(a), Strided<const T>(b),
         static_cast<int>(c.rows), static_cast<int>(c.cols), a.cols, sums);
  const Strided<T> to(c);
  Launcher(stream).for_each({warp_size, c.rows, c.cols}, [=] __device__(Index lane, Index i, Index j) {
    double sum = 0;
#pragma unroll 16
    for (Index warp = lane; warp < warps; warp += warp_size) sum += sums(i, j, warp);
    sum = alpha * warp_sum(sum);
    if (lane == 0) to(i, j) = T(beta == 0 ? sum : sum + double{beta} * to(i, j));
  });
}

/// A thread to each coefficient of each member.
template <class T>
void multiply_members(Stream& stream, T alpha, const View& a, const View& b, T beta, const View& c) {
  const Strided<const T> left(a);
  const Strided<const T> right(b);
  const Strided<T> to(c);
  Launcher(stream).for_each(extent_of(c),
                            [=, terms = static_cast<int>(a.cols)] __device__(Index i, Index j, Index member) {
                              T sum = 0;
#pragma unroll 4
                              for (int k = 0; k < terms; ++k)
                                sum += __ldg(&left(i, k, member)) * __ldg(&right(k, j, member));
                              to(i, j, member) = beta == 0 ? alpha * sum : alpha * sum + beta * to(i, j, member);
                            });
}

}  // namespace

bool multiply_thin(Stream& stream, Device& device, Number alpha, const View& a, const View& b, Number beta,
                   const View& c) {
  constexpr Index least_terms = 1 << 19;  // With fewer, the two launches count.
  constexpr Index most_terms_each = 128;
  const bool suits = c.count == 1 ? a.cols >= least_terms : a.cols <= most_terms_each;
  if (!suits || c.rows > thin_size || c.cols > thin_size || is_complex_type(c.type)) return false;
  with_real(c.type, [&](auto tag) {
    using T = typename decltype(tag)::type;
    c.count == 1 ? multiply_thin_in(stream, device, alpha.as<T>(), a, b, beta.as<T>(), c)
                 : multiply_members(stream, alpha.as<T>(), a, b, beta.as<T>(), c);
  });
  return true;
}

}  // namespace eigenlift::detail::gpu
