// `G << 1, 2, 3`.
#pragma once

#include <exception>

#include "eigenlift/detail/arguments.hpp"

namespace eigenlift::detail {

/// Fills a matrix or a view row by row, with scalars and blocks. As in Eigen each item is written when it comes, so a
/// later one may read it. Where Eigen asserts, this throws ShapeError.
template <class Target>
class CommaInitializer {
  using Scalar = typename Target::Scalar;

 public:
  template <class First>
  CommaInitializer(Target& target, const First& first) : target_(target) {
    append(first);
  }
  CommaInitializer(const CommaInitializer&) = delete;
  CommaInitializer& operator=(const CommaInitializer&) = delete;
  ~CommaInitializer() noexcept(false) {  // NOLINT(bugprone-exception-escape): only here is a short list known.
    if (std::uncaught_exceptions() == exceptions_) finished();
  }

  template <class Item>
  CommaInitializer& operator,(const Item& item) {
    append(item);
    return *this;
  }

  Target& finished() {
    if (target_.cols() != 0 && (row_ + height_ != target_.rows() || col_ != target_.cols()))
      refuse("too few coefficients");
    return target_;
  }

 private:
  template <class Derived>
  void append(const Eigen::DenseBase<Derived>& block) {
    const Cell corner = advance(block.rows(), block.cols());
    target_.block(corner.row, corner.col, block.rows(), block.cols()) = block;
  }
  void append(const Scalar& value) {
    const Cell cell = advance(1, 1);
    if constexpr (std::is_lvalue_reference_v<decltype(target_(0, 0))>) {
      target_(cell.row, cell.col) = value;
    } else {
      target_.block(cell.row, cell.col, 1, 1).setConstant(value);
    }
  }

  /// Where the next item goes.
  Cell advance(Index rows, Index cols) {
    if (col_ == target_.cols() && (cols != 0 || rows != height_)) {
      row_ += height_;
      col_ = 0;
    }
    if (col_ == 0) height_ = rows;
    if (row_ + rows > target_.rows() || col_ + cols > target_.cols()) refuse("too many coefficients");
    if (rows != height_) refuse("blocks of different heights side by side");
    col_ += cols;
    return {row_, col_ - cols};
  }

  [[noreturn]] void refuse(const char* fault) const { throw_bad_list({target_.rows(), target_.cols()}, fault); }

  Target& target_;
  Index row_ = 0;
  Index col_ = 0;
  Index height_ = 0;  ///< Of the items in this row.
  const int exceptions_ = std::uncaught_exceptions();
};

}  // namespace eigenlift::detail
