// Cheap tests of a solver's results, since a library can report success with a wrong answer.
//
// The sketch of a matrix A is P A, for a few fixed random rows P. It is taken before A is overwritten. P (A X − B) is
// then known for any X, and is about as large as the residual A X − B itself.
#pragma once

#include <vector>

#include "src/dense/working_copy.hpp"

namespace eigenlift::detail::dense {

/// Tests A X = B, where each A is a member of one batch. The columns of X and B take the members in turn.
class SolutionProbe {
 public:
  /// Both are contiguous, and B is one matrix.
  SolutionProbe(const Array& a, const View& b);

  /// The members for which some column of X is not finite, or has more than a stable solver's residual.
  std::vector<Index> wrong_members(const View& x) const;

 private:
  Array matrices_;
  Array sides_;
};

/// Tests the LU factors of one contiguous matrix. Partial pivoting lets their entries grow by up to 2ⁿ. Then even exact
/// factors fail, since multiplying by them loses as many digits as solving with them would.
class FactorProbe {
 public:
  explicit FactorProbe(const Array& a);

  bool accepts(const View& packed, const View& swaps) const;

 private:
  Array rows_;  ///< P.
  Array sketch_;
  Array sizes_;
};

/// Tests the values, or the values and vectors, of a contiguous matrix with no more columns than rows.
class SpectrumProbe {
 public:
  enum class Kind { hermitian, general, singular };

  /// Fills in the upper triangle of a Hermitian matrix.
  SpectrumProbe(Kind kind, const WorkingCopy& a, bool vectors);

  /// Whether A `right` = `left` diag(`values`), with orthonormal vectors unless the kind is general. With no vectors,
  /// whether all the values together have A's Frobenius norm, which those of a general matrix need not.
  bool accepts(const View& values, const View& left, const View& right) const;

 private:
  Device& device_;
  Kind kind_;
  double tolerance_;
  double norm_;  ///< A's Frobenius norm; with vectors, only a lower bound.
  Array rows_;   ///< P.
  Array sketch_;
};

/// Whether the reflectors that QR left in one matrix are unitary.
bool has_unitary_reflectors(const Array& a, const View& scales);

}  // namespace eigenlift::detail::dense
