#include "records.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>

namespace {

/// What libcsv's callbacks gather. Cells are made outside them, so that their exceptions never cross C code.
struct Pending {
  char separator;
  std::vector<std::string> fields;
  bool complete = false;
};

void end_field(void* text, std::size_t size, void* state) {
  auto& pending = *static_cast<Pending*>(state);
  if (size > 0 || pending.separator != ' ') pending.fields.emplace_back(static_cast<const char*>(text), size);
}

void end_record(int /*terminator*/, void* state) { static_cast<Pending*>(state)->complete = true; }

}  // namespace

std::vector<Record> split_records(std::string text, char separator) {
  if (separator == ' ') std::replace(text.begin(), text.end(), '\t', ' ');
  text += '\n';
  constexpr unsigned char options = CSV_REPALL_NL | CSV_APPEND_NULL;
  csv_parser parser;
  csv_init(&parser, options);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);

  std::vector<Record> records;
  Pending pending{separator, {}};
  std::size_t first_line = 1, line = 1;
  // libcsv does not count lines, so it gets one at a time.
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t end = rest.find_first_of("\r\n");
    const std::size_t length = end + (rest.substr(end, 2) == "\r\n" ? 2 : 1);
    // A stray quote is harmless within a line, but across lines it would swallow rows.
    csv_set_opts(&parser, line == first_line ? options : options | CSV_STRICT);
    const bool parsed = csv_parse(&parser, rest.data(), length, end_field, end_record, &pending) == length;
    if (!parsed && csv_error(&parser) != CSV_EPARSE) throw std::bad_alloc();
    rest.remove_prefix(length);
    ++line;
    if (!parsed) break;
    if (!pending.complete) continue;
    const auto& fields = pending.fields;
    if (std::any_of(fields.begin(), fields.end(), [](const std::string& field) { return !field.empty(); }))
      records.push_back({first_line, std::vector<Cell>(fields.begin(), fields.end())});
    pending = {separator, {}};
    first_line = line;
  }
  if (line != first_line) records.push_back({first_line, {}, true});
  return records;
}
