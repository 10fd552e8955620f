// Declares cases that run once on each back end, each time in a context of their own. Those that are about the two
// sides of a context also run on a simulated device.
#pragma once

#include <boost/test/unit_test.hpp>
#include <complex>
#include <functional>
#include <initializer_list>
#include <string>

#include "eigenlift/core/context.hpp"
#include "eigenlift/core/errors.hpp"
#include "src/runtime/paths.hpp"

namespace el = eigenlift;

namespace test {

enum class Needs { nothing, cpu, gpu, simulated };

/// Adds the case `<back end>/<file's name>/<name>`.
bool add_case(const char* file, int line, const std::string& name, void (*body)(), Needs needs = Needs::nothing);

/// Runs `body` in a further context on the back end under test.
void in_context(el::ContextOptions options, const std::function<void()>& body);

using el::detail::PathOptions;
using el::detail::Tier;

/// Runs `body` with these options in the case's contexts, and returns them with the report of its last calls.
PathOptions with_paths(const PathOptions& forced, const std::function<void()>& body);

/// The options of the case's contexts.
PathOptions& paths();

/// Whether the counters show exactly this since the last look, which resets them.
boost::test_tools::assertion_result moved(std::size_t uploads, std::size_t downloads, std::size_t host_fallbacks = 0);

/// Whether `text` has all the parts.
boost::test_tools::assertion_result mentions(const std::string& text, std::initializer_list<const char*> parts);

template <class Error, class Call>
boost::test_tools::assertion_result throws(const Call& call, std::initializer_list<const char*> parts) {
  try {
    call();
  } catch (const Error& error) {
    return mentions(error.what(), parts);
  }
  boost::test_tools::assertion_result result(false);
  result.message() << "nothing was thrown";
  return result;
}

}  // namespace test

/// Checks that an expression throws this error, with a message that has the remaining arguments in it.
#define CHECK_ERROR(expression, Error, ...) \
  BOOST_CHECK(test::throws<el::Error>([&] { static_cast<void>(expression); }, {__VA_ARGS__}))

#define TEST_CASE_NEEDING(name, needs)                                                     \
  static void name();                                                                      \
  static const bool name##_added = test::add_case(__FILE__, __LINE__, #name, name, needs); \
  static void name()

#define TEST_CASE(name) TEST_CASE_NEEDING(name, test::Needs::nothing)
#define CPU_TEST_CASE(name) TEST_CASE_NEEDING(name, test::Needs::cpu)
#define GPU_TEST_CASE(name) TEST_CASE_NEEDING(name, test::Needs::gpu)

#define SIMULATED_TEST_CASE(name) TEST_CASE_NEEDING(name, test::Needs::simulated)

#define ADD_TYPED_CASE(name, suffix, ...) test::add_case(__FILE__, __LINE__, #name suffix, name<__VA_ARGS__>)

/// A case with T as float and as double.
#define REAL_TEST_CASE(name)                                                                                         \
  template <class T>                                                                                                 \
  static void name();                                                                                                \
  static const bool name##_added = ADD_TYPED_CASE(name, "_float", float) && ADD_TYPED_CASE(name, "_double", double); \
  template <class T>                                                                                                 \
  static void name()

/// A case with T as each of those and their complex forms.
#define FIELD_TEST_CASE(name)                                                                                          \
  template <class T>                                                                                                   \
  static void name();                                                                                                  \
  static const bool name##_added = ADD_TYPED_CASE(name, "_float", float) && ADD_TYPED_CASE(name, "_double", double) && \
                                   ADD_TYPED_CASE(name, "_complex_float", std::complex<float>) &&                      \
                                   ADD_TYPED_CASE(name, "_complex_double", std::complex<double>);                      \
  template <class T>                                                                                                   \
  static void name()
