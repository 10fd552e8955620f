// Runs one text on Eigen's types and on ours, and compares the results.
#pragma once

#include <complex>
#include <vector>

#include "test/support/matrices.hpp"

namespace test {

/// The results of a text, in order, each with the line that gave it.
class Results {
 public:
  template <class X>
  void add(int line, const X& x) {
    if constexpr (std::is_arithmetic_v<X> || el::detail::is_complex<X>) {
      entries_.push_back({line, 1, {static_cast<std::complex<double>>(x)}});
    } else {
      append(line, Matrix<typename X::Scalar>(x));
    }
  }

  /// Checks each result against the expected one, relative to that one's largest finite coefficient.
  void check_against(const Results& expected, double tolerance) const;

 private:
  struct Entry {
    int line;
    Index rows;
    std::vector<std::complex<double>> values;
  };

  template <class T>
  void append(int line, const Matrix<T>& x) {
    entries_.push_back({line, x.rows(), {}});
    for (Index k = 0; k < x.size(); ++k) entries_.back().values.push_back(static_cast<std::complex<double>>(x(k)));
  }

  std::vector<Entry> entries_;
};

/// Records each argument in the `results` that is in scope.
#define SHOW(...) [&](const auto&... shown) { (results.add(__LINE__, shown), ...); }(__VA_ARGS__)

inline void in_strict_context(const std::function<void()>& body) {
  el::ContextOptions options;
  options.strict = true;
  in_context(options, body);
}

template <class T, int Rows, int Cols>
el::GpuMatrix<T, Rows, Cols> on_device(const Eigen::Matrix<T, Rows, Cols>& x) {
  return x;
}

/// Calls `text(results, inputs...)` with copies of the inputs on the host, and on the device in a strict context.
template <class Text, class... Inputs>
void check_both(double tolerance, const Text& text, const Inputs&... inputs) {
  Results expected;
  Results seen;
  text(expected, Inputs(inputs)...);
  in_strict_context([&] { text(seen, on_device(inputs)...); });
  seen.check_against(expected, tolerance);
}

/// The same for a text that may run on the host mirror.
template <class Text, class... Inputs>
void check_both_with_fallbacks(double tolerance, const Text& text, const Inputs&... inputs) {
  Results expected;
  Results seen;
  text(expected, Inputs(inputs)...);
  text(seen, on_device(inputs)...);
  seen.check_against(expected, tolerance);
}

/// Whether `body` needs no more than this many bytes beyond those in use.
boost::test_tools::assertion_result needs_at_most(std::size_t bytes, const std::function<void()>& body);

}  // namespace test
