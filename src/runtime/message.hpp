// The text of errors.
#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "eigenlift/core/errors.hpp"
#include "eigenlift/core/view.hpp"

namespace eigenlift::detail {

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

inline std::string shape(Index rows, Index cols) { return message(rows, " x ", cols); }

template <class Matrix>
std::string shape(const Matrix& matrix) {
  return shape(matrix.rows, matrix.cols);
}

}  // namespace eigenlift::detail
