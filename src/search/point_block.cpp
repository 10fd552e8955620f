#include "src/search/point_block.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/ops/arrays.hpp"
#include "src/points/backend.hpp"
#include "src/runtime/tiles.hpp"
#include "src/search/selection.hpp"
#include "src/search/tree_costs.hpp"

namespace eigenlift::detail {
namespace {

constexpr const char* search_purpose = "a search's workspace";

/// What `spatial_order` takes for each point: its keys and rows, three times over for the sort, and its grids.
constexpr Index ordering_bytes = 44;

bool tree_takes(const Formula& metric, const View& points) {
  // The tree leaves out a point with no direction, which is right only if its distance is NaN.
  if (traits_of(metric).is_angular() && !std::isnan(metric.undefined)) return false;
  if (points.cols > BoxTree::most_d || points.rows > BoxTree::most_points) return false;
  bool prunes = false;
  with_monotone_metric<double>(metric, points.cols, [&](const auto& own) { prunes = is_finite(own.ceiling(0)); });
  return prunes;
}

bool is_same(const View& a, const View& b) {
  return a.data == b.data && a.rows == b.rows && a.row_stride == b.row_stride && a.col_stride == b.col_stride;
}

/// The columns that tell where points lie. On the globe, the angles after them say the same again.
View placing(const Formula& metric, const View& points) {
  return metric.kind == MetricKind::haversine ? points.block(0, 0, points.rows, 3) : points;
}

Array allocate_hits(Device& device, const TreeJob& job) {
  return allocate(device, job.queries.type, 2 * Index{job.k}, job.queries.rows, search_purpose);
}

}  // namespace

PointBlock::PointBlock(Device& device, const Formula& metric, Array points, Index first_index,
                       std::optional<Workload> workload, const Budget& budget)
    : device_(&device), metric_(metric), points_(std::move(points)), first_index_(first_index) {
  if (!workload && device.search().packs(metric_, points_.type, points_.cols))
    packed_ = device.search().pack(metric_, points_, budget);
  if (packed_.buffer || !tree_takes(metric_, points_)) return;
  const auto [queries, k] = workload.value_or(Workload{Index{1} << 24, 1});
  const Index bytes = (points_.rows + 4096) * (ordering_bytes + 2 * points_.cols * size_of(points_.type));
  const bool is_low = placing(metric_, points_).cols <= TreeCosts::low_d;
  if (bytes > budget.share(Use::tree) || !TreeCosts(device, metric_, points_, queries, k).pays_to_build(is_low)) return;
  build_tree();
  if (!is_low && !tree_prunes()) tree_memory_ = {};
}

void PointBlock::build_tree() {
  constexpr Index width = BoxTree::width;
  tree_.d = static_cast<int>(points_.cols);
  Index nodes = divide_up(points_.rows, width);
  do {
    nodes = divide_up(nodes, width);
    tree_.first_node[tree_.levels + 1] = tree_.first_node[tree_.levels] + static_cast<Row>(nodes);
    ++tree_.levels;
  } while (nodes > 1);

  const Array order = device_->search().spatial_order(*device_, metric_, placing(metric_, points_));
  const Index places = round_up(points_.rows, width);
  const Index boxes = tree_.first_node[tree_.levels] * width;
  const Index point_bytes = points_.cols * size_of(points_.type);
  const Index bytes = (places + 2 * boxes) * point_bytes + (places + boxes) * Index{sizeof(Row)};
  tree_memory_ = allocate(*device_, ScalarType::boolean, bytes, 1, "a tree of the points");
  auto* next = static_cast<std::byte*>(tree_memory_.data);
  const auto take = [&](Index size) -> void* { return std::exchange(next, next + size); };
  tree_.points = take(places * point_bytes);
  tree_.boxes = take(2 * boxes * point_bytes);
  tree_.rows = static_cast<Row*>(take((places + boxes) * Index{sizeof(Row)}));
  tree_.copies = tree_.rows + places;
  device_->search().build(points_, static_cast<const Row*>(order.data), tree_);
}

/// Tries a few of the points as queries, each with the share of a full group's visits that one query needs.
bool PointBlock::tree_prunes() const {
  if (device_->paths.tree_visits) return true;
  constexpr int k = 8;
  View sample = rows_of(points_, 0, std::min<Index>(points_.rows, 32));
  sample.row_stride *= points_.rows / sample.rows;
  const TreeCosts costs(*device_, metric_, points_, Index{1} << 24, k);
  TreeJob job{metric_, tree_, sample, {}};
  job.most_visits = static_cast<Index>(static_cast<double>(costs.most_visits()) / std::sqrt(costs.group()));
  job.k = k;
  const Array hits = allocate_hits(*device_, job);
  job.hits = hits.data;
  return traverse(job).rows <= sample.rows / 2;
}

std::optional<TreeJob> PointBlock::plan(const View& queries, Index k, const Scope& scope, const Budget& budget) const {
  if (!tree_memory_.buffer || queries.rows > BoxTree::most_points || k >= points_.rows) return std::nullopt;
  const TreeCosts costs(*device_, metric_, points_, queries.rows, k);
  // A query's hits, or if it is left over, its coordinates and its neighbors.
  const Index bytes_each = ordering_bytes + 16 * (k + 1) + queries.cols * size_of(queries.type);
  if (!costs.pays_to_search() || queries.rows + 64 > budget.share(Use::tree) / bytes_each) return std::nullopt;
  TreeJob job{metric_, tree_, queries, scope};
  job.order = is_same(queries, points_) ? tree_.rows : nullptr;
  job.group = job.order != nullptr ? costs.widest_group() : costs.group();
  job.most_visits = costs.most_visits();
  job.k = static_cast<int>(k);
  return job;
}

Array PointBlock::traverse(TreeJob job) const {
  Array order;
  if (job.group > 1 && job.order == nullptr) {
    order = device_->search().spatial_order(*device_, metric_, placing(metric_, job.queries));
    job.order = static_cast<const Row*>(order.data);
  }
  const Array leftovers = allocate(*device_, ScalarType::index, 1 + job.queries.rows, 1, search_purpose);
  fill(*device_, rows_of(leftovers, 0, 1), {});
  job.leftovers = static_cast<Index*>(leftovers.data);
  device_->search().traverse(job);
  const Index count = peek<Index>(*device_, rows_of(leftovers, 0, 1)).front();
  if (device_->paths.reports) device_->paths.left_by_tree = count;
  return leftovers.showing(rows_of(leftovers, 1, count));
}

Array PointBlock::gather(const View& queries, const View& chosen) const {
  Array gathered = allocate(*device_, queries.type, chosen.rows, queries.cols, search_purpose);
  device_->elementwise().gather(queries, chosen, gathered);
  return gathered;
}

void PointBlock::nearest(NeighborJob job, double radius) const {
  if (metric_.custom != nullptr)
    return select_least(*device_, job, points_.rows, device_->distance().ample_tile(),
                        [&](const Window& tile, const View& to) {
                          const DistanceJob part{metric_, rows_of(job.queries, tile.origin.row, tile.rows),
                                                 rows_of(points_, tile.origin.col, tile.cols), to};
                          compute_pairs(*device_, runs_along_rows(to) ? part.transposed() : part);
                        });
  job.packed = packed_.data;
  SearchBackend& backend = device_->search();
  const Scope scope{radius, job.self ? *job.self - first_index_ : Scope::nobody};
  std::optional<TreeJob> planned = plan(job.queries, job.indices.cols, scope, job.budget);
  if (!planned) return backend.nearest(job);

  Array hits = allocate_hits(*device_, *planned);
  planned->hits = hits.data;
  const Array leftovers = traverse(*planned);
  backend.merge(hits.data, job);
  hits = {};
  if (leftovers.empty()) return;

  // These are no longer in step with their own points, so they look for one more neighbor.
  const Index wanted = job.indices.cols + (job.self ? 1 : 0);
  const Array queries = gather(job.queries, leftovers);
  const Array indices = allocate(*device_, ScalarType::index, queries.rows, wanted, search_purpose);
  const Array distances = allocate(*device_, queries.type, queries.rows, wanted, search_purpose);
  backend.nearest({metric_, queries, points_, first_index_, std::nullopt, indices, distances, false, job.budget});
  backend.merge(indices, distances, static_cast<const Index*>(leftovers.data), job);
}

void PointBlock::within(const View& queries, double radius, std::optional<Index> self, Collector to,
                        const Budget& budget) const {
  to.first_index = first_index_;
  const Scope scope{radius, self ? *self - first_index_ : Scope::nobody};
  std::optional<TreeJob> planned = std::isinf(radius) ? std::nullopt : plan(queries, 0, scope, budget);
  if (!planned) return collect_directly(queries, nullptr, scope, to, budget);
  planned->collector = to;
  const Array leftovers = traverse(*planned);
  if (!leftovers.empty())
    collect_directly(gather(queries, leftovers), static_cast<const Index*>(leftovers.data), scope, to, budget);
}

void PointBlock::collect_directly(const View& queries, const Index* owners, const Scope& scope, const Collector& to,
                                  const Budget& budget) const {
  Formula direct = metric_;
  direct.direct = true;
  const Index fitting = budget.share(Use::lazy_tile) / size_of(queries.type);
  const Index size = std::clamp<Index>(fitting, 1, device_->distance().ample_tile());
  const Index side = std::max(static_cast<Index>(std::sqrt(size)), size / points_.rows);
  const Index height = std::min(queries.rows, side);
  const TileGrid grid{{queries.rows, points_.rows}, height, std::min(points_.rows, size / height)};
  const Array memory = allocate(*device_, queries.type, grid.size(), 1, "a tile of distances");
  // Lanes take a query each. One thread, or lanes with too few queries, read a query's distances one after another.
  const int lanes = device_->search().costs(metric_, points_).widest_group;
  grid.for_each([&](const Window& tile) {
    const auto [row, col] = tile.origin;
    const View x = rows_of(queries, row, tile.rows);
    const View y = rows_of(points_, col, tile.cols);
    const bool by_query = lanes == 1 || x.rows < lanes;
    const View distances{memory.data, memory.type, x.rows, y.rows, by_query ? y.rows : 1, by_query ? 1 : x.rows};
    const DistanceJob job{direct, x, y, distances};
    compute_pairs(*device_, by_query ? job.transposed() : job);
    const Index first = owners == nullptr ? row : 0;
    device_->search().collect(distances, owners == nullptr ? nullptr : owners + row,
                              {scope.radius, scope.self == Scope::nobody ? scope.self : scope.self + first - col},
                              {to.cursors + first, to.indices, to.distances, to.first_index + col});
  });
}

}  // namespace eigenlift::detail
