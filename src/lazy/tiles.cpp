#include "src/lazy/tiles.hpp"

#include <vector>

#include "src/distance/backend.hpp"
#include "src/graph/fusion.hpp"
#include "src/lazy/distances.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail {
namespace {

void collect_distances(const Value& value, std::vector<Value>& found) {
  const Node& node = *value.node;
  if (!node.lazy) return;
  if (node.op != Op::distance) {
    for (int k = 0; k < 3 && node.operands[k].node; ++k) collect_distances(operand_under(value, k), found);
  } else if (std::none_of(found.begin(), found.end(), [&](const Value& other) { return is_same(value, other); })) {
    found.push_back(value);
  }
}

/// Each window on distances that a value reads, once.
std::vector<Value> distances_in(const Value& value) {
  std::vector<Value> found;
  collect_distances(value, found);
  return found;
}

/// About half, in whole tiles of the distance kernels while that leaves several.
Index halved(Index side) {
  const Index unit = side > 1024 ? 128 : 1;
  return divide_up(side, 2 * unit) * unit;
}

}  // namespace

std::optional<Value> sole_distances(const Value& value) {
  std::vector<Value> found = distances_in(value);
  found.erase(std::remove_if(found.begin(), found.end(), is_line), found.end());
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

bool shows_tiling(Device& device, const Value& value) {
  const std::vector<Value> found = distances_in(value);
  return !std::all_of(found.begin(), found.end(), [&](const Value& distances) { return is_direct(device, distances); });
}

std::array<Window, 2> halves_of(const Window& tile) {
  const auto [row, col] = tile.origin;
  if (tile.rows > tile.cols) {
    const Index top = halved(tile.rows);
    return {Window{top, tile.cols, tile.origin}, Window{tile.rows - top, tile.cols, {row + top, col}}};
  }
  const Index left = halved(tile.cols);
  return {Window{tile.rows, left, tile.origin}, Window{tile.rows, tile.cols - left, {row, col + left}}};
}

Tiles::Tiles(Device& device, const Value& value, Index own_bytes, Index budget)
    : rows_(value.rows()), cols_(value.cols()), height_(rows_), width_(cols_) {
  Index each_pair = own_bytes;
  Index each_point = 80;  // A reduction's states, carried and partial.
  for (const Value& distances : distances_in(value)) {
    (is_line(distances) ? each_point : each_pair) += size_of(distances.node->type);
    each_point += bytes_per_point(device, distances);
  }
  // Memory grows with the points. The other half of what is free is for the kernels' workspaces.
  constexpr Index pairs_per_point = 128;
  const Index ample = device.distance().ample_tile();
  const Index most = std::clamp(pairs_per_point * std::min(rows_ + cols_, ample), Index{1} << 20, ample);
  const auto allowed = static_cast<Index>(std::min<std::size_t>(device.pool.available(), budget));
  const auto bytes = [&] { return size() * each_pair + (height_ + width_) * each_point; };
  while (size() > 1 && (size() > most || bytes() > allowed / 2)) halve();
  // Now, since a tile on the diagonal can need less than a later one.
  if (static_cast<std::size_t>(bytes()) > device.pool.available())
    throw OutOfMemory(message("lazy_cdist: one distance needs ", bytes(), " bytes, but the memory limit leaves ",
                              device.pool.available()));
}

void Tiles::halve() {
  Index& longer = height_ > width_ ? height_ : width_;
  longer = halved(longer);
}

}  // namespace eigenlift::detail
