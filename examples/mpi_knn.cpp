// Classifies the digits by their nearest neighbors, with each MPI rank searching for its share among all the shares.
#include <array>
#include <cstdio>
#include <eigenlift/mpi.hpp>

#include "support/digits.hpp"
#include "support/plain.hpp"
#include "support/program.hpp"

namespace el = eigenlift;
using Eigen::Index;
using Eigen::MatrixXf;

namespace {

void classify(const Digits& digits, int rank, int ranks) {
  // This file is small, so each rank reads it whole. The search sees only the rank's share.
  const Index n = digits.images.rows();
  const Index first = n * rank / ranks, count = n * (rank + 1) / ranks - first;
  const MatrixXf share = digits.images.middleRows(first, count);

  Eigen::MatrixX<Index> nearest;  // Two for each digit, since one is the digit itself.
  const double lifted_time = seconds([&] { nearest = el::mpi::knn(MPI_COMM_WORLD, share, share, 2).indices; }, 2);

  Eigen::VectorX<Index> plain(count);
  const double plain_time = seconds([&] {
    MatrixXf squares = plain_squared_distances(digits.images, share);
    squares.diagonal(-first).setConstant(HUGE_VALF);
    for (Index i = 0; i < count; ++i) squares.col(i).minCoeff(&plain[i]);
  });

  std::array<int, 2> totals = {};
  auto& [right, differing] = totals;
  for (Index i = 0; i < count; ++i) {
    const Index other = nearest(i, nearest(i, 0) == first + i ? 1 : 0);
    right += digits.labels[other] == digits.labels[first + i] ? 1 : 0;
    differing += other != plain[i] ? 1 : 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, totals.data(), totals.size(), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank != 0) return;
  std::printf("Back end of rank 0: %s\nData: %td digits on %d ranks\n\n", el::describe_backend().c_str(), n, ranks);
  std::printf("Nearest-neighbor accuracy, leaving one out: %.2f%%\nRank 0's share\n", 100.0 * right / n);
  print_times(lifted_time, plain_time);
  check_agreement("number of differing neighbors", differing, 0);
}

}  // namespace

int main(int argc, char** argv) {
  int threads = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    classify(read_digits(Arguments(argc, argv, "DIGITS.csv").text(1)), rank, ranks);
  } catch (const std::exception& error) {
    MPI_Abort(MPI_COMM_WORLD, fail(error));
  }
  MPI_Finalize();
}
