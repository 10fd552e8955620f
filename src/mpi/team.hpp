// The ranks of one call, and how they fail together.
#pragma once

#include <exception>
#include <type_traits>
#include <vector>

#include "eigenlift/core/mpi.hpp"
#include "src/runtime/budget.hpp"

namespace eigenlift::detail {

/// No rank is left waiting for one that has thrown, by this rule: every exchange starts with `agree`, and from there
/// to its end nothing throws. A rank that throws elsewhere brings its error to one more `agree`, in `run_together`,
/// which meets whichever the others call next.
class Team {
 public:
  /// Collective. Throws ArgumentError unless MPI is running and `comm` is an intra-communicator.
  Team(const char* function, MPI_Comm comm);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  const char* function() const { return function_; }
  /// A duplicate, so that our messages never meet the user's. An MPI call that fails on it ends the job.
  MPI_Comm comm() const { return comm_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// If any rank brings an error, throws that of the lowest such rank on all.
  void agree(const std::exception_ptr& error = nullptr);
  /// Whether `agree` has thrown for good. The other ranks have then left.
  bool disbanded() const { return state_ == State::disbanded; }

  /// The collective form of `detail::within_free_memory`: after a shortage on any rank, all start over.
  void within_free_memory(Device& device, Index demand, const std::function<void(const Budget&)>& job);

  /// Each rank's value, in rank order.
  template <class T>
  std::vector<T> gather(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size_));
    agree();
    MPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, comm_);
    return all;
  }

  /// This rank's number among those of the team that share its node. Collective.
  int rank_on_node();

 private:
  enum class State { working, starting_over, disbanded };

  /// `agree`, for an error that ends the call or for a shortage that only ends an attempt. The former prevails.
  void settle(const std::exception_ptr& error, State consequence);
  void attempt(const std::function<void()>& job);

  const char* function_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int size_on_node_ = 1;
  State state_ = State::working;
};

}  // namespace eigenlift::detail
