// NVRTC compiles the generated source, which needs no GPU.
#include "cuda/jit/chain.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/pairs/direct/compiled_source.hpp"
#include "src/metrics/custom.hpp"
#include "test/support/suite.hpp"

using namespace test;

namespace {

namespace detail = el::detail;
namespace gpu = detail::gpu;
using detail::Op;
using detail::Reduction;
using detail::ScalarType;
using gpu::Reading;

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

gpu::Program written(const detail::Pass& pass, const char* name = "Formula") {
  std::vector<detail::Step> operands;
  return gpu::write_program(name, {pass}, gpu::Rounding::quick, operands);
}

/// A sum, until its other members are set.
gpu::LoopJob job_of(detail::Pass pass, const std::vector<gpu::LoopJob::Set>& sets) {
  pass.reduction = Reduction::sum;
  const ScalarType type = pass.steps[0].type;
  gpu::LoopJob job{type, sets, pass, written(pass), detail::Pass::max_steps, 2};
  for (gpu::LoopJob::Set& set : job.sets) {
    if (set.custom.empty()) set.metric += detail::is_single(type) ? "<float>" : "<double>";
  }
  return job;
}

void check_compiles(const gpu::LoopJob& job, int architecture = 90) {
  const std::optional<gpu::LoopShape> shape = gpu::shape_for(job);
  check_compiles(shape ? gpu::loop_source(job, *shape) : "no shape", architecture);
}

}  // namespace

CPU_TEST_CASE(every_operation_metric_and_ending_compiles) {
  for (const ScalarType type : {ScalarType::float32, ScalarType::float64}) {
    const bool single = detail::is_single(type);
    check_compiles(job_of(program_of(type, [](Op /*op*/) { return true; }), {{"Euclidean"}}));
    detail::Pass few = program_of(type, [](Op op) { return op == Op::exp || op == Op::add; });
    for (const auto& names :
         {std::vector{"Periodic", "Haversine", "Boolean", "Mahalanobis", "InnerProduct", "Mismatches"},
          {"Canberra", "BrayCurtis", "JensenShannon", "WeightedBoolean", "Minkowski", "WeightedInnerProduct"}}) {
      std::vector<gpu::LoopJob::Set> sets;
      sets.reserve(names.size());
      for (const char* name : names) sets.push_back({name, 0, Reading::unstaged, 48});
      check_compiles(job_of(few, sets));
    }

    gpu::LoopJob job = job_of(few, {{"SquaredEuclidean", 2}, {"Angular"}, {"WeightedNorm"}, {"Dot", 1}});
    job.columns = 5;
    check_compiles(job, 75);
    job = job_of(few, {{"Euclidean", 20, single ? Reading::expanded : Reading::staged}});
    job.columns = 20;
    job.may_take_mma = true;
    check_compiles(job);
    job.slope = written(few, "Slope");
    job.divides = true;
    check_compiles(job);
    job = job_of(few, {{"Chebyshev"}});
    job.weighs = true;
    check_compiles(job);
    job.weighs = false;
    for (const Reduction reduction : {Reduction::max, Reduction::logsumexp}) {
      job.pass.reduction = reduction;
      check_compiles(job);
    }
    job.k = 10;
    check_compiles(job);

    const detail::CustomMetric custom{{few, few}, {few, few}};
    detail::Formula metric;
    metric.custom = &custom;
    metric.swapped = !single;
    metric.weights.values = single ? &custom : nullptr;
    std::vector<detail::Step> operands;
    check_compiles(
        gpu::custom_source(type, gpu::write_custom("Metric", metric, type, "CustomSteps", operands), single));
    const std::string own = gpu::write_custom("Own", metric, type, "const Step*", operands).text;
    check_compiles(job_of(few, {{"Own", 3, Reading::unstaged, 8, own}}));
    check_compiles(gpu::chain_source(few));
  }
}

CPU_TEST_CASE(the_source_holds_no_scalars_or_addresses) {
  const auto source = [](float scalar, float* data) {
    detail::Pass pass;
    pass.read({data, ScalarType::float32, 1, 1}).then(Op::multiply, detail::Number::of(scalar));
    return written(pass).source;
  };
  float values[2] = {};
  BOOST_CHECK_EQUAL(source(2.5F, values), source(-7, values + 1));
}

CPU_TEST_CASE(steps_are_exact_where_a_jump_could_show_their_rounding) {
  const auto is_quick = [](Op after) {
    const detail::Pass pass = program_of(ScalarType::float32, [&](Op op) { return op == Op::exp || op == after; });
    return written(pass).source.find("quick") != std::string::npos;
  };
  BOOST_CHECK(is_quick(Op::add) && !is_quick(Op::floor) && !is_quick(Op::less));
}

CPU_TEST_CASE(a_failure_says_why) {
  const gpu::Compiled compiled = gpu::compile("int broken = missing;", 90);
  BOOST_CHECK(compiled.code.empty() && mentions(compiled.failure, {"missing"}));
}
