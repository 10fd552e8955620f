// Splits delimited text into records, with libcsv.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cell.hpp"

struct Record {
  std::size_t line = 0;     ///< Where it starts, from 1.
  std::vector<Cell> cells;  ///< Unquoted and trimmed.
  bool unclosed = false;    ///< Whether a stray quote runs on into other lines. Such a record is the last.
};

/// The records that are not empty. If the separator is a space, any run of spaces and tabs counts as one.
std::vector<Record> split_records(std::string text, char separator);
