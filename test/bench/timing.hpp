// What the benchmark programs share: reading cases from the command line, and timing them.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Eigen::Index;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// One argument, such as "cdist float cityblock 16384 16384 128 1". compare.py writes them.
struct Case {
  std::string operation;
  std::string scalar;
  std::string variant;
  Index n = 0;
  Index m = 0;
  Index d = 0;
  Index count = 0;
};

/// Entries uniform between −1 and 1. A multiple of the identity is added to a square matrix that must be positive
/// definite. Eigen's own Random would take longer than most of the benchmarks.
template <class T>
Matrix<T> random_matrix(Index rows, Index cols, bool definite = false) {
  using Real = typename Matrix<T>::RealScalar;
  static std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> random;
  Matrix<T> a(rows, cols);
  std::generate_n(reinterpret_cast<Real*>(a.data()), a.size() * (Eigen::NumTraits<T>::IsComplex ? 2 : 1),
                  [] { return static_cast<Real>(static_cast<std::int64_t>(random())) * Real(0x1p-63); });
  if (definite) a.diagonal().array() += static_cast<Real>(rows);
  return a;
}

/// The median of 3 to 25 runs that take about half a second in all, after one to warm up. A run of more than five
/// seconds is timed once.
inline double milliseconds(const std::function<void()>& run) {
  const auto once = [&] {
    const auto start = std::chrono::steady_clock::now();
    run();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  if (const double cold = once(); cold > 5000) return cold;
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || (times.size() < 25 && total < 500);) total += times.emplace_back(once());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Prints the milliseconds of each case on a line of its own.
inline int time_cases(int argc, char** argv, double (*time)(const Case&)) {
  try {
    for (int k = 1; k < argc; ++k) {
      Case job;
      std::istringstream words(argv[k]);
      if (!(words >> job.operation >> job.scalar >> job.variant >> job.n >> job.m >> job.d >> job.count))
        throw std::invalid_argument("a case is 'operation scalar variant n m d count', not '" + words.str() + "'");
      std::cout << time(job) << '\n' << std::flush;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}

}  // namespace bench
