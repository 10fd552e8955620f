#include "src/search/selection.hpp"

#include <algorithm>
#include <cmath>

#include "src/runtime/parallel.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {

void select_least(Device& device, const NeighborJob& job, Index cols, Index most,
                  const std::function<void(const Window&, const View&)>& fill) {
  const ScalarType type = job.distances.type;
  const Index rows = job.indices.rows;
  const Index k = job.indices.cols;
  const SearchCosts costs = device.search().costs({}, {nullptr, type, cols, 1});
  const Index room = job.budget.share(Use::lazy_tile) / 2;  // For the tile, and as much for the heaps.
  const Index most_heaps = std::max<Index>(1, room / (k * Index{sizeof(Candidate)}));
  const Index size = std::clamp<Index>(room / size_of(type), 1, most);
  const Index height = std::min({rows, most_heaps, std::max(static_cast<Index>(std::sqrt(size)), size / cols)});
  const Index width = std::min(cols, size / height);
  // Enough heaps to keep the device busy, if each then sees many more entries than it keeps.
  const Index lanes = std::max<Index>(costs.least_groups * costs.widest_group, 4 * Index{omp_get_max_threads()});
  const Index splits = std::max<Index>(1, std::min(std::min(lanes, most_heaps) / height, width / (4 * k + 64)));

  const Array memory = allocate(device, type, height * width, 1, "a tile of distances");
  const Array candidates = allocate(device, ScalarType::index, 2 * k, height * splits, "a search's workspace");
  for (Index row = 0; row < rows; row += height) {
    NeighborJob part = job;
    part.indices = rows_of(job.indices, row, std::min(height, rows - row));
    part.distances = rows_of(job.distances, row, part.indices.rows);
    if (job.self) part.self = *job.self + row;
    const Heaps heaps{static_cast<Candidate*>(candidates.data), k, splits};
    TileGrid{{part.indices.rows, cols, {row, 0}}, height, width}.for_each([&](const Window& tile) {
      // Lanes take a row each. One thread reads a row's entries one after another.
      const bool by_rows = costs.widest_group == 1;
      const View values{memory.data, type, tile.rows, tile.cols, by_rows ? tile.cols : 1, by_rows ? 1 : tile.rows};
      fill(tile, values);
      device.search().sift(values, tile.origin.col, heaps, part);
    });
    device.search().merge(heaps, part);
  }
}

}  // namespace eigenlift::detail
