// Points as the kernels read them: on the device and prepared, whole or block by block.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "src/points/preparation.hpp"
#include "src/runtime/budget.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail {

/// Two device buffers for host blocks of up to `height` rows. One is filled while the device works on the other.
class DoubleBuffer {
 public:
  /// The counters see one upload, however many blocks there are, or with `counted` false only its bytes.
  DoubleBuffer(Device& device, Index height, bool counted = true)
      : device_(device), height_(height), counted_(counted) {}

  /// Of a block that is not empty. Queue all work on the result before the next upload.
  Array upload(const View& host);

 private:
  Device& device_;
  Index height_;
  bool counted_;

  std::array<Array, 2> buffers_;  ///< The next to be filled comes first.
  Mark is_free_;                  ///< Follows the last work that read it.
};

/// An input's points in blocks of `height` rows, or in one. It keeps the last block, so a set that fits is uploaded and
/// prepared once. It refers to the preparation and the input.
class PointSet {
 public:
  /// `counted` is as for DoubleBuffer.
  PointSet(const Preparation& preparation, const Input& points, std::optional<Index> height = {}, bool counted = true)
      : preparation_(preparation),
        points_(points),
        height_(height.value_or(points.rows)),
        uploads_(preparation.device(), height_, counted) {}

  Index rows() const { return points_.rows; }
  Index height() const { return height_; }

  /// The block whose first row is `first`, a multiple of the height: as it was given, or prepared.
  Array raw(Index first);
  Array block(Index first = 0);

 private:
  const Preparation& preparation_;
  const Input& points_;
  Index height_;
  DoubleBuffer uploads_;

  Array held_;
  Index held_first_ = -1;
  bool is_prepared_ = false;
};

/// All the blocks of each of these.
Sample sample_of(const std::vector<PointSet*>& sets);

/// The device memory that holding both sides whole would take, or half of what an Index counts if that is less.
Index bytes_to_hold(const Preparation& preparation, const InputShape& x, const InputShape& y);

/// The heights of the blocks of x and y, each whole if the budget allows. The rest of the call takes `reserved` bytes.
/// Throws OutOfMemory unless a point of each fits.
Cell block_heights(const Preparation& preparation, const InputShape& x, const InputShape& y, const Budget& budget,
                   Index reserved);

/// Is given a tile of a job's pairs, and the prepared points of its rows and of its columns.
using TileVisitor = std::function<void(const Window& tile, const View& x, const View& y)>;

/// The two sides of a job. One input that is passed twice is one set, if it is held whole.
struct PointSets {
  Preparation& preparation;
  std::shared_ptr<PointSet> x;
  std::shared_ptr<PointSet> y;

  PointSets(Preparation& metric, const Input& x_points, const Input& y_points, std::optional<Cell> heights = {});

  /// Estimates V or VI, if the metric needs that, from y, and from x too if `with_x`.
  void estimate(bool with_x) const;

  /// Each block of x meets each of y. With `lower`, a tile ends at the last column that has a pair below the diagonal.
  void for_each_tile(const TileVisitor& visit, bool lower = false) const;
};

}  // namespace eigenlift::detail
