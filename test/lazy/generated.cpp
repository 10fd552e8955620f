// NVRTC compiles the generated source, which needs no GPU.
#include "cuda/jit/chain.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/pairs/direct/compiled_source.hpp"
#include "test/support/suite.hpp"

using namespace test;

namespace {

namespace detail = el::detail;
namespace gpu = detail::gpu;
using detail::Op;
using detail::Reduction;
using detail::ScalarType;
using detail::Summand;

/// It starts with the distances, and takes them through the operations that a predicate picks.
template <class Picks>
detail::Pass program_of(ScalarType type, const Picks& picks) {
  detail::Pass pass;
  pass.read({nullptr, type, 1, 1}).last().source = detail::Source::distance;
  pass.last().offset = 0;
#define EIGENLIFT_ROW(name, ...) Op::name,
  for (const Op op : {EIGENLIFT_OPERATIONS(EIGENLIFT_ROW)}) {
#undef EIGENLIFT_ROW
    if (detail::takes(op, type) && picks(op)) pass.then(op);
  }
  return pass;
}

void check_compiles(const std::string& source, int architecture = 90) {
  const gpu::Compiled compiled = gpu::compile(source, architecture);
  BOOST_CHECK_MESSAGE(compiled.code.find("compiled") != std::string::npos, compiled.failure << source);
}

std::string loop_of(const gpu::LoopJob& job, detail::Pass pass, Reduction reduction = Reduction::sum) {
  pass.reduction = reduction;
  const gpu::Program program = gpu::write_program("Formula", pass, gpu::Rounding::quick);
  return gpu::loop_source(job, program, gpu::shape_for(job, program));
}

}  // namespace

CPU_TEST_CASE(every_operation_metric_and_ending_compiles) {
  for (const ScalarType type : {ScalarType::float32, ScalarType::float64}) {
    const detail::Pass all = program_of(type, [](Op /*op*/) { return true; });
    check_compiles(loop_of({type, {{"Euclidean"}}, 2}, all));
    const detail::Pass few = program_of(type, [](Op op) { return op == Op::exp || op == Op::add; });
    check_compiles(loop_of({type, {{"SquaredEuclidean", 2}, {"Angular"}, {"WeightedNorm"}}, 2, 5}, few), 75);
    check_compiles(loop_of({type, {{"Euclidean"}}, 2, 20, Summand::row, true}, few));
    check_compiles(loop_of({type, {{"Cityblock"}}, 2, 3, Summand::difference}, few));
    check_compiles(loop_of({type, {{"Chebyshev"}}, 2, 3, Summand::direction}, few));
    for (const Reduction reduction : {Reduction::max, Reduction::logsumexp})
      check_compiles(loop_of({type, {{"Cityblock"}}, 1}, few, reduction));
    check_compiles(gpu::chain_source(few));
    const auto named = [&](const char* name) { return gpu::write_program(name, few, gpu::Rounding::exact); };
    const bool single = detail::is_single(type);
    check_compiles(gpu::custom_source(type, named("Term"), named("Finish"), single, !single, single));
  }
}

CPU_TEST_CASE(the_source_holds_no_scalars_or_addresses) {
  const auto source = [](float scalar, float* data) {
    detail::Pass pass;
    pass.read({data, ScalarType::float32, 1, 1}).then(Op::multiply, detail::Number::of(scalar));
    return gpu::write_program("Formula", pass, gpu::Rounding::quick).source;
  };
  float values[2] = {};
  BOOST_CHECK_EQUAL(source(2.5F, values), source(-7, values + 1));
}

CPU_TEST_CASE(steps_are_exact_where_a_jump_could_show_their_rounding) {
  const auto is_quick = [](Op after) {
    const detail::Pass pass = program_of(ScalarType::float32, [&](Op op) { return op == Op::exp || op == after; });
    return gpu::write_program("Formula", pass, gpu::Rounding::quick).source.find("quick") != std::string::npos;
  };
  BOOST_CHECK(is_quick(Op::add) && !is_quick(Op::floor) && !is_quick(Op::less));
}

CPU_TEST_CASE(a_failure_says_why) {
  const gpu::Compiled compiled = gpu::compile("int broken = missing;", 90);
  BOOST_CHECK(compiled.code.empty() && mentions(compiled.failure, {"missing"}));
}
