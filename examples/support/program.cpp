#include "program.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <limits>
#include <sstream>
#include <stdexcept>

Arguments::Arguments(int argc, char** argv, const std::string& usage) : values_{argv[0]}, names_(1) {
  std::size_t required = 1;
  std::istringstream words(usage);
  for (std::string word; words >> word;) {
    if (word.rfind("[--", 0) == 0) {
      options_[word.substr(1)] = std::nullopt;
      words >> word;
      continue;
    }
    const bool optional = word.front() == '[';
    required += optional ? 0 : 1;
    names_.push_back(optional ? word.substr(1, word.find(']') - 1) : word);
  }
  const auto misuse = [&] { return std::runtime_error("usage: " + values_[0] + " " + usage); };
  for (int k = 1; k < argc; ++k) {
    const std::string word = argv[k];
    if (word.rfind("--", 0) != 0) {
      values_.push_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    const auto known = options_.find(word.substr(0, equals));
    if (known == options_.end() || known->second || (equals == std::string::npos && k + 1 == argc)) throw misuse();
    known->second = equals == std::string::npos ? argv[++k] : word.substr(equals + 1);
  }
  if (values_.size() < required || values_.size() > names_.size()) throw misuse();
}

const char* Arguments::text(std::size_t position, const char* otherwise) const {
  return position < values_.size() ? values_[position].c_str() : otherwise;
}

std::ptrdiff_t Arguments::count(std::size_t position, std::ptrdiff_t otherwise, std::ptrdiff_t least,
                                std::ptrdiff_t most) const {
  if (position >= values_.size()) return std::min(otherwise, most);
  const std::string& word = values_[position];
  std::ptrdiff_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || *end != '\0' || value < least || value > most)
    throw std::runtime_error(names_[position] + " is '" + word + "', but must be a whole number from " +
                             std::to_string(least) + " to " + std::to_string(most));
  return value;
}

double seconds(const std::function<void()>& work, int runs) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void print_times(double lifted_seconds, double plain_seconds) {
  std::printf("  eigenlift   %10.2f ms\n  plain Eigen %10.2f ms (%.1f times as long)\n", 1e3 * lifted_seconds,
              1e3 * plain_seconds, plain_seconds / lifted_seconds);
}

void check_agreement(const char* what, double difference, double tolerance) {
  std::printf("  %s %.2g\n", what, difference);
  if (!(difference <= tolerance))
    throw std::runtime_error(std::string("eigenlift and plain Eigen disagree: the ") + what + " is too large");
}

void show_progress(const char* label, double fraction) {
  constexpr int width = 40;
  if (isatty(STDERR_FILENO) == 0) return;
  const std::string bar(static_cast<std::size_t>(fraction * width), '#');
  std::fputs("\r\033[K", stderr);
  if (fraction < 1) std::fprintf(stderr, "%s [%-*s] %3.0f%%", label, width, bar.c_str(), 100 * fraction);
}

int fail(const std::exception& error) {
  std::fflush(stdout);
  show_progress("", 1);
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
