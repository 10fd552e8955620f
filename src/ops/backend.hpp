// What a back end does coefficient by coefficient.
#pragma once

#include <cstdint>
#include <optional>

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

class Device;
struct Pass;

enum class Part {
  all,
  lower,
  upper,
  hermitian  ///< The lower triangle, without the imaginary parts on the diagonal.
};

struct Survey {
  struct Position {
    Index row;
    Index col;
    Index member;
  };
  std::optional<Position> non_finite;  ///< The first such coefficient, if there is one.
  double largest = 0;                  ///< Otherwise, the largest magnitude of a real or imaginary part.
};

class ElementwiseBackend {
 public:
  virtual ~ElementwiseBackend() = default;

  /// Between any two layouts that do not overlap. It transposes, repacks and conjugates.
  virtual void copy(const View& from, const View& to) = 0;

  /// May rearrange the pass, and takes any scratch from `device`. The output may be an input too, if each coefficient
  /// is read only for its own result.
  virtual void run(Device& device, Pass& pass) = 0;

  /// Row i of `to` is row indices[i] of `from`. The indices are contiguous and in range, and nothing is conjugated.
  virtual void gather(const View& from, const View& indices, const View& to) = 0;

  /// Row r of `to` is the sum of the rows of `from` whose index is r, on the same terms.
  virtual void scatter_add(Device& device, const View& from, const View& indices, const View& to) = 0;

  /// Fills a matrix with the numbers that belong to a seed, which are the same on every back end.
  virtual void randomize(const View& to, std::uint64_t seed) = 0;

  /// Fills a column with evenly spaced numbers.
  virtual void space(const View& to, Number low, Number high) = 0;

  /// Zeroes all but one part.
  virtual void keep(const View& matrix, Part part) = 0;

  /// Multiplies by 2 to the power of `exponent`, which need not be a finite number itself.
  virtual void scale(const View& matrix, int exponent) = 0;

  /// Of a matrix that is zero outside `part`. It waits for the answer.
  virtual Survey survey(const View& matrix, Part part) = 0;
};

}  // namespace eigenlift::detail
