// Tells what one cell of a table holds.
#pragma once

#include <string>

struct Cell {
  enum Kind {
    missing,    ///< Nothing, or a word such as NA.
    word,       ///< Any other text, dates included.
    number,     ///< With either decimal mark. It may be infinite, or NaN if it is beyond a double's range.
    formatted,  ///< A number as spreadsheets show it, such as $5, 12%, (3) or 1,234.5.
    several,    ///< Numbers with spaces between them.
  };

  explicit Cell(std::string field = "");
  bool is_numeric() const { return kind == number || kind == formatted; }

  std::string text;
  Kind kind = word;
  double value = 0;  ///< Of a number.
};

std::string lowercase(std::string text);

/// The user's text for a terminal: quoted, short, and with '?' for anything but printable UTF-8.
std::string shown(const std::string& text);
