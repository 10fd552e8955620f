// What the examples share as command-line programs: arguments, timings, a progress bar and the way to fail.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

/// The command line, numbered from 1.
class Arguments {
 public:
  /// Throws the usage unless there is an argument for each of its words. Those in [brackets] are optional, and
  /// [--name VALUE] is an option, which may stand anywhere and has no number.
  Arguments(int argc, char** argv, const std::string& usage);

  const char* text(std::size_t position, const char* otherwise = "") const;
  /// Throws unless the argument is absent, or a whole number from `least` to `most`.
  std::ptrdiff_t count(std::size_t position, std::ptrdiff_t otherwise, std::ptrdiff_t least, std::ptrdiff_t most) const;
  std::optional<std::string> option(const std::string& name) const { return options_.at(name); }

 private:
  std::vector<std::string> values_, names_;
  std::map<std::string, std::optional<std::string>> options_;
};

/// The least wall time of some runs. Take two of eigenlift, since the first loads the GPU's code.
double seconds(const std::function<void()>& work, int runs = 1);

void print_times(double lifted_seconds, double plain_seconds);

/// Prints how far the two results differ, and throws if that is more than `tolerance`.
void check_agreement(const char* what, double difference, double tolerance);

/// Draws a bar if standard error is a terminal. A fraction of 1 erases it.
void show_progress(const char* label, double fraction);

/// Prints the error, and returns the exit status.
int fail(const std::exception& error);
