#include "src/mpi/team.hpp"

#include <algorithm>
#include <cstdio>
#include <new>
#include <string_view>

#include "src/runtime/budget.hpp"
#include "src/runtime/context.hpp"
#include "src/runtime/float_mode.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// An error as it travels. Making one allocates nothing, since the error may be that nothing can be allocated.
struct Report {
  int kind = -1;  ///< Its place among the `Kinds`, if it is one.
  char text[1020] = {};

  template <class... Kinds>
  struct Among {
    static int place_of(const std::exception& error) {
      int place = 0;
      return ((dynamic_cast<const Kinds*>(&error) != nullptr || ++place == 0) || ...) ? place : -1;
    }
    static void raise(int place, const std::string& what) { ((place-- == 0 ? throw Kinds(what) : void()), ...); }
  };
  using Errors = Among<OutOfMemory, ShapeError, ArgumentError, NumericalError, DeviceError, HostFallback>;

  static Report of(int kind, const char* text) noexcept {
    Report report{kind};
    std::snprintf(report.text, sizeof(report.text), "%s", text);
    return report;
  }

  static Report of(const std::exception_ptr& thrown) noexcept {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      return of(0, "the host's memory is exhausted");
    } catch (const std::exception& error) {
      return of(Errors::place_of(error), error.what());
    } catch (...) {
      return of(-1, "something other than a std::exception was thrown");
    }
  }

  /// Names the function and the rank, unless the text does already.
  std::string describe(const char* function, int rank) const {
    constexpr const char* credit = " (reported by rank ";
    const bool named = std::string_view(text).rfind(function, 0) == 0;
    const bool credited = std::string_view(text).find(credit) != std::string_view::npos;
    return message(named ? "" : message(function, ": "), text, credited ? "" : message(credit, rank, ")"));
  }

  [[noreturn]] void raise(const char* function, int rank) const {
    const std::string what = describe(function, rank);
    Errors::raise(kind, what);
    throw Error(what);
  }
};

void check_communicator(const char* function, MPI_Comm comm) {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (started == 0 || finished != 0)
    throw ArgumentError(message(function, ": MPI is not running; call it between MPI_Init and MPI_Finalize"));
  if (comm == MPI_COMM_NULL) throw ArgumentError(message(function, ": the communicator is MPI_COMM_NULL"));
  int joins_groups = 0;
  MPI_Comm_test_inter(comm, &joins_groups);
  if (joins_groups != 0)
    throw ArgumentError(message(function, ": got an inter-communicator; merge it with MPI_Intercomm_merge"));
}

}  // namespace

Team::Team(const char* function, MPI_Comm comm) : function_(function) {
  check_communicator(function, comm);
  if (const int status = MPI_Comm_dup(comm, &comm_); status != MPI_SUCCESS)
    throw Error(message(function, ": duplicating the communicator failed with MPI's error code ", status));
  // Ranks that cannot talk cannot agree to throw.
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

Team::~Team() { MPI_Comm_free(&comm_); }

void Team::agree(const std::exception_ptr& error) { settle(error, State::disbanded); }

void Team::settle(const std::exception_ptr& error, State consequence) {
  int gravest = !error ? 2 * size_ : consequence == State::disbanded ? rank_ : size_ + rank_;
  MPI_Allreduce(MPI_IN_PLACE, &gravest, 1, MPI_INT, MPI_MIN, comm_);
  if (gravest == 2 * size_) return;
  const int failed = gravest % size_;
  Report report = failed == rank_ ? Report::of(error) : Report();
  MPI_Bcast(&report, sizeof(report), MPI_BYTE, failed, comm_);
  state_ = gravest < size_ ? State::disbanded : State::starting_over;
  if (state_ == State::starting_over) throw Shortage(report.describe(function_, failed));
  report.raise(function_, failed);
}

void Team::attempt(const std::function<void()>& job) {
  // Only a failure to word the error that disbanded the team brings it here.
  if (disbanded()) throw OutOfMemory("the host's memory is exhausted");
  state_ = State::working;
  const auto tell_the_others = [&] {
    if (state_ == State::working) settle(std::current_exception(), State::starting_over);
  };
  try {
    job();
    agree();
  } catch (const Shortage&) {
    tell_the_others();
    throw;
  } catch (const std::bad_alloc&) {
    tell_the_others();
    throw;
  }
}

void Team::within_free_memory(Device& device, Index demand, const std::function<void(const Budget&)>& job) {
  // The ranks of a node each see all of its free memory, and Linux would not refuse them more than there is.
  const Index sharers = device.address_space == Device::host ? size_on_node_ : 1;
  const Index allowed = Budget(device).left();
  const auto share_out = [&](const Budget& budget) {
    const auto own_share = [&] { job(budget.left() < allowed ? Budget(device, budget.left() / sharers) : budget); };
    attempt(std::cref(own_share));
  };
  detail::within_free_memory(device, std::min(demand, allowed) * sharers, std::cref(share_out));
}

int Team::rank_on_node() {
  agree();
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_size(node, &size_on_node_);
  MPI_Comm_free(&node);
  return rank;
}

void run_together(const char* function, MPI_Comm comm, const std::function<void(Team&)>& work) {
  const FloatModeScope standard;
  Team team(function, comm);
  std::exception_ptr error;
  try {
    deal_default_gpu(team.rank_on_node());
    work(team);
  } catch (...) {
    if (team.disbanded()) throw;
    error = std::current_exception();
  }
  team.agree(error);
}

}  // namespace eigenlift::detail

void eigenlift::mpi::select_gpu(MPI_Comm comm) {
  detail::run_together("mpi::select_gpu", comm, [](detail::Team& /*team*/) {});
}
