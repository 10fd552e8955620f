#include "sheet.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace {

using std::size_t;
using std::to_string;
using Records = std::vector<Record>;

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails only here.
  if (file.fail()) throw std::runtime_error("cannot read " + path + ": " + std::strerror(errno));
  std::ostringstream stream;
  stream << file.rdbuf();
  std::string text = stream.str();
  if (text.find('\0') != std::string::npos)
    throw std::runtime_error(path + " has NUL bytes, as UTF-16, workbooks and archives do; save it as CSV in UTF-8");
  if (text.compare(0, 3, "\xEF\xBB\xBF") == 0) text.erase(0, 3);
  return text;
}

bool is_empty(const Cell& cell) { return cell.text.empty(); }

size_t count_filled(const Record& record) {
  return record.cells.size() - std::count_if(record.cells.begin(), record.cells.end(), is_empty);
}

bool has_number(const Record& record) {
  return std::any_of(record.cells.begin(), record.cells.end(), [](const Cell& cell) { return cell.is_numeric(); });
}

struct Vote {
  size_t width = 0, rows = 0;
};

/// The width that most rows with numbers can have. Tabs may be doubled to align columns, so a row of them also votes
/// for its width without the empty cells. A tie goes to the wider, which takes those for missing values.
Vote usual_width(const Records& records, char separator) {
  std::map<size_t, size_t> votes;
  for (const Record& record : records) {
    if (!has_number(record)) continue;
    ++votes[record.cells.size()];
    if (separator == '\t' && count_filled(record) < record.cells.size()) ++votes[count_filled(record)];
  }
  Vote best;
  for (const auto& [width, rows] : votes) {
    if (rows >= best.rows) best = {width, rows};
  }
  return best;
}

/// The first separator that frees numbers in about as many equal rows as any does. Commas and spaces come late, since
/// they also occur inside cells, and last comes none at all, for a single column.
char find_separator(const std::string& text) {
  constexpr size_t sample_bytes = 1 << 16;
  constexpr std::array<char, 6> separators = {'\t', ';', '|', ',', ' ', '\0'};
  const std::string sample = text.substr(0, text.find_first_of("\r\n", sample_bytes));
  std::array<size_t, separators.size()> rows = {};
  for (size_t k = 0; k < separators.size(); ++k) {
    const Vote vote = usual_width(split_records(sample, separators[k]), separators[k]);
    if (vote.width > 1 || separators[k] == '\0') rows[k] = vote.rows;
  }
  const size_t most = *std::max_element(rows.begin(), rows.end());
  for (size_t k = 0; k < separators.size(); ++k) {
    if (2 * rows[k] > most) return separators[k];
  }
  return ',';
}

/// Removes the empty cells that only doubled tabs and trailing separators make, and returns the table's width.
size_t trim_records(Records& records, char separator) {
  const size_t usual = usual_width(records, separator).width;
  size_t width = 0;
  for (Record& record : records) {
    std::vector<Cell>& cells = record.cells;
    if (separator == '\t' && count_filled(record) == usual)
      cells.erase(std::remove_if(cells.begin(), cells.end(), is_empty), cells.end());
    const size_t used = cells.rend() - std::find_if_not(cells.rbegin(), cells.rend(), is_empty);
    if (used <= usual) width = std::max(width, used);
  }
  for (Record& record : records) {
    while (record.cells.size() > width && is_empty(record.cells.back())) record.cells.pop_back();
  }
  return width;
}

/// Whether the cells from `first` on are 0, 1, 2 …, the names that pandas gives to columns.
bool counts_columns(const Record& record, size_t first) {
  for (size_t j = first; j < record.cells.size(); ++j) {
    if (record.cells[j].text != to_string(j - first)) return false;
  }
  return record.cells.size() > 1;
}

/// Whether its numbers are two or more rising years, as in "country,1990,2000".
bool lists_years(const Record& record) {
  double last = 1800;
  size_t years = 0;
  for (const Cell& cell : record.cells) {
    if (!cell.is_numeric()) continue;
    if (cell.text.size() != 4 || !(cell.value > last && cell.value <= 2100)) return false;
    last = cell.value;
    ++years;
  }
  return years > 1;
}

/// How many records at the top are titles and headers, which have words where the rows have numbers. A damaged first
/// row is not among them, so that it is reported.
size_t count_headings(const Records& records, size_t width) {
  constexpr size_t sample_rows = 1000;
  Records sample;
  for (const Record& record : records) {
    if (sample.size() < sample_rows && record.cells.size() == width && has_number(record)) sample.push_back(record);
  }
  std::vector<size_t> numeric;
  for (size_t j = 0; j < width; ++j) {
    if (column_content(sample, j) == Content::numbers) numeric.push_back(j);
  }

  size_t headings = 0;
  bool named = false;  // Below a full header, "12x" is a damaged number and not a name.
  for (size_t i = 0; i + 1 < records.size(); ++i) {
    const Record& record = records[i];
    size_t words = 0, numbers = 0;
    for (const size_t j : numeric) {
      if (j >= record.cells.size() || record.cells[j].kind == Cell::missing) continue;
      const Cell& cell = record.cells[j];
      const bool damaged = named && cell.text.find_first_of("0123456789") != std::string::npos;
      ++(cell.kind == Cell::word && !damaged ? words : numbers);
    }
    const bool full = record.cells.size() == width;
    const bool numbered = (lists_years(record) && !lists_years(records[i + 1])) ||
                          (counts_columns(record, 1) && (is_empty(record.cells[0]) || (words > 0 && width > 2)));
    // Spreadsheets pad a title to the full width, and a row of units may have none for the numbers.
    const bool padded = numbers == 0 && (named ? is_empty(record.cells[0])
                                               : count_filled(record) == 1 && record.cells[0].kind == Cell::word);
    const bool counts_rest = record.cells.size() == 1 && record.cells[0].text == to_string(records.size() - i - 1);
    if (full ? words > numbers || padded || (numbered && !named) : words > 0 || !has_number(record) || counts_rest) {
      headings = i + 1;
      named = named || count_filled(record) == width;
    } else if (full && 2 * numbers > numeric.size()) {
      break;
    }
  }
  return headings;
}

/// Whether a heading with one cell fewer than the rows is a header without a name for column 1. A title can have that
/// many cells too, if it is one cell or is split at spaces; then column 1 must not have fractions.
bool is_short_header(const Record& heading, const Sheet& sheet) {
  const std::string& first = heading.cells[0].text;
  if (heading.cells.size() + 1 != sheet.width() || first[0] == '#') return false;
  if (heading.cells.size() == 1 && first == to_string(sheet.rows.size())) return false;
  if (sheet.separator != ' ' && sheet.width() > 2) return true;
  return (sheet.separator == ' ' || first.find(' ') == std::string::npos) &&
         std::none_of(sheet.rows.begin(), sheet.rows.end(), [](const Record& row) {
           return row.cells[0].is_numeric() && row.cells[0].text.find_first_of(".,") != std::string::npos;
         });
}

/// Names the columns by the fullest heading of the right width, since rows of groups and of units have gaps.
void name_columns(Sheet& sheet, const Records& headings) {
  const Record* header = nullptr;
  for (const Record& heading : headings) {
    note(sheet.at(heading.line) + "skipped as a title or header, starting " + shown(heading.cells[0].text));
    const bool fits =
        heading.cells.size() == sheet.width() || (&heading == &headings.back() && is_short_header(heading, sheet));
    if (fits && (header == nullptr || count_filled(heading) > count_filled(*header))) header = &heading;
  }
  if (header != nullptr) {
    const size_t unnamed = sheet.width() - header->cells.size();
    for (size_t j = unnamed; j < sheet.width(); ++j) sheet.names[j] = header->cells[j - unnamed].text;
    sheet.has_index = sheet.names[0].empty();
  } else if (!headings.empty() && sheet.separator != ' ' && headings.back().cells.size() > sheet.width()) {
    throw sheet.fault(headings.back().line, "the header has " + to_string(headings.back().cells.size()) +
                                                " names, but the rows have " + to_string(sheet.width()) + " cells");
  }
}

}  // namespace

Sheet::Sheet(std::string file) : path(std::move(file)) {
  std::string text = read_text(path);
  separator = find_separator(text);
  rows = split_records(std::move(text), separator);
  if (!rows.empty() && rows.back().unclosed)
    throw fault(rows.back().line, "a quote opens here and does not close at the end of a cell; close it, or remove it");
  rows.erase(std::remove_if(rows.begin(), rows.end(), [](const Record& row) { return count_filled(row) == 0; }),
             rows.end());
  names.resize(trim_records(rows, separator));
  if (width() == 0) throw std::runtime_error(path + " has no rows of numbers");

  const auto first_row = rows.begin() + count_headings(rows, width());
  const Records headings(rows.begin(), first_row);
  rows.erase(rows.begin(), first_row);
  name_columns(*this, headings);
  if (headings.empty() && (counts_columns(rows[0], 0) || (width() > 2 && counts_columns(rows[0], 1))))
    note(at(rows[0].line) + "read as data; if it numbers the columns, remove it");

  static const std::set<std::string> totals = {"total", "totals", "total:", "grand total", "sum", "mean", "average"};
  const std::string& last = std::find_if_not(rows.back().cells.begin(), rows.back().cells.end(), is_empty)->text;
  if (rows.size() > 1 && totals.count(lowercase(last)) > 0) {
    note(at(rows.back().line) + "skipped as a summary; to keep it, rename " + shown(last));
    rows.pop_back();
  }
  for (const Record& row : rows) {
    if (row.cells.size() != width())
      throw fault(row.line, "most rows have " + to_string(width()) + " cells, but this one has " +
                                to_string(row.cells.size()) + ", starting " + shown(row.cells[0].text));
  }
}

Content column_content(const Records& rows, size_t column) {
  size_t words = 0, numbers = 0;
  for (const Record& row : rows) {
    const Cell::Kind kind = row.cells[column].kind;
    if (kind != Cell::missing) ++(kind == Cell::word ? words : numbers);
  }
  if (words + numbers == 0) return Content::nothing;
  return words >= 3 * numbers ? Content::text : Content::numbers;  // Among codes, a few such as 0E8 look like numbers.
}

void note(const std::string& text) { std::fprintf(stderr, "%s\n", text.c_str()); }
