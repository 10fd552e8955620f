#include "test/support/suite.hpp"

#include <boost/test/results_collector.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <vector>

#include "src/runtime/veto.hpp"
#include "test/support/simulated.hpp"

namespace test {
namespace {

namespace unit = boost::unit_test;

struct Case {
  const char* file;
  int line;
  std::string name;
  void (*body)();
  Needs needs;
};

std::map<std::string, std::vector<Case>>& cases_by_file() {
  static std::map<std::string, std::vector<Case>> cases;
  return cases;
}

/// With EIGENLIFT_BACKEND=cuda a missing GPU is a failure, not a reason to skip.
boost::test_tools::assertion_result gpu_is_expected(unit::test_unit_id /*unit*/) {
  const char* forced = std::getenv("EIGENLIFT_BACKEND");
  boost::test_tools::assertion_result result(el::gpu_available() ||
                                             (forced != nullptr && std::string(forced) == "cuda"));
  result.message() << "no GPU is usable";
  return result;
}

const std::set<std::string> simulated_files{
    "coefficients",    "costs",           "gpu_matrix",       "placement", "pointers", "programs",  "references",
    "offload_choices", "offload_factors", "offload_products", "custom",    "formulas", "gradients", "iteration",
    "batches",         "narrow"};

/// `kind` is what the back end offers.
void add_backend(const char* name, Needs kind) {
  const el::Backend backend = kind == Needs::gpu ? el::Backend::cuda : el::Backend::cpu;
  unit::test_suite* root = BOOST_TEST_SUITE(name);
  for (const auto& [file, cases] : cases_by_file()) {
    if (kind == Needs::simulated && simulated_files.count(file) == 0) continue;
    unit::test_suite* suite = BOOST_TEST_SUITE(file);
    for (const Case& entry : cases) {
      if (entry.needs != Needs::nothing && entry.needs != kind) continue;
      const auto run = [backend, kind, body = entry.body] {
        paths() = {};
        if (kind == Needs::simulated) paths().make_device = make_simulated_device;
        el::Context context(backend, {0, nullptr, 0, false, false, &paths()});
        const el::ScopedContext scope(context);
        body();
      };
      unit::test_case* added = unit::make_test_case(run, entry.name, entry.file, static_cast<std::size_t>(entry.line));
      if (backend == el::Backend::cuda) added->add_precondition(gpu_is_expected);
      suite->add(added);
    }
    if (suite->size() > 0) root->add(suite);
  }
  unit::framework::master_test_suite().add(root);
}

/// Counts the cases that were selected, by outcome.
struct Tally : unit::test_observer {
  int passed = 0;
  int failed = 0;
  int skipped = 0;

  /// After Boost's own observers on the way in, and so before them on the way out.
  int priority() override { return 10; }

  void test_unit_finish(const unit::test_unit& finished, unsigned long /*microseconds*/) override {
    if (finished.p_type == unit::TUT_CASE)
      ++(unit::results_collector.results(finished.p_id).passed() ? passed : failed);
  }
  void test_finish() override {
    std::cout << '\n' << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  }
  using unit::test_observer::test_unit_skipped;
  void test_unit_skipped(const unit::test_unit& omitted, unit::const_string /*reason*/) override {
    if (omitted.p_type == unit::TUT_CASE && omitted.is_enabled()) ++skipped;
  }
};

}  // namespace

bool add_case(const char* file, int line, const std::string& name, void (*body)(), Needs needs) {
  cases_by_file()[std::filesystem::path(file).stem()].push_back({file, line, name, body, needs});
  return true;
}

PathOptions& paths() {
  static PathOptions options;
  return options;
}

PathOptions with_paths(const PathOptions& forced, const std::function<void()>& body) {
  paths() = forced;
  paths().reports = true;
  body();
  return std::exchange(paths(), {});
}

void in_context(el::ContextOptions options, const std::function<void()>& body) {
  options.paths = &paths();
  el::Context context(el::backend(), options);
  const el::ScopedContext scope(context);
  body();
}

boost::test_tools::assertion_result moved(std::size_t uploads, std::size_t downloads, std::size_t host_fallbacks) {
  const el::Stats seen = el::stats();
  el::reset_stats();
  boost::test_tools::assertion_result result(seen.uploads == uploads && seen.downloads == downloads &&
                                             seen.host_fallbacks == host_fallbacks);
  result.message() << seen.uploads << " uploads, " << seen.downloads << " downloads, " << seen.host_fallbacks
                   << " fallbacks";
  return result;
}

boost::test_tools::assertion_result mentions(const std::string& text, std::initializer_list<const char*> parts) {
  bool all = true;
  for (const char* part : parts) all = all && text.find(part) != std::string::npos;
  boost::test_tools::assertion_result result(all);
  result.message() << "the message is: " << text;
  return result;
}

}  // namespace test

boost::unit_test::test_suite* init_unit_test_suite(int /*argc*/, char** /*argv*/) {
  el::detail::pooling_veto = std::getenv("EIGENLIFT_TEST_UNPOOLED") != nullptr;
  static test::Tally tally;
  boost::unit_test::framework::register_observer(tally);
  boost::unit_test::framework::master_test_suite().p_name.value = "eigenlift";
  test::add_backend("cpu", test::Needs::cpu);
  test::add_backend("simulated", test::Needs::simulated);
  test::add_backend("cuda", test::Needs::gpu);
  return nullptr;
}
