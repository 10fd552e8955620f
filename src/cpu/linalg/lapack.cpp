#include "src/cpu/linalg/lapack.hpp"

#include <cmath>
#include <limits>
#include <string>
#include <tuple>

#include "src/cpu/linalg/openblas.hpp"
#include "src/runtime/device.hpp"
#include "src/runtime/host_memory.hpp"
#include "src/runtime/message.hpp"
#include "src/runtime/parallel.hpp"
#include "src/runtime/portable.hpp"

namespace eigenlift::detail::cpu::lapack {
namespace {

/// A matrix with a spare column, since OpenBLAS's complex gemv reads one element past a strided vector.
struct Scratch : View {
  Scratch(ScalarType scalar, Index height, Index width = 1)
      : View{nullptr, scalar, height, width, 1, height},
        memory(allocate_host(static_cast<std::size_t>((size() + rows + 1) * size_of(type)))) {
    if (!memory) throw OutOfMemory(message("the host has no room for ", bytes(), " bytes of LAPACK's workspace"));
    data = memory.get();
  }

  Block memory;
};

/// Fortran takes everything by address, and sizes as int.
void* held(const View& matrix) { return matrix.data; }
int held(Index size) { return static_cast<int>(size); }
char held(char flag) { return flag; }
void* address(void* data) { return data; }
void* address(int& size) { return &size; }
void* address(char& flag) { return &flag; }
template <class>
using Address = void*;

/// Calls the routine of that name for a's scalar, and returns whether it succeeded.
template <class... Arguments>
bool call(const View& a, const char* name, const Arguments&... arguments) {
  const char* const prefix = is_complex_type(a.type) ? (is_single(a.type) ? "c" : "z") : is_single(a.type) ? "s" : "d";
  using Routine = void (*)(Address<Arguments>..., int*, Index, Index);
  const auto routine = reinterpret_cast<Routine>(openblas::routine((std::string(prefix) + name + '_').c_str()));
  std::tuple values{held(arguments)...};
  int info = 0;
  // The lengths of up to two flags come last.
  const auto task = [&] { std::apply([&](auto&... value) { routine(address(value)..., &info, 1, 1); }, values); };
  return openblas::run(threads(a.size(), a.cols), task) && info == 0;
}

/// Calls `solve(work, size)` to learn the size of the workspace, and then with one.
template <class Solve>
bool with_workspace(const View& a, const Solve& solve) {
  const Scratch answer(a.type, 1);
  if (!solve(answer, Index{-1})) return false;
  const double wanted = is_single(a.type) ? *static_cast<float*>(answer.data) : *static_cast<double*>(answer.data);
  const auto size = static_cast<Index>(std::ceil(wanted * (1 + 0x1p-22)));  // A float may have rounded it down.
  return solve(Scratch(a.type, a.rows, size / a.rows + 1), size);
}

/// Real geev gives a conjugate pair of vectors as two columns: their real part, and the first's imaginary part.
template <class Real>
void unpack_pairs(const View& parts, const View& packed, const View& values, const View& vectors) {
  const Strided<const Real> part(parts);
  const Strided<const Real> from(packed);
  const Strided<std::complex<Real>> to(vectors);
  for (Index j = 0; j < parts.rows; ++j) {
    const Real imaginary = part(j, 1);
    Strided<std::complex<Real>>{values}(j, 0) = {part(j, 0), imaginary};
    for (Index i = 0; i < vectors.rows && !vectors.empty(); ++i)
      to(i, j) = imaginary < 0 ? std::conj(to(i, j - 1)) : std::complex(from(i, j), imaginary > 0 ? from(i, j + 1) : 0);
  }
}

}  // namespace

int threads(Index size, Index shorter) {
  constexpr Index most_size = std::numeric_limits<int>::max() / 8;  // A workspace has up to five times as many entries.
  constexpr Index least_work = 32 * 32 * 32;
  if (size > most_size || size * shorter < least_work || !openblas::is_usable()) return 0;
  // OpenMP's idle threads spin for some milliseconds, and OpenBLAS's would wait for their cores meanwhile.
  constexpr Index least_shared_work = 600 * 600 * 600;
  return size * shorter < least_shared_work ? 1 : threads_for(static_cast<double>(size * shorter) / 200);
}

bool serves(const View& a) { return !current_device().paths.no_lapack && threads(a.size(), a.cols) > 0; }

bool eigh(const View& a, Index first, Index count, const View& values, bool vectors) {
  const Index n = a.rows;
  const char job = vectors ? 'V' : 'N';
  const Scratch all(values.type, n);
  const Scratch integers(ScalarType::int32, 5 * n + 3);
  const bool converged = with_workspace(a, [&](const View& work, Index size) {
    if (!is_complex_type(a.type))
      return call(a, "syevd", job, 'L', n, a, a.col_stride, all, work, size, integers, integers.rows);
    const Scratch reals(values.type, n, vectors ? 2 * n + 6 : 1);
    return call(a, "heevd", job, 'L', n, a, a.col_stride, all, work, size, reals, reals.size(), integers,
                integers.rows);
  });
  copy_on_host(all.block(first, 0, count, 1), values.block(0, 0, count, 1));
  for (Index j = 0; vectors && first > 0 && j < count; ++j)
    copy_on_host(a.block(0, first + j, n, 1), a.block(0, j, n, 1));
  return converged;
}

bool eig(const View& a, const View& values, const View& vectors) {
  const Index n = a.rows;
  const char job = vectors.empty() ? 'N' : 'V';
  const Scratch parts(real_type(a.type), n, 2);
  if (is_complex_type(a.type)) {
    return with_workspace(a, [&](const View& work, Index size) {
      return call(a, "geev", 'N', job, n, a, a.col_stride, values, View(), n, vectors, n, work, size, parts);
    });
  }
  const Scratch packed(a.type, n, vectors.cols);
  const bool converged = with_workspace(a, [&](const View& work, Index size) {
    return call(a, "geev", 'N', job, n, a, a.col_stride, parts, parts.block(0, 1, n, 1), View(), n, packed, n, work,
                size);
  });
  if (converged) (is_single(a.type) ? unpack_pairs<float> : unpack_pairs<double>)(parts, packed, values, vectors);
  return converged;
}

bool svd(const View& a, const View& values, const View& u, const View& v) {
  const Index m = a.rows;
  const Index n = a.cols;
  const char job = u.empty() ? 'N' : 'S';
  const Scratch adjoint(a.type, n, u.empty() ? 0 : n);
  const Scratch integers(ScalarType::int32, 8 * n);
  const bool converged = with_workspace(a, [&](const View& work, Index size) {
    if (!is_complex_type(a.type))
      return call(a, "gesdd", job, m, n, a, a.col_stride, values, u, m, adjoint, n, work, size, integers);
    const Scratch padded(a.type, m, n);
    const Scratch reals(values.type, n, u.empty() ? 7 : std::max(5 * n + 5, 2 * (m + n) + 1));
    if (size > 0) copy_on_host(a, padded);
    return call(a, "gesdd", job, m, n, padded, m, values, u, m, adjoint, n, work, size, reals, integers);
  });
  if (converged && !v.empty()) copy_on_host(adjoint.adjoint(), v);
  return converged;
}

}  // namespace eigenlift::detail::cpu::lapack
