// The order in which a direct search looks at points.
#pragma once

#include <numeric>

#include "src/runtime/portable.hpp"

namespace eigenlift::detail {

/// Visits tiles a golden section apart. Any stretch of the order is then an even sample of the points, so a query's
/// bound tightens as fast on sorted points as on shuffled ones.
struct TileOrder {
  Index tiles;
  Index stride;

  explicit TileOrder(Index count)
      : tiles(count), stride(static_cast<Index>(0.381966 * static_cast<double>(count)) + 1) {
    while (std::gcd(stride, tiles) != 1) ++stride;
  }

  /// Of fewer than 2³² tiles.
  EIGENLIFT_HOST_DEVICE Index tile(Index visit) const { return visit * stride % tiles; }
  EIGENLIFT_HOST_DEVICE Index after(Index tile) const { return tile + stride - (tile + stride < tiles ? 0 : tiles); }

  /// Where one of `splits` equal stretches starts.
  EIGENLIFT_HOST_DEVICE Index start(Index split, Index splits) const { return split * tiles / splits; }
};

}  // namespace eigenlift::detail
