// Reads a table of numbers as people, spreadsheets, R and pandas save it. ../README.md gives the rules.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

struct Table {
  Eigen::MatrixXd numbers;  ///< Two rows or more, all finite.
  /// For each row its place in the file's rows, from 1, and its first text, as in `3 'Alaska'`. Safe to print.
  std::vector<std::string> row_names;
};

/// The columns in a list such as "2-5,7,height", or with no list, every column of numbers but an index. Whatever else
/// is left out gets a note on standard error: headers, columns of text, and rows with missing values. Throws, naming
/// the line and the cause, at a cell or a row that is damaged or ambiguous.
Table read_points(const std::string& path, const std::optional<std::string>& columns);

/// The same for points in space: the three columns listed, or those named x, y and z, or the first three of numbers.
Eigen::MatrixXd read_xyz(const std::string& path, const std::optional<std::string>& columns);

/// The same for a table of a known shape: throws unless it has this many columns of numbers.
Eigen::MatrixXd read_table(const std::string& path, Eigen::Index columns);
