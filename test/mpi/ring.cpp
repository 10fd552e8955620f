// mpi::cdist and mpi::knn, on any number of ranks. Every rank makes all the points, and passes its share of them.
// No check here ends its case, since the other ranks would wait for the calls that follow it.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <eigenlift/mpi.hpp>
#include <new>
#include <numeric>
#include <thread>

#include "src/runtime/context.hpp"
#include "src/runtime/veto.hpp"
#include "test/support/matrices.hpp"

namespace {

/// If positive, the allocation that counts this down to zero fails.
std::atomic<int> allocations_left = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  if (allocations_left > 0 && allocations_left.fetch_sub(1) == 1) throw std::bad_alloc();
  void* const memory = std::malloc(bytes + (bytes == 0));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace test {
namespace {

using el::Metric;
using el::mpi::Options;

const MPI_Comm world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 1;

struct RunningMpi {
  RunningMpi() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &ranks);
  }
  ~RunningMpi() { MPI_Finalize(); }
};
BOOST_TEST_GLOBAL_FIXTURE(RunningMpi);

bool is_last() { return rank == ranks - 1; }

/// Small enough to cut these tests' shares into several blocks, and each block in the middle of a number.
constexpr Options small_pieces{200, 77};

enum class Split { even, growing, all_first, all_last, none_on_second };
constexpr Split splits[] = {Split::even, Split::growing, Split::all_first, Split::all_last, Split::none_on_second};

Index start_of(int owner, Index rows, Split split) {
  if (owner == 0 || owner == ranks) return owner == 0 ? 0 : rows;
  if (split == Split::all_first || split == Split::all_last) return split == Split::all_first ? rows : 0;
  if (split == Split::growing) return rows * owner * owner / (ranks * ranks);
  return rows * (split == Split::none_on_second && owner == 1 ? 2 : owner) / ranks;
}

/// This rank's rows.
template <class T>
Matrix<T> share(const Matrix<T>& all, Split split = Split::growing) {
  const Index first = start_of(rank, all.rows(), split);
  return all.middleRows(first, start_of(rank + 1, all.rows(), split) - first);
}

/// Coordinates from 0 to 3: sums of them are exact, and many distances tie.
template <class T>
Matrix<T> lattice(Index rows, Index cols, unsigned seed) {
  std::mt19937 random(seed);
  Matrix<T> points(rows, cols);
  std::generate_n(points.data(), points.size(), [&] { return T(random() % 4); });
  return points;
}

template <class T, class Distance>
Matrix<T> each_pair(const Matrix<T>& x, const Matrix<T>& y, const Distance& distance) {
  Matrix<T> result(x.rows(), y.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < y.rows(); ++j) result(i, j) = distance([&](Index c) { return x(i, c) - y(j, c); });
  }
  return result;
}

template <class T>
Matrix<T> cityblock(const Matrix<T>& x, const Matrix<T>& y) {
  return each_pair(x, y, [&](const auto& difference) {
    T sum = 0;
    for (Index c = 0; c < x.cols(); ++c) sum += std::abs(difference(c));
    return sum;
  });
}

template <class T>
bool equal(const el::GpuMatrix<T>& found, const Matrix<T>& expected) {
  return same_values<T>(found, expected);
}

template <class T>
bool close(const el::GpuMatrix<T>& on_device, const Matrix<T>& expected) {
  const Matrix<T> found = on_device;
  return found.rows() == expected.rows() &&
         std::equal(found.data(), found.data() + found.size(), expected.data(), expected.data() + expected.size(),
                    [](T a, T b) { return std::abs(a - b) <= 1e-10 * b; });
}

/// Whether these are the first k of each row of distances, after a stable sort.
template <class T>
bool are_nearest(const el::Neighbors<T>& found, const Matrix<T>& all, Index k) {
  Matrix<Index> indices(all.rows(), k);
  Matrix<T> distances(all.rows(), k);
  std::vector<Index> order(static_cast<std::size_t>(all.cols()));
  for (Index i = 0; i < all.rows(); ++i) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return all(i, a) < all(i, b); });
    for (Index j = 0; j < k; ++j) distances(i, j) = all(i, indices(i, j) = order[j]);
  }
  return equal(found.indices, indices) && equal(found.distances, distances);
}

template <class T>
bool as_in_one_process(const el::Neighbors<T>& found, const Matrix<T>& queries, const Matrix<T>& points, Index k,
                       const Metric& metric) {
  const el::Neighbors<T> alone = el::knn(queries, points, k, metric);
  return equal<Index>(found.indices, alone.indices) && equal<T>(found.distances, alone.distances);
}

/// Runs `body` with a memory limit on the last rank only.
void with_limit_on_last(std::size_t bytes, const std::function<void()>& body) {
  el::ContextOptions options;
  options.memory_limit = is_last() ? bytes : 0;
  in_context(options, body);
}

int ranks_where(bool condition) {
  int count = condition ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, world);
  return count;
}

}  // namespace

REAL_TEST_CASE(every_split_gives_the_same_answer) {
  const Matrix<T> all_x = lattice<T>(11, 3, 1);
  const Matrix<T> all_y = lattice<T>(70, 3, 2);
  for (const Split x_split : {Split::even, Split::all_first}) {
    const Matrix<T> x = share(all_x, x_split);
    const Matrix<T> expected = cityblock(x, all_y);
    for (const Split y_split : splits) {
      const Matrix<T> y = share(all_y, y_split);
      for (const Options& options : {Options{}, small_pieces}) {
        BOOST_CHECK(equal(el::mpi::cdist(world, x, y, Metric::cityblock(), options), expected));
        for (const Index k : {1, 20, 70})
          BOOST_CHECK(are_nearest(el::mpi::knn(world, x, y, k, Metric::cityblock(), options), expected, k));
      }
    }
  }
}

TEST_CASE(every_metric_finds_the_neighbors_of_one_process) {
  const Matrix<float> queries = share(lattice<float>(9, 5, 3));
  Matrix<float> points = lattice<float>(60, 5, 4);
  const auto check = [&](const Metric& metric) {
    const auto found = el::mpi::knn(world, queries, share(points), 59, metric, small_pieces);
    BOOST_CHECK_MESSAGE(as_in_one_process(found, queries, points, 59, metric), metric.name());
  };
  for (const char* name : {"euclidean", "sqeuclidean", "chebyshev", "minkowski:3", "cosine", "correlation", "hamming",
                           "canberra", "braycurtis", "jensenshannon", "seuclidean", "mahalanobis", "jaccard", "dice",
                           "rogerstanimoto", "russellrao", "sokalsneath", "yule"})
    check(Metric::parse(name));
  check(Metric::euclidean().weighted({1, 0, 2, 3, 0.5}));
  check(Metric::seuclidean({1, 2, 3, 4, 5}));

  points(2, 1) = points(58, 0) = quiet_nan<float>;
  points(30, 4) = infinity<float>;
  check(Metric::euclidean());
  check(Metric::seuclidean());
}

// Large enough for the tensor cores, and for transfers that last. The first block of rank 0 has fewer than k points.
GPU_TEST_CASE(large_shares_give_the_answers_of_one_process) {
  const Matrix<float> queries = lattice<float>(1024, 64, 5 + rank);
  const Matrix<float> points = lattice<float>(300'000, 64, 4);
  const Index first = rank == 0 ? 0 : std::max<Index>(3, start_of(rank - 1, points.rows(), Split::even));
  const Index end = is_last() ? points.rows() : std::max<Index>(3, start_of(rank, points.rows(), Split::even));
  const Matrix<float> own = points.middleRows(first, end - first);
  const Metric metric = Metric::sqeuclidean();
  const Options options{std::size_t{16} << 20};
  BOOST_CHECK(as_in_one_process(el::mpi::knn(world, queries, own, 10, metric, options), queries, points, 10, metric));

  const Matrix<float> rows = queries.topRows(128);
  const el::GpuMatrix<float> error = el::mpi::cdist(world, rows, el::GpuMatrix<float>(own), metric, options) -
                                     el::cdist(rows, points, metric.direct());
  BOOST_CHECK_LE(error.cwiseAbs().maxCoeff(), 1e-5 * 9 * 64);
}

TEST_CASE(bytes_and_bits_travel_in_their_own_size) {
  const Matrix<std::uint8_t> x = lattice<std::uint8_t>(20, 7, 1);
  const Matrix<std::uint8_t> y = lattice<std::uint8_t>(90, 7, 2);
  const Matrix<float> own = share(x).cast<float>();
  const Matrix<float> all = cityblock<float>(own, y.cast<float>());
  el::reset_stats();
  BOOST_CHECK(equal(el::mpi::cdist(world, share(x), share(y), Metric::cityblock(), small_pieces), all));
  BOOST_CHECK_LE(el::stats().bytes_uploaded, static_cast<std::size_t>(8 * (own.rows() + y.rows())));
  BOOST_CHECK(are_nearest(el::mpi::knn(world, own, RowMatrix<std::uint8_t>(share(y)), 5, Metric::cityblock()), all, 5));

  const Matrix<float> own_bits = el::bits(share(x)).cast<float>();
  const Matrix<float> all_bits = el::bits(y).cast<float>();
  for (const Metric& metric : {Metric::hamming(), Metric::cityblock()}) {
    const auto found = el::mpi::knn(world, el::bits(share(x)), el::bits(share(y)), 5, metric, small_pieces);
    BOOST_CHECK(as_in_one_process(found, own_bits, all_bits, 5, metric));
  }
  if (ranks == 1) return;
  CHECK_ERROR(is_last() ? el::mpi::cdist(world, own, y) : el::mpi::cdist(world, own, own), ArgumentError, "uint8_t");
}

TEST_CASE(V_and_VI_come_from_all_ranks) {
  const Matrix<double> all_x = gaussian<double>(7, 2, 5);
  Matrix<double> all_y = gaussian<double>(40, 2, 6);
  for (Index i = 0; i < all_y.rows(); ++i) all_y(i, 1) += all_y(i, 0) + static_cast<double>(i);  // Shares differ.

  const auto expected = [&](const Matrix<double>& x, bool with_x, bool diagonal) {
    const Index n = all_y.rows() + (with_x ? all_x.rows() : 0);
    const auto at = [&](Index i, Index c) { return i < all_y.rows() ? all_y(i, c) : all_x(i - all_y.rows(), c); };
    const auto covariance = [&](Index a, Index b) {
      double sum = 0;
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < i; ++j) sum += (at(i, a) - at(j, a)) * (at(i, b) - at(j, b));
      }
      return sum / static_cast<double>(n * (n - 1));
    };
    const double a = covariance(0, 0);
    const double b = diagonal ? 0 : covariance(0, 1);
    const double c = covariance(1, 1);
    return each_pair(x, all_y, [&](const auto& u) {
      return std::sqrt((c * u(0) * u(0) - 2 * b * u(0) * u(1) + a * u(1) * u(1)) / (a * c - b * b));
    });
  };
  for (const Split split : splits) {
    const Matrix<double> x = share(all_x, split);
    const Matrix<double> y = share(all_y, split);
    for (const bool diagonal : {true, false}) {
      const Metric metric = diagonal ? Metric::seuclidean() : Metric::mahalanobis();
      BOOST_CHECK(close(el::mpi::cdist(world, x, y, metric, small_pieces), expected(x, true, diagonal)));
      Matrix<double> nearest(x.rows(), 1);
      const Matrix<double> all = expected(x, false, diagonal);
      for (Index i = 0; i < x.rows(); ++i) nearest(i) = all.row(i).minCoeff();
      BOOST_CHECK(close(el::mpi::knn(world, x, y, 1, metric, small_pieces).distances, nearest));
    }
  }
  all_y.col(1).fill(4);
  CHECK_ERROR(el::mpi::knn(world, all_x, share(all_y), 1, Metric::seuclidean()), NumericalError, "40 points",
              "coordinate 1 has zero variance");
}

TEST_CASE(ranks_may_hold_their_points_in_any_way) {
  const Matrix<float> x = lattice<float>(4, 3, 20 + rank);
  const Matrix<float> all_y = lattice<float>(90, 3, 8);
  const Matrix<float> y = share(all_y);
  const Matrix<float> expected = cityblock(x, all_y);
  const el::GpuMatrix<float> device_x = x;
  const el::GpuMatrix<float> device_y = y;
  const el::GpuMatrix<float> columns = y.transpose();
  const auto distances = [](const auto& from, const auto& to) {
    return el::mpi::cdist(world, from, to, Metric::cityblock(), small_pieces);
  };
  const std::function<el::GpuMatrix<float>()> ways[] = {
      [&] { return distances(x, RowMatrix<float>(y)); }, [&] { return distances(device_x, device_y); },
      [&] { return distances(x.cwiseAbs(), y.cwiseAbs()); }, [&] { return distances(x, columns.transpose()); },
      [&] { return distances(device_x.cwiseAbs(), device_y.cwiseAbs()); }};
  for (std::size_t way = 0; way < std::size(ways); ++way)
    BOOST_CHECK(equal(ways[(way + rank) % std::size(ways)](), expected));

  // The other ranks' points come up as one matrix, and ours go down as one.
  el::reset_stats();
  distances(device_x, device_y);
  BOOST_CHECK_EQUAL(el::stats().bytes_uploaded, sizeof(float) * (all_y.size() - y.size()));
  BOOST_CHECK(moved(ranks > 1, ranks > 1));
}

TEST_CASE(shapes_may_be_empty_on_all_ranks) {
  const Matrix<float> none(0, 3);
  const Matrix<float> some = lattice<float>(2, 3, 9);
  const Matrix<float> flat(2, 0);
  BOOST_CHECK(equal(el::mpi::cdist(world, none, some, Metric::mahalanobis()), Matrix<float>(0, 2 * ranks)));
  BOOST_CHECK(equal(el::mpi::cdist(world, some, none), Matrix<float>(2, 0)));
  BOOST_CHECK(are_nearest(el::mpi::knn(world, none, some, 2), Matrix<float>(0, 2 * ranks), 2));
  const Matrix<float> zeros = cityblock(flat, Matrix<float>(2 * ranks, 0));
  BOOST_CHECK(equal(el::mpi::cdist(world, flat, flat), zeros));
  BOOST_CHECK(are_nearest(el::mpi::knn(world, flat, flat, 2), zeros, 2));
}

TEST_CASE(a_bad_argument_on_one_rank_throws_on_all) {
  const Matrix<float> x = lattice<float>(4, 3, 10);
  const Matrix<float> odd = is_last() ? lattice<float>(4, 2, 10) : x;
  const std::string culprit = "rank " + std::to_string(ranks - 1);
  const auto with = [&](const Metric& usual, const Metric& last) {
    return el::mpi::cdist(world, x, x, is_last() ? last : usual);
  };
  const Metric plain = Metric::cosine();
  CHECK_ERROR(el::mpi::cdist(world, x, odd), ShapeError, "mpi::cdist: X has 3 columns but Y has 2", culprit.c_str());
  CHECK_ERROR(with(plain, plain.weighted({1, 2})), ArgumentError, "2 weights", culprit.c_str());
  CHECK_ERROR(el::mpi::knn(world, x, x, 4 * ranks + 1), ArgumentError, "from 1 to the number of points");
  CHECK_ERROR(el::mpi::knn(world, x, x, 0), ArgumentError, "k is 0");
  CHECK_ERROR(el::mpi::cdist(world, x, x, plain, {is_last() ? 0U : 1U}), ArgumentError, "block_bytes is 0");
  CHECK_ERROR(el::mpi::cdist(MPI_COMM_NULL, x, x), ArgumentError, "MPI_COMM_NULL");
  if (ranks > 1) {
    const Matrix<double> wide = lattice<double>(4, 3, 10);
    const auto diagonal = [](float last) { return Matrix<float>{{1, 0, 0}, {0, 1, 0}, {0, 0, last}}; };
    CHECK_ERROR(el::mpi::knn(world, odd, odd, 1), ShapeError, "columns is 2 on", culprit.c_str(), "3 on rank 0");
    CHECK_ERROR(el::mpi::knn(world, x, x, is_last() ? 2 : 1), ArgumentError, "k is 2 on", "1 on rank 0");
    CHECK_ERROR(is_last() ? el::mpi::cdist(world, wide, wide).rows() : with(plain, plain).rows(), ArgumentError,
                "double", "float");
    CHECK_ERROR(is_last() ? el::mpi::knn(world, x, x, 1).distances : with(plain, plain), ArgumentError, "function");
    CHECK_ERROR(with(plain, Metric::yule()), ArgumentError, "yule", "cosine");
    CHECK_ERROR(with(Metric::minkowski(3), Metric::minkowski(3.5)), ArgumentError, "minkowski:3.5");
    CHECK_ERROR(with(plain.weighted({1, 2, 3}), plain.weighted({1, 3, 2})), ArgumentError, "weights");
    const auto shifted = [](int by) { return Metric::custom([=](auto a, auto b) { return a * (b + by); }); };
    CHECK_ERROR(with(Metric::cityblock().periodic({1, 2, 3}), Metric::cityblock()), ArgumentError, "boxes");
    CHECK_ERROR(with(shifted(1), shifted(2)), ArgumentError, "custom formulas");
    CHECK_ERROR(with(Metric::seuclidean(), Metric::seuclidean({1, 1, 1})), ArgumentError, "differ in V ");
    CHECK_ERROR(with(Metric::mahalanobis(diagonal(1)), Metric::mahalanobis(diagonal(2))), ArgumentError, "in VI");
    CHECK_ERROR(with(plain, plain.undefined_as(1)), ArgumentError, "undefined_as");
    CHECK_ERROR(with(plain, plain.direct()), ArgumentError, "direct");
  }
  BOOST_CHECK_EQUAL(with(plain, plain).cols(), 4 * ranks);
}

TEST_CASE(points_stream_within_the_smallest_limit) {
  constexpr std::size_t limit = 32 << 10;
  const Matrix<float> queries = lattice<float>(150, 64, 11 + rank);  // More than the limit, as is each share.
  const Matrix<float> points = lattice<float>(400, 64, 10);
  const Matrix<float> own = share(points, Split::even);
  for (const Metric& metric : {Metric::cityblock(), Metric::cosine(), Metric::seuclidean()}) {
    el::Neighbors<float> found;
    with_limit_on_last(limit, [&] {
      found = el::mpi::knn(world, queries, own, 3, metric);
      if (is_last()) BOOST_CHECK_LE(el::stats().peak_bytes, limit);
    });
    BOOST_CHECK(as_in_one_process(found, queries, points, 3, metric));
  }
  const Matrix<float> few = queries.topRows(4);
  with_limit_on_last(limit, [&] {
    BOOST_CHECK(equal(el::mpi::cdist(world, few, own, Metric::cityblock()), cityblock(few, points)));
    CHECK_ERROR(el::mpi::cdist(world, queries, own), OutOfMemory, "mpi::cdist: the result", "32768");
  });
  with_limit_on_last(6000, [&] { CHECK_ERROR(el::mpi::knn(world, queries, own, 3), OutOfMemory, "one tile"); });
}

// Each of the last rank's allocations fails in turn: before, between and during the estimate and the ring.
TEST_CASE(exhausted_memory_at_any_moment_is_retried_or_throws_on_all) {
  const Matrix<float> queries = lattice<float>(3, 2, 12);
  const Matrix<float> points = lattice<float>(12, 2, 13);
  const el::GpuMatrix<float> own = share(points, Split::even);
  const Metric metric = Metric::mahalanobis();
  const auto search = [&] { return el::mpi::knn(world, queries, own, 2, metric, {24}); };
  search();  // A GPU's driver loads the kernels now, and may not survive a failed allocation of its own.
  int failures = 0;
  int recoveries = 0;
  for (int doomed = 1, reached = 1; reached > 0; ++doomed) {
    std::optional<el::Neighbors<float>> found;
    allocations_left = is_last() ? doomed : 0;
    try {
      found.emplace(search());
    } catch (const el::OutOfMemory&) {
      ++failures;
    }
    reached = ranks_where(allocations_left.exchange(0) == 0 && is_last());
    BOOST_CHECK_EQUAL(ranks_where(found.has_value()), found ? ranks : 0);
    if (found) BOOST_CHECK(as_in_one_process(*found, queries, points, 2, metric));
    if (found) recoveries += reached;
  }
  BOOST_CHECK_GT(failures, 5);
  BOOST_CHECK_GT(recoveries, 20);
}

// A rank with a small limit runs out of budgets to try before the others do.
TEST_CASE(a_lasting_shortage_on_one_rank_throws_on_all) {
  const Matrix<float> points = lattice<float>(12, 2, 13);
  const Matrix<float> own = share(points, Split::even);
  static std::atomic<int> granted;
  for (const std::size_t limit : {0, 100'000, 5'000'000}) {
    in_context({0, nullptr, rank == 0 ? limit : 0}, [&] {
      granted = 2;  // For the result.
      if (is_last()) el::detail::allocation_veto = [] { return granted-- <= 0; };
      CHECK_ERROR(el::mpi::knn(world, points, own, 2), OutOfMemory, "mpi::knn", "reported by rank");
      el::detail::allocation_veto = nullptr;
      BOOST_CHECK(as_in_one_process(el::mpi::knn(world, points, own, 2), points, points, 2, Metric::euclidean()));
    });
  }
}

TEST_CASE(the_users_messages_pass_by) {
  const Matrix<float> points = lattice<float>(30, 3, 14);
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &request);
  BOOST_CHECK(equal(el::mpi::cdist(world, points, share(points), Metric::cityblock()), cityblock(points, points)));
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  BOOST_CHECK_EQUAL(received, (rank + ranks - 1) % ranks);
}

TEST_CASE(shares_follow_the_order_of_the_communicator) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(world, 0, -rank, &reversed);
  const Matrix<float> own{{static_cast<float>(rank)}};
  const Matrix<Index> found = el::mpi::knn(reversed, own, own, 1).indices;
  BOOST_CHECK_EQUAL(found(0), ranks - 1 - rank);
  MPI_Comm_free(&reversed);
}

TEST_CASE(gpus_are_dealt_out_in_turn) {
  const auto dealt = [](int turn, int count) {
    return el::detail::gpu_for_turn(turn, [&](int gpu) { return gpu < count; });
  };
  const int among_four[] = {0, 1, 2, 3, 0, 1, 2, 3, 0};
  for (int turn = 0; turn < 9; ++turn) {
    BOOST_CHECK_EQUAL(dealt(turn, 4), among_four[turn]);
    BOOST_CHECK_EQUAL(dealt(turn, 1), 0);
    BOOST_CHECK_EQUAL(dealt(turn, 0), 0);
  }

  // A new thread has the default context, and ours sees nothing of its call.
  const Matrix<float> points = lattice<float>(30, 3, 15);
  Matrix<float> found;
  std::thread([&] { found = el::mpi::cdist(world, points, share(points), Metric::cityblock()); }).join();
  BOOST_CHECK(same_values(found, cityblock(points, points)));
  BOOST_CHECK(moved(0, 0));
}

}  // namespace test
