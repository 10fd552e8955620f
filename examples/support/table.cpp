#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sheet.hpp"

namespace {

using std::size_t;
using std::to_string;
using Columns = std::vector<size_t>;  // From 0, though the user counts from 1.

std::string describe(const Sheet& sheet, size_t column) {
  return "column " + to_string(column + 1) + (sheet.names[column].empty() ? "" : " " + shown(sheet.names[column]));
}

/// The option that picks these columns, such as "--columns 1-3,5".
std::string option_for(const Columns& columns) {
  std::string list;
  for (size_t first = 0, last = 0; first < columns.size(); first = ++last) {
    while (last + 1 < columns.size() && columns[last + 1] == columns[last] + 1) ++last;
    list += (first > 0 ? "," : "") + to_string(columns[first] + 1);
    if (last > first) list += "-" + to_string(columns[last] + 1);
  }
  return "--columns " + list;
}

std::string how_to_leave_out(const Sheet& sheet, Columns columns, size_t column) {
  columns.erase(std::find(columns.begin(), columns.end(), column));
  return columns.empty() || !sheet.any_width ? "" : "; to leave the column out, pass " + option_for(columns);
}

/// The column with this number, or else with this name in any letter case.
std::optional<size_t> find_column(const Sheet& sheet, const std::string& word) {
  Columns named;
  for (size_t j = 0; j < sheet.width(); ++j) {
    if (word == to_string(j + 1)) return j;
    if (!word.empty() && lowercase(word) == lowercase(sheet.names[j])) named.push_back(j);
  }
  if (named.size() > 1) throw std::runtime_error("--columns: several are named " + shown(word) + "; give a number");
  return named.empty() ? std::nullopt : std::optional(named[0]);
}

Columns listed_columns(const Sheet& sheet, const std::string& list) {
  const std::vector<Record> records = split_records(list, ',');
  if (records.size() != 1 || records[0].unclosed) throw std::runtime_error("--columns needs a list, such as 2-5,7");
  Columns columns;
  for (const Cell& item : records[0].cells) {
    std::optional<size_t> first = find_column(sheet, item.text), last = first;
    if (const size_t dash = item.text.find('-'); !first && dash != std::string::npos) {
      first = find_column(sheet, item.text.substr(0, dash));
      last = dash + 1 == item.text.size() ? sheet.width() - 1 : find_column(sheet, item.text.substr(dash + 1));
    }
    if (!first || !last || *first > *last) {
      std::string choices = "1 to " + to_string(sheet.width());
      for (const std::string& name : sheet.names) choices += name.empty() ? "" : ", " + shown(name);
      throw std::runtime_error("--columns: " + shown(item.text) + " is not a column or a rising range; " + sheet.path +
                               " has " + choices);
    }
    for (size_t j = *first; j <= *last; ++j) {
      if (std::count(columns.begin(), columns.end(), j) > 0)
        throw std::runtime_error("--columns: " + describe(sheet, j) + " is listed twice");
      columns.push_back(j);
    }
  }
  return columns;
}

/// Whether column 1 is 0, 1, 2 … or 1, 2, 3 …
bool counts_rows(const std::vector<Record>& rows) {
  const double start = rows[0].cells[0].value == 0 ? 0 : 1;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].cells[0].kind != Cell::number || rows[i].cells[0].value != start + i) return false;
  }
  return rows.size() > 2;
}

Columns coordinate_columns(const Sheet& sheet) {
  Columns columns;
  for (size_t j = 0; j < sheet.width(); ++j) {
    const Content content = column_content(sheet.rows, j);
    if (content == Content::numbers) {
      columns.push_back(j);
    } else {
      note(sheet.path + ": left out " + describe(sheet, j) +
           (content == Content::text ? ", which is text" : ", which has no values"));
    }
  }
  if (columns.empty()) throw std::runtime_error(sheet.path + " has no column of numbers");
  if (columns.size() > 1 && columns[0] == 0 && (sheet.has_index || counts_rows(sheet.rows))) {
    note(sheet.path + ": left out " + describe(sheet, 0) +
         (sheet.has_index ? ", which has no name, like an index" : ", which counts the rows") +
         (sheet.any_width ? "; to keep it, pass " + option_for(columns) : ""));
    columns.erase(columns.begin());
  }
  return columns;
}

/// Those named x, y and z, or else the first three of numbers.
Columns spatial_columns(const Sheet& sheet) {
  Columns columns;
  for (const char* name : {"x", "y", "z"}) {
    if (const std::optional<size_t> column = find_column(sheet, name)) columns.push_back(*column);
  }
  if (columns.size() == 3) return columns;
  columns = coordinate_columns(sheet);
  if (columns.size() > 3) {
    columns.resize(3);
    note(sheet.path + ": took x, y and z as with " + option_for(columns) + "; pass others if those are wrong");
  }
  return columns;
}

/// Whether the mark at this place could group thousands, as in 12,345.
bool may_group(const std::string& text, size_t mark) {
  const size_t first = text.find_first_not_of("+-");
  return mark > first && mark - first <= 3 && text[first] != '0' && text.size() == mark + 4 &&
         text.find_first_of("eE") == std::string::npos;
}

/// Throws unless each cell is missing or a finite number, all have one decimal mark, and some number shows that this
/// mark does not group thousands.
void check_numbers(const Sheet& sheet, const Columns& columns) {
  std::string example;  // The first number with a mark.
  size_t example_line = 0;
  char mark = '\0';
  bool is_decimal = false;
  for (const Record& row : sheet.rows) {
    for (const size_t j : columns) {
      const Cell& cell = row.cells[j];
      if (cell.kind == Cell::missing) continue;
      if (cell.kind != Cell::number || !std::isfinite(cell.value))
        throw sheet.fault(row.line, describe(sheet, j) + " has " + shown(cell.text) +
                                        ", which is not a plain finite number; correct it, or write NA" +
                                        how_to_leave_out(sheet, columns, j));
      const size_t place = cell.text.find_first_of(".,");
      if (place == std::string::npos) continue;
      if (mark == '\0') {
        mark = cell.text[place];
        example = cell.text;
        example_line = row.line;
      }
      if (cell.text[place] != mark)
        throw sheet.fault(row.line, shown(cell.text) + " and " + shown(example) + " of line " +
                                        to_string(example_line) +
                                        " mix points and commas; use one decimal mark and no grouping");
      is_decimal = is_decimal || !may_group(cell.text, place);
    }
  }
  // Files with semicolons come from countries where a point groups thousands.
  if (!is_decimal && (mark == ',' || (mark == '.' && sheet.separator == ';')))
    throw sheet.fault(example_line, shown(example) +
                                        " may have decimals or thousands; save the table with commas between its "
                                        "columns, decimal points and no grouping");
}

/// The rows with a value in each of these columns.
std::vector<size_t> complete_rows(const Sheet& sheet, const Columns& columns) {
  std::vector<size_t> kept, gaps(sheet.width());
  size_t first_line = 0;
  for (size_t i = 0; i < sheet.rows.size(); ++i) {
    bool complete = true;
    for (const size_t j : columns) {
      if (sheet.rows[i].cells[j].kind != Cell::missing) continue;
      complete = false;
      ++gaps[j];
    }
    if (complete) kept.push_back(i);
    if (!complete && first_line == 0) first_line = sheet.rows[i].line;
  }
  if (first_line > 0) {
    const size_t worst = std::max_element(gaps.begin(), gaps.end()) - gaps.begin();
    note(sheet.path + ": left out " + to_string(sheet.rows.size() - kept.size()) + " of " +
         to_string(sheet.rows.size()) + " rows for missing values, the first on line " + to_string(first_line) + "; " +
         describe(sheet, worst) + " lacks " + to_string(gaps[worst]) + how_to_leave_out(sheet, columns, worst));
  }
  if (kept.size() < 2) throw std::runtime_error(sheet.path + " has fewer than two complete rows of numbers");
  return kept;
}

Table gather(const Sheet& sheet, const Columns& columns) {
  check_numbers(sheet, columns);
  const std::vector<size_t> kept = complete_rows(sheet, columns);
  size_t label = 0;
  while (label < sheet.width() && column_content(sheet.rows, label) != Content::text) ++label;

  Table table{Eigen::MatrixXd(kept.size(), columns.size()), {}};
  for (size_t i = 0; i < kept.size(); ++i) {
    const std::vector<Cell>& cells = sheet.rows[kept[i]].cells;
    for (size_t k = 0; k < columns.size(); ++k) table.numbers(i, k) = cells[columns[k]].value;
    table.row_names.push_back(to_string(kept[i] + 1) + (label < cells.size() ? " " + shown(cells[label].text) : ""));
  }
  return table;
}

}  // namespace

Table read_points(const std::string& path, const std::optional<std::string>& columns) {
  Sheet sheet(path);
  sheet.any_width = true;
  return gather(sheet, columns ? listed_columns(sheet, *columns) : coordinate_columns(sheet));
}

Eigen::MatrixXd read_xyz(const std::string& path, const std::optional<std::string>& columns) {
  const Sheet sheet(path);
  const Columns picked = columns ? listed_columns(sheet, *columns) : spatial_columns(sheet);
  if (picked.size() != 3)
    throw std::runtime_error(path + " needs three columns, x, y and z, not " + to_string(picked.size()));
  return gather(sheet, picked).numbers;
}

Eigen::MatrixXd read_table(const std::string& path, Eigen::Index columns) {
  const Sheet sheet(path);
  Columns picked(columns);
  std::iota(picked.begin(), picked.end(), 0);
  if (sheet.width() != picked.size()) picked = coordinate_columns(sheet);
  if (picked.size() != static_cast<size_t>(columns))
    throw std::runtime_error(path + " has " + to_string(picked.size()) + " columns of numbers, but " +
                             to_string(columns) + " are needed");
  return gather(sheet, picked).numbers;
}
