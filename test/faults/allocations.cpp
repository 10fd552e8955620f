// Fails the n-th allocation of a call, for every n.
#include <algorithm>

#include "test/faults/calls.hpp"
#include "test/support/failing.hpp"
#include "test/support/suite.hpp"

using namespace test;

namespace {

std::size_t bytes_in_use() {
  el::reset_stats();
  return el::stats().peak_bytes;
}

/// Returns how many of the failures reached the caller.
int fail_each_allocation(const Call& call, bool lasting) {
  BOOST_CHECK_MESSAGE(call.make() == Outcome::right, call.name);
  const std::size_t in_use = bytes_in_use();
  for (int n = 0, refusals = 0;; ++n) {
    const Outcome outcome = call.make_with([&](const auto& part) {
      const FailingAllocation failure(n, lasting);
      part();
    });
    BOOST_TEST_CONTEXT(call.name << ", allocation " << n << (lasting ? " and all after it" : "")) {
      BOOST_CHECK(outcome != Outcome::wrong);
      BOOST_CHECK(outcome != Outcome::spoiled || call.family == Family::streaming);
      BOOST_CHECK(outcome == Outcome::right || FailingAllocation::struck());
      BOOST_TEST(bytes_in_use() == in_use);
      BOOST_CHECK(call.make() == Outcome::right);
    }
    if (!FailingAllocation::struck()) return refusals;
    refusals += outcome == Outcome::right ? 0 : 1;
  }
}

void check(std::initializer_list<Family> families) {
  int refusals = 0;
  for (const Call& call : calls_of_every_family()) {
    if (std::find(families.begin(), families.end(), call.family) == families.end()) continue;
    for (const bool lasting : {false, true}) refusals += fail_each_allocation(call, lasting);
  }
  BOOST_TEST(refusals > 0);
  BOOST_TEST(bytes_in_use() == 0U);
}

}  // namespace

TEST_CASE(distances_and_neighbors) { check({Family::distances, Family::neighbors, Family::streaming}); }

TEST_CASE(lazy_distances) { check({Family::lazy}); }

TEST_CASE(expressions_and_products) { check({Family::expressions, Family::products}); }

TEST_CASE(solvers_and_spectra) { check({Family::solvers, Family::spectra}); }

TEST_CASE(tiles_under_a_limit) {
  in_context({0, nullptr, 400'000}, [] { check({Family::neighbors, Family::streaming, Family::lazy}); });
}

GPU_TEST_CASE(the_matrix_product_path) {
  with_paths({true}, [] { check({Family::distances, Family::neighbors}); });
}
