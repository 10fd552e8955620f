// NVRTC compiles the generated source, which needs no GPU.
#include "cuda/jit/compiler.hpp"
#include "cuda/pairs/direct/compiled_source.hpp"
#include "test/support/suite.hpp"

using namespace test;

namespace {

namespace detail = el::detail;
using detail::Index;
using detail::Op;
using detail::ScalarType;

/// It starts with the distances, and takes them through the operations that a predicate picks.
template <class Picks>
detail::Pass program_of(ScalarType type, const Picks& picks) {
  detail::Pass pass;
  pass.read({nullptr, type, 1, 1}).last().source = detail::Source::distance;
#define EIGENLIFT_ROW(name, ...) Op::name,
  for (const Op op : {EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)}) {
#undef EIGENLIFT_ROW
    if (detail::takes(op, type) && picks(op)) pass.then(op);
  }
  return pass;
}

void check_compiles(const char* metric, ScalarType type, const detail::Pass& pass, Index columns, int architecture) {
  const std::string source =
      detail::gpu::compiled_source(metric, type, pass, detail::gpu::shape_for(pass, type, 2, columns));
  const detail::gpu::Compiled compiled = detail::gpu::compile(source, architecture);
  BOOST_CHECK_MESSAGE(compiled.code.find("compiled") != std::string::npos, compiled.failure << source);
}

}  // namespace

CPU_TEST_CASE(every_operation_and_metric_compiles) {
  for (const ScalarType type : {ScalarType::float32, ScalarType::float64}) {
    const detail::Pass all = program_of(type, [](Op /*op*/) { return true; });
    check_compiles("Euclidean", type, all, 0, 90);
    const detail::Pass few = program_of(type, [](Op op) { return op == Op::exp || op == Op::add; });
    for (const char* metric : {"SquaredEuclidean", "Angular", "WeightedNorm", "Cityblock", "Chebyshev"})
      check_compiles(metric, type, few, 16, detail::is_single(type) ? 75 : 90);
  }
}

CPU_TEST_CASE(the_source_holds_no_scalars_or_addresses) {
  const auto source = [](float scalar, float* data) {
    detail::Pass pass;
    pass.read({data, ScalarType::float32, 1, 1}).then(Op::multiply, detail::Number::of(scalar));
    return detail::gpu::program_source(pass);
  };
  float values[2] = {};
  BOOST_CHECK_EQUAL(source(2.5F, values), source(-7, values + 1));
}

CPU_TEST_CASE(a_failure_says_why) {
  const detail::gpu::Compiled compiled = detail::gpu::compile("int broken = missing;", 90);
  BOOST_CHECK(compiled.code.empty() && mentions(compiled.failure, {"missing"}));
}
