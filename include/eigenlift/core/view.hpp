// Scalars and strided memory, described without templates so that they can cross into the compiled library.
#pragma once

#include <complex>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace eigenlift::detail {

using Index = std::ptrdiff_t;
static_assert(sizeof(Index) == 8, "eigenlift needs a 64-bit target");

enum class ScalarType : unsigned char { float32, float64, complex64, complex128, index, int32, boolean };

/// The scalars of points that stand for the floats of the same value. They travel in words of 32 bits: a contiguous
/// matrix of `float32`, where each word has the next coordinates of a point, the first lowest. The bits of each byte go
/// from the highest.
enum class Narrow : unsigned char { none, uint8, int8, half, bfloat16, bit };

constexpr int per_word(Narrow narrow) {
  if (narrow == Narrow::none) return 1;
  return narrow == Narrow::bit ? 32 : narrow == Narrow::uint8 || narrow == Narrow::int8 ? 4 : 2;
}

constexpr Index words_for(Narrow narrow, Index d) { return (d + per_word(narrow) - 1) / per_word(narrow); }

template <class T>
inline constexpr bool is_real = std::is_same_v<T, float> || std::is_same_v<T, double>;
template <class T>
inline constexpr bool is_complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
inline constexpr bool is_storable =
    is_real<T> || is_complex<T> || std::is_same_v<T, Index> || std::is_same_v<T, int> || std::is_same_v<T, bool>;

template <class T>
inline constexpr ScalarType scalar_type = std::is_same_v<T, float>                  ? ScalarType::float32
                                          : std::is_same_v<T, double>               ? ScalarType::float64
                                          : std::is_same_v<T, std::complex<float>>  ? ScalarType::complex64
                                          : std::is_same_v<T, std::complex<double>> ? ScalarType::complex128
                                          : std::is_same_v<T, int>                  ? ScalarType::int32
                                          : std::is_same_v<T, bool>                 ? ScalarType::boolean
                                                                                    : ScalarType::index;

enum class Field : unsigned char { real, complex, integer, boolean };

struct ScalarTraits {
  Index size;
  Field field;
  ScalarType real;     ///< The real type of this precision, or itself if it has no precision.
  ScalarType complex;  ///< Likewise.
};

constexpr ScalarTraits traits_of(ScalarType type) {
  // clang-format off
  switch (type) {
    case ScalarType::float32:    return {4,  Field::real,    type,                ScalarType::complex64};
    case ScalarType::float64:    return {8,  Field::real,    type,                ScalarType::complex128};
    case ScalarType::complex64:  return {8,  Field::complex, ScalarType::float32, type};
    case ScalarType::complex128: return {16, Field::complex, ScalarType::float64, type};
    case ScalarType::index:      return {8,  Field::integer, type,                type};
    case ScalarType::int32:      return {4,  Field::integer, type,                type};
    case ScalarType::boolean:    return {1,  Field::boolean, type,                type};
  }
  // clang-format on
  __builtin_unreachable();
}

constexpr Index size_of(ScalarType type) { return traits_of(type).size; }
constexpr ScalarType real_type(ScalarType type) { return traits_of(type).real; }
constexpr ScalarType complex_type(ScalarType type) { return traits_of(type).complex; }
constexpr bool is_single(ScalarType type) { return real_type(type) == ScalarType::float32; }
constexpr bool is_complex_type(ScalarType type) { return traits_of(type).field == Field::complex; }

/// Which half of a matrix is read, and whether its diagonal is read too or counts as ones.
enum class Triangle { lower, upper };
enum class Diagonal { stored, unit };

/// The bytes of one scalar, whose type is known from where it is used. All zeros is 0 in every type.
struct Number {
  alignas(16) unsigned char bytes[16] = {};

  template <class T>
  static Number of(const T& value) {
    Number number;
    std::memcpy(number.bytes, &value, sizeof(T));
    return number;
  }
  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
    return value;
  }
};

/// `count` equally shaped matrices in host or device memory. Strides count coefficients, and may be 0 or negative.
struct View {
  void* data = nullptr;
  ScalarType type = ScalarType::float32;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;
  Index col_stride = 0;
  Index count = 1;
  Index batch_stride = 0;
  bool conjugated = false;  ///< Reads give the conjugate of what is stored. Set for complex types only.

  Index size() const { return rows * cols * count; }
  Index bytes() const { return size() * size_of(type); }
  bool empty() const { return rows == 0 || cols == 0 || count == 0; }

  /// Whether the coefficients lie one after another, column by column and member by member.
  bool contiguous() const {
    return (rows <= 1 || row_stride == 1) && (cols <= 1 || col_stride == rows) &&
           (count <= 1 || batch_stride == rows * cols);
  }

  View block(Index row, Index col, Index height, Index width) const {
    View part = advanced(row * row_stride + col * col_stride);
    part.rows = height;
    part.cols = width;
    return part;
  }
  View members(Index first, Index number) const {
    View part = advanced(first * batch_stride);
    part.count = number;
    return part;
  }
  View member(Index k) const { return members(k, 1); }
  View transposed() const { return {data, type, cols, rows, col_stride, row_stride, count, batch_stride, conjugated}; }
  View conjugate() const {
    View other = *this;
    other.conjugated = !conjugated && is_complex_type(type);
    return other;
  }
  View adjoint() const { return transposed().conjugate(); }
  View diagonal() const {
    return {data, type, rows < cols ? rows : cols, 1, row_stride + col_stride, 0, count, batch_stride, conjugated};
  }
  /// This matrix as `number` matrices of `height` rows, stacked one below the other.
  View unstacked(Index number, Index height) const {
    return {data, type, height, cols, row_stride, col_stride, number, height * row_stride, conjugated};
  }

 private:
  View advanced(Index coefficients) const {
    View other = *this;
    if (data != nullptr) other.data = static_cast<std::byte*>(data) + coefficients * size_of(type);
    return other;
  }
};

}  // namespace eigenlift::detail
