// Sharing memory, streams and errors with the user's own CUDA code.
#include <cuda.h>
#include <dlfcn.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <eigenlift/thrust.hpp>
#include <thread>

#include "test/support/matrices.hpp"

using namespace test;
using Eigen::MatrixXf;

GPU_TEST_CASE(views_wrap_a_vector_with_no_copy) {
  thrust::device_vector<float> memory(7);
  thrust::sequence(memory.begin(), memory.end());
  BOOST_CHECK(same(el::view(memory, 2, 3), MatrixXf{{0, 2, 4}, {1, 3, 5}}));
  BOOST_CHECK(same(el::view(std::as_const(memory), 2, 3, Eigen::RowMajor), MatrixXf{{0, 1, 2}, {3, 4, 5}}));
  const auto reversed = el::view(memory.data() + 6, 4, 1, -2, 0);
  BOOST_CHECK(same(el::pdist(reversed), Eigen::VectorXf{{2, 4, 6, 2, 4, 2}}));
  BOOST_TEST(el::asum(reversed) == 12);
  BOOST_TEST(el::dot(reversed, el::view(memory.data() + 1, 4, 1, 0, 0)) == 12);
  BOOST_CHECK(moved(0, 3));
  CHECK_ERROR(el::view(memory, 2, 4), ShapeError, "8 elements", "has 7");
  CHECK_ERROR(el::view(static_cast<float*>(nullptr), 1, 1, 1, 1), ArgumentError, "null");
}

GPU_TEST_CASE(writes_reach_the_vector_and_copies_do_not_follow_it) {
  thrust::device_vector<float> memory(4);
  thrust::sequence(memory.begin(), memory.end());
  auto view = el::view(memory, 2, 2);
  const el::GpuMatrix<float> copy = view;
  const auto doubled = 2 * view;
  const auto by_eigen = view.cwiseAbs();
  view += el::view(memory, 2, 2, Eigen::RowMajor);
  BOOST_TEST(float(memory[1]) == 3);
  BOOST_TEST(view(0, 1) == 3);
  thrust::fill(memory.begin(), memory.end(), 9.0F);
  BOOST_TEST(view(0, 1) == 9);
  BOOST_CHECK(same(copy, MatrixXf{{0, 2}, {1, 3}}) && same(doubled, MatrixXf{{0, 4}, {2, 6}}));

  BOOST_CHECK(same(by_eigen, copy));

  el::Context cpu(el::Backend::cpu);
  const el::ScopedContext scope(cpu);
  view.col(0) = Eigen::Vector2f(1, 2);
  BOOST_TEST(el::asum(view) == 21);
  BOOST_TEST(float(memory[1]) == 2);
}

GPU_TEST_CASE(thrust_algorithms_run_on_a_matrix) {
  el::GpuMatrix<float> g = RowMatrix<float>{{1, 2}, {3, 4}};
  const el::GpuMatrix<float> before = g;
  BOOST_TEST(thrust::reduce(el::begin(before), el::end(before)) == 10);
  BOOST_TEST(float(el::begin(before)[1]) == 3);
  const auto first = el::begin(g);
  const el::GpuMatrix<float> between = g;
  thrust::fill(first, first + 4, 5.0F);
  BOOST_TEST(g(0, 0) == 5);
  BOOST_CHECK(same(between, before) && before(0, 0) == 1);

  thrust::fill(el::begin(g), el::end(g), 6.0F);  // Now it has a copy on the host.
  BOOST_TEST(g(0, 0) == 6);
  g(1, 1) = 7;
  BOOST_TEST(thrust::reduce(el::begin(g), el::end(g)) == 25);
}

GPU_TEST_CASE(a_failed_call_of_the_users_is_not_ours) {
  const MatrixXf x = MatrixXf::Identity(2, 2);
  const auto fail = [] {
    void* memory = nullptr;
    BOOST_TEST(cudaMalloc(&memory, std::size_t{1} << 50) != cudaSuccess);
  };
  fail();
  BOOST_CHECK(same(el::pdist(x, el::Metric::cityblock()), MatrixXf{{2}}));
  fail();
  BOOST_CHECK(same(el::solve(x, x), x));
}

GPU_TEST_CASE(memory_that_others_hold_is_out_of_memory) {
  std::size_t available = 0;
  std::size_t total = 0;
  BOOST_REQUIRE(cudaMemGetInfo(&available, &total) == cudaSuccess);
  CHECK_ERROR(el::GpuVector<float>(static_cast<Index>((available + total) / 2 / sizeof(float))), OutOfMemory, "free");
  BOOST_TEST(el::asum(el::GpuVector<float>::Ones(3)) == 3);
}

GPU_TEST_CASE(a_matrix_outlives_a_borrowed_stream) {
  const MatrixXf x = gaussian<float>(900, 800, 1);
  const MatrixXf expected = el::cdist(x, x) * x;
  cudaStream_t stream = nullptr;
  BOOST_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  el::ContextOptions options;
  options.stream = stream;
  el::GpuMatrix<float> result;
  in_context(options, [&] { result = el::cdist(x, x) * x; });
  BOOST_REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  BOOST_CHECK(same(result, expected));
}

/// Fills late enough that work which is not ordered after it would read the old values.
static __global__ void fill_slowly(float* values, int count, float value) {
  constexpr long long delay = 50'000'000;  // Cycles: tens of milliseconds.
  for (const long long start = clock64(); clock64() - start < delay;) {
  }
  for (int k = 0; k < count; ++k) values[k] = value;
}

GPU_TEST_CASE(a_borrowed_stream_is_ordered_with_the_users_work) {
  constexpr int n = 16;
  thrust::device_vector<float> memory(3 * n * n);
  float* const input = memory.data().get();
  float* const output = input + n * n;
  float* const copy = output + n * n;
  cudaStream_t stream = nullptr;
  BOOST_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  in_context({0, stream}, [&] {
    const auto x = el::view(input, n, n, 1, n);
    auto y = el::view(output, n, n, 1, n);
    // The first turn warms the pool and loads the kernels, either of which could wait for the whole device.
    for (const float value : {1.0F, 2.0F, 3.0F}) {
      fill_slowly<<<1, 1, 0, stream>>>(input, n * n, value);
      y = x * x + x;
      BOOST_REQUIRE(cudaMemcpyAsync(copy, output, n * n * sizeof(float), cudaMemcpyDefault, stream) == cudaSuccess);
      BOOST_REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
      BOOST_TEST(float(memory.back()) == n * value * value + value);
    }
  });
  BOOST_REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
}

GPU_TEST_CASE(shared_memory_is_ordered_with_a_threads_default_stream) {
  constexpr int n = 16;
  thrust::device_vector<float> memory(n * n);
  const auto x = el::view(memory, n, n);
  el::GpuMatrix<float> own(n, n);
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    fill_slowly<<<1, 1, 0, cudaStreamPerThread>>>(memory.data().get(), n * n, value);
    BOOST_TEST(x.sum() == n * n * value);
    float* const coefficients = el::begin(own).get();
    fill_slowly<<<1, 1, 0, cudaStreamPerThread>>>(coefficients, n * n, value);
    BOOST_TEST(own.sum() == n * n * value);
  }
}

GPU_TEST_CASE(a_captured_stream_is_refused) {
  const MatrixXf host = gaussian<float>(30, 4, 1);
  const MatrixXf expected = el::cdist(host, host);
  cudaStream_t stream = nullptr;
  BOOST_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  in_context({0, stream}, [&] {
    const el::GpuMatrix<float> x = host;
    el::cdist(x, x);  // Leaves a block in the pool.
    BOOST_REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    CHECK_ERROR(el::cdist(x, x), DeviceError, "captured");
    CHECK_ERROR(el::GpuMatrix<float>(1000, 1000).sum(), DeviceError, "captured");
    CHECK_ERROR(x.to_host(), DeviceError, "captured");
    CHECK_ERROR(el::synchronize(), DeviceError, "captured");

    // The user's capture is unharmed, and holds nothing of ours.
    cudaGraph_t graph = nullptr;
    std::size_t nodes = 1;
    BOOST_REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    BOOST_CHECK(cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess && nodes == 0);
    cudaGraphDestroy(graph);
    BOOST_CHECK(same(el::cdist(x, x), expected));
  });
  BOOST_REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
}

// A call outside a DeviceScope would make GPU 0 current, whichever GPU the context has.
GPU_TEST_CASE(a_thread_with_no_gpu_is_left_with_none) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  BOOST_REQUIRE(driver != nullptr);
  const auto get_current = reinterpret_cast<decltype(&cuCtxGetCurrent)>(dlsym(driver, "cuCtxGetCurrent"));
  const MatrixXf x = MatrixXf::Identity(3, 3);
  bool right = false;
  CUcontext current = nullptr;
  CUresult status = CUDA_ERROR_UNKNOWN;
  std::thread([&] {
    {
      el::Context context(el::Backend::cuda);
      const el::ScopedContext scope(context);
      MatrixXf distances(3, 3);
      el::cdist_into(distances, x, x, el::Metric::chebyshev());
      right = same(distances, 1 - x.array()) && same(el::solve(x, x), x);
    }
    status = get_current(&current);
  }).join();
  BOOST_CHECK(right && status == CUDA_SUCCESS && current == nullptr);
}
