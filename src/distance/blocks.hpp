// Brings points to the device block by block, within a budget of memory.
#pragma once

#include <array>
#include <memory>

#include "src/distance/preparation.hpp"

namespace eigenlift::detail {

/// Two device buffers in which host blocks of up to `height` rows take turns, so that one is uploaded while the device
/// works on the other.
class Stages {
 public:
  /// The counters see one upload, however many blocks there are, or with `counted` false only its bytes.
  Stages(Device& device, Index height, bool counted = true) : device_(device), height_(height), counted_(counted) {}

  /// Of a block that is not empty. Queue all work on the result before the next upload.
  Array upload(const View& host);

 private:
  Device& device_;
  Index height_;
  bool counted_;

  std::array<Array, 2> buffers_;
  std::size_t turn_ = 0;
  Mark is_free_;  ///< Follows the last work that read the buffer whose turn it is.
};

/// An argument's points in blocks of `height` rows. A block is good until the next is asked for.
class PointBlocks {
 public:
  /// `counted` is as for Stages.
  PointBlocks(Device& device, const Operand& points, Index height, bool counted = true)
      : device_(device), points_(points), height_(height), stages_(device, height, counted) {}

  Index rows() const { return points_.rows; }
  Index height() const { return height_; }

  /// The block whose first row is `first`, a multiple of the height.
  Array raw(Index first);
  View prepared(const Preparation& preparation, Index first);

 private:
  Device& device_;
  const Operand& points_;
  Index height_;
  Stages stages_;

  Array raw_;
  Index raw_first_ = -1;
  Array prepared_;
  Index prepared_first_ = -1;
};

/// Throws OutOfMemory, since `function` needs more than its `budget` for its smallest tile.
[[noreturn]] void throw_no_room_for_a_tile(const char* function, const Device& device, Index needed, Index budget);

/// The device memory that holding all of both sides would take, or half of what an Index counts if that is less.
Index bytes_to_hold(const Preparation& preparation, const Operand& x_points, const Operand& y_points);

/// The two sides of a call, each whole if the budget allows. Loops take x outside and y inside.
struct Sides {
  std::shared_ptr<PointBlocks> x;
  std::shared_ptr<PointBlocks> y;  ///< The same as x, if that holds all of one argument that was passed twice.

  /// The rest of the call takes `reserved` of its `budget` bytes. Throws OutOfMemory unless a point of each fits.
  Sides(const char* function, Device& device, const Preparation& preparation, const Operand& x_points,
        const Operand& y_points, Index budget, Index reserved);
};

/// All the blocks of each of these, in turn.
Sample sample_of(const std::vector<PointBlocks*>& sources);

}  // namespace eigenlift::detail
