// Binary descriptors as points.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace eigenlift {
namespace detail {

/// Reads rows of bytes, each padded with zeros to whole words of 32 bits.
struct BitReader {
  using Bytes = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  std::shared_ptr<const Bytes> bytes;

  bool operator()(Eigen::Index row, Eigen::Index col) const {
    return ((*bytes)(row, col / 8) >> (7 - col % 8) & 1) != 0;
  }
};

using Bits = Eigen::CwiseNullaryOp<BitReader, Eigen::Matrix<bool, Eigen::Dynamic, Eigen::Dynamic>>;

}  // namespace detail

/// A copy of a matrix of bytes, seen as eight bools for each of its columns, the highest bit first. The distance
/// functions take it as points of `float`. They stay packed, and `hamming` and the boolean metrics count them so if
/// there are no weights and both sides are bits.
template <class M>
detail::Bits bits(const Eigen::DenseBase<M>& bytes) {
  static_assert(std::is_same_v<typename M::Scalar, std::uint8_t>, "bits takes a matrix of std::uint8_t");
  const auto padded = std::make_shared<detail::BitReader::Bytes>();
  padded->setZero(bytes.rows(), (bytes.cols() + 3) / 4 * 4);
  padded->leftCols(bytes.cols()) = bytes.derived().matrix();
  return {bytes.rows(), 8 * bytes.cols(), detail::BitReader{padded}};
}

}  // namespace eigenlift
