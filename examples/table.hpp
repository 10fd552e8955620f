// Reads a table of comma-separated numbers with no header.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// Skips blank lines. Throws, naming the line and the value, at anything else that is not `columns` finite numbers.
inline Eigen::MatrixXf read_table(const std::string& path, Eigen::Index columns) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  std::vector<float> values;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const auto fault = [&](const std::string& what) {
      return std::runtime_error((path + ", line ").append(std::to_string(number)).append(": ").append(what));
    };
    std::string_view rest = line;
    if (number == 1 && rest.substr(0, 3) == "\xEF\xBB\xBF") rest.remove_prefix(3);  // A spreadsheet's UTF-8 mark.
    if (trimmed(rest).empty()) continue;
    if (const Eigen::Index found = std::count(rest.begin(), rest.end(), ',') + 1; found != columns)
      throw fault(std::to_string(columns) + " comma-separated numbers are needed, but it has " + std::to_string(found));
    for (Eigen::Index column = 1; column <= columns; ++column) {
      const std::string_view field = trimmed(rest.substr(0, rest.find(',')));
      rest.remove_prefix(rest.find(',') + 1);
      const char* const last = field.data() + field.size();
      const auto [end, error] = std::from_chars(field.data(), last, values.emplace_back());
      if (error != std::errc() || end != last || !std::isfinite(values.back()))
        throw fault("'" + std::string(field) + "' in column " + std::to_string(column) +
                    " is not a plain finite number");
    }
  }
  const Eigen::Index rows = static_cast<Eigen::Index>(values.size()) / columns;
  if (rows < 2) throw std::runtime_error(path + " has fewer than two rows");
  return Eigen::Map<Eigen::MatrixXf>(values.data(), columns, rows).transpose();
}
