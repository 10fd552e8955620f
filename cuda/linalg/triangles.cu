// A triangular or self-adjoint matrix times a vector. Each result is summed by one block in a fixed order, so the
// product needs no workspace and repeats its bits, which cuBLAS's fast symv does not.
#include "cuda/linalg/backend.hpp"
#include "cuda/runtime/complex_launcher.cuh"

namespace eigenlift::detail::gpu {
namespace {

/// The terms of row i in one triangle, in the columns that are `share` modulo the warp's size.
template <class T>
__device__ T sum_of_share(const View& part, bool lower, const View& column, Index i, int share) {
  const Strided<const T> a(part);
  const Strided<const T> x(column);
  const auto term = [&](Index j) { return conjugate_if(part.conjugated, a(i, j)) * x(j, 0); };
  const Index corner = i / warp_size * warp_size;
  const Index near = corner + share;  // Within the square on the diagonal.
  T sum = (lower ? near < i : near > i && near < column.rows) ? term(near) : T(0);
  const Index end = lower ? corner : column.rows;
#pragma unroll 8
  for (Index j = lower ? share : near + warp_size; j < end; j += warp_size) sum += term(j);
  return sum;
}

template <class T>
__device__ T sum_in_warp(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return warp_reduce(x, [](T a, T b) { return a + b; });
  } else {
    return T(sum_in_warp(x.real()), sum_in_warp(x.imag()));
  }
}

/// A block has a warp's size of rows. So that a warp reads adjacent memory, its lanes take the rows of a triangle that
/// lies by columns, and the shares of one that lies by rows.
template <class T>
__global__ __launch_bounds__(warp_size* warp_size) void triangles_kernel(EIGENLIFT_IN_PLACE TrianglesJob job) {
  __shared__ alignas(T) char memory[sizeof(T) * warp_size * (warp_size + 1)];
  auto* const turned = reinterpret_cast<T(*)[warp_size + 1]>(memory);
  const int lane = lane_index();
  const int warp = static_cast<int>(threadIdx.x) / warp_size;
  const Index first = Index{blockIdx.x} * warp_size;

  T of_lane = 0;  // Towards row first + lane.
  T of_warp = 0;  // Towards row first + warp.
  for (const bool lower : {true, false}) {
    const View& part = lower ? job.lower : job.upper;
    const bool by_columns = part.row_stride == 1;
    const Index i = first + (by_columns ? lane : warp);
    if (part.data == nullptr || i >= job.y.rows) continue;
    const T sum = sum_of_share<T>(part, lower, job.x, i, by_columns ? warp : lane);
    by_columns ? of_lane += sum : of_warp += sum;
  }
  turned[lane][warp] = of_lane;
  __syncthreads();
  const T sum = sum_in_warp(of_warp + turned[warp][lane]);
  if (const Index i = first + warp; lane == 0 && i < job.y.rows)
    Strided<T>{job.y}(i, 0) = sum + diagonal_term<T>(job, i);
}

}  // namespace

void CudaLinalg::multiply_triangles(const TrianglesJob& job) {
  Call call(handles_);
  with_field<thrust::complex>(job.y.type, [&](auto tag) {
    launch(call.stream(), triangles_kernel<typename decltype(tag)::type>,
           static_cast<unsigned>(divide_up(job.y.rows, warp_size)), warp_size * warp_size, job);
  });
}

}  // namespace eigenlift::detail::gpu
