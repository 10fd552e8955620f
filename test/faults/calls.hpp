// Calls of every family with their known answers, to be made while something else goes on or goes wrong.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace test {

enum class Family { distances, neighbors, streaming, lazy, expressions, products, solvers, spectra };

enum class Outcome {
  right,
  wrong,
  refused,  ///< OutOfMemory, with the destination as it was.
  spoiled   ///< OutOfMemory, with the destination partly written.
};

/// Runs the library's part of a call, and none of its preparation or checking.
using Runner = std::function<void(const std::function<void()>&)>;

struct Call {
  Family family;
  std::string name;
  std::function<Outcome(const Runner&)> make_with;

  Outcome make() const {
    return make_with([](const auto& part) { part(); });
  }
};

/// They share const inputs, which are made on the current context. Each makes a destination of its own every time.
std::vector<Call> calls_of_every_family();

}  // namespace test
