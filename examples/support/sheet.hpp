// Finds the layout of a table: its separator, its width, its header and its rows.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "records.hpp"

/// A file as a grid of cells.
struct Sheet {
  /// Skips titles, headers and a last row of totals, with notes. Throws unless some rows remain, all equally wide.
  explicit Sheet(std::string file);

  std::size_t width() const { return names.size(); }
  std::string at(std::size_t line) const { return path + ", line " + std::to_string(line) + ": "; }
  std::runtime_error fault(std::size_t line, const std::string& cause) const {
    return std::runtime_error(at(line) + cause);
  }

  std::string path;
  char separator = ',';
  std::vector<Record> rows;
  std::vector<std::string> names;  ///< One for each column, empty if the header gives none.
  bool has_index = false;          ///< Whether the header passes over column 1, as R and pandas do for row names.
  bool any_width = false;          ///< Whether the program would take fewer or more columns, which messages then offer.
};

/// What most of a column is. A few words among numbers are mistakes, and do not make it `text`.
enum class Content { nothing, text, numbers };
Content column_content(const std::vector<Record>& rows, std::size_t column);

/// Prints a line on standard error.
void note(const std::string& text);
