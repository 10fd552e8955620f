// Spectra by the system's LAPACK, in the scalar's own precision. The arguments are those of LinalgBackend.
#pragma once

#include "eigenlift/core/view.hpp"

namespace eigenlift::detail::cpu::lapack {

/// How many it takes for a matrix of this size and shorter side. It is 0 if there is no LAPACK, or that does not suit.
int threads(Index size, Index shorter);

/// Of a matrix with no more columns than rows, within an operation.
bool serves(const View& a);

bool eigh(const View& a, Index first, Index count, const View& values, bool vectors);
bool eig(const View& a, const View& values, const View& vectors);
bool svd(const View& a, const View& values, const View& u, const View& v);

}  // namespace eigenlift::detail::cpu::lapack
