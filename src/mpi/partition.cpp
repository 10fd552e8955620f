#include "src/mpi/partition.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "src/metrics/arithmetic.hpp"
#include "src/metrics/custom.hpp"
#include "src/runtime/message.hpp"

namespace eigenlift::detail {
namespace {

/// The bits of a number, with all zeros alike and all NaNs alike.
std::uint64_t identity_of(double value) {
  return value == 0 ? 0 : std::isnan(value) ? ~std::uint64_t{0} : bit_cast<std::uint64_t>(value);
}

constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

/// It is one-to-one, so a single differing value always shows.
void mix(std::uint64_t& digest, std::uint64_t value) {
  digest = (digest ^ value) * golden;
  digest ^= digest >> 32;
}

/// Stands for a table, which may hold d² values.
std::uint64_t digest_of(const std::shared_ptr<const Table>& table) {
  if (!table) return 0;
  std::uint64_t digest = golden;
  for (const double value : *table) mix(digest, identity_of(value));
  return digest;
}

std::uint64_t digest_of(const std::shared_ptr<const CustomMetric>& metric) {
  if (!metric) return 0;
  std::uint64_t digest = golden;
  for (const Pass* program : {&metric->in_double.term, &metric->in_double.finish}) {
    mix(digest, static_cast<std::uint64_t>(program->size));
    for (const Step* step = program->steps; step != program->steps + program->size; ++step) {
      Index operand = step->source == Source::distance ? step->offset : 0;
      if (step->source == Source::constant) std::memcpy(&operand, step->constant, sizeof(operand));
      for (const Index part :
           {Index(step->op), Index(step->source), Index(step->swapped), Index(step->stored), operand})
        mix(digest, static_cast<std::uint64_t>(part));
    }
  }
  return digest;
}

/// One rank's arguments.
struct Call {
  Index x_rows;
  Index y_rows;
  Index cols;
  ScalarType type;
  Narrow narrow;
  bool counts_bits;
  std::optional<Index> k;
  mpi::Options options;

  bool direct;
  std::uint64_t undefined;
  std::uint64_t weights;
  std::uint64_t variances;
  std::uint64_t factor;
  std::uint64_t box;
  std::uint64_t custom;
  MetricName metric;
};

/// Of the points that travel.
std::string_view scalar_of(const Call& call) {
  // clang-format off
  switch (call.narrow) {
    case Narrow::uint8:    return "uint8_t";
    case Narrow::int8:     return "int8_t";
    case Narrow::half:     return "half";
    case Narrow::bfloat16: return "bfloat16";
    case Narrow::bit:      return "bits";
    case Narrow::none:     break;
  }
  // clang-format on
  return call.counts_bits ? "bits on both sides" : call.type == ScalarType::float32 ? "float" : "double";
}

void check_same(const char* function, int rank, const Call& ours, const Call& first) {
  const auto differs = [&](const char* what, const auto& here, const auto& there) {
    return message(function, ": ", what, " is ", here, " on rank ", rank, " but ", there,
                   " on rank 0, and must be the same on all");
  };
  const auto function_of = [](const Call& call) { return call.k ? "knn" : "cdist"; };
  if (ours.k.has_value() != first.k.has_value())
    throw ArgumentError(differs("the function", function_of(ours), function_of(first)));
  if (scalar_of(ours) != scalar_of(first))
    throw ArgumentError(differs("the scalar type", scalar_of(ours), scalar_of(first)));
  if (ours.cols != first.cols) throw ShapeError(differs("the number of columns", ours.cols, first.cols));
  if (ours.k != first.k) throw ArgumentError(differs("k", ours.k.value_or(0), first.k.value_or(0)));
  if (std::string_view(ours.metric.text) != first.metric.text)
    throw ArgumentError(differs("the metric", ours.metric.text, first.metric.text));

  const auto check_part = [&](const char* part, auto member) {
    if (ours.*member != first.*member)
      throw ArgumentError(message(function, ": the metrics of ranks 0 and ", rank, " differ in ", part));
  };
  check_part("their weights", &Call::weights);
  check_part("V", &Call::variances);
  check_part("VI", &Call::factor);
  check_part("their boxes", &Call::box);
  check_part("their custom formulas", &Call::custom);
  check_part("undefined_as()", &Call::undefined);
  check_part("direct()", &Call::direct);
}

}  // namespace

Partition gather_partition(Team& team, const Operand& x, const Operand& y, std::optional<Index> k,
                           const MetricDefinition& metric, const mpi::Options& options) {
  if (options.block_bytes == 0 || options.message_bytes == 0)
    throw ArgumentError(message(team.function(), ": block_bytes is ", options.block_bytes, " and message_bytes is ",
                                options.message_bytes, ", but both must be positive"));
  Call ours{x.rows,
            y.rows,
            metric.packed_bits > 0 ? metric.packed_bits : y.cols,
            y.type,
            y.narrow,
            metric.packed_bits > 0,
            k,
            options,
            metric.direct,
            identity_of(metric.undefined),
            digest_of(metric.weights),
            digest_of(metric.variances),
            digest_of(metric.factor),
            digest_of(metric.box),
            digest_of(metric.custom),
            name_of(metric)};
  const std::vector<Call> calls = team.gather(ours);
  check_same(team.function(), team.rank(), ours, calls.front());

  Partition partition;
  std::size_t block_bytes = std::numeric_limits<Index>::max();
  std::size_t message_bytes = std::numeric_limits<int>::max();
  for (const Call& call : calls) {
    partition.x_rows += call.x_rows;
    partition.starts.push_back(partition.y_rows() + call.y_rows);
    partition.largest_share = std::max(partition.largest_share, call.y_rows);
    block_bytes = std::min(block_bytes, call.options.block_bytes);
    message_bytes = std::min(message_bytes, call.options.message_bytes);
  }
  partition.block_bytes = static_cast<Index>(block_bytes);
  partition.message_bytes = static_cast<int>(message_bytes);
  team.agree();  // No rank allocates on the strength of a call that another refuses.
  return partition;
}

}  // namespace eigenlift::detail
