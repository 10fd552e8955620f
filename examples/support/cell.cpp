#include "cell.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <regex>
#include <set>

Cell::Cell(std::string field) : text(std::move(field)) {
  text.erase(text.find_last_not_of(' ') + 1).erase(0, text.find_first_not_of(' '));

  std::string digits = lowercase(text);
  static const std::set<std::string> absent = {"", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"};
  if (absent.count(digits) > 0) {
    kind = missing;
    return;
  }

  std::replace(digits.begin(), digits.end(), ',', '.');
  const bool plus = digits[0] == '+' && digits[1] != '-';
  value = std::nan("");
  const auto [end, error] = std::from_chars(digits.data() + (plus ? 1 : 0), digits.data() + digits.size(), value);

  constexpr std::size_t longest = 200;  // std::regex takes stack for each character.
  static const std::string sign = "([-+()<>%$ ]|\u2212|€|£|¥|\u00A0)*", group = "([.' ]|\u2019|\u00A0|\u202F)";
  static const std::regex one(sign + R"(\d+()" + group + R"(\d{3})*(\.\d+)?)" + sign);
  static const std::regex many(R"([-+.]*\d[-+.e\d]*(\s+[-+.]*\d[-+.e\d]*)+)");
  if (error != std::errc::invalid_argument && *end == '\0') {
    kind = number;
  } else if (digits.size() <= longest && std::regex_match(digits, one)) {
    kind = formatted;
  } else if (digits.size() <= longest && std::regex_match(digits, many)) {
    kind = several;
  }
}

std::string lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string shown(const std::string& text) {
  constexpr int longest = 40;
  // One character, which is captured if it is printable.
  static const std::regex character(
      "\xC2[\x80-\x9F]|\xE2\x80[\xA8-\xAE]|\xE2\x81[\xA6-\xA9]|"  // Controls, line breaks and changes of direction.
      "([ -~]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2}|[\xF0-\xF4][\x80-\xBF]{3})|[\\s\\S]");
  std::string result = "'";
  std::sregex_iterator next(text.begin(), text.end(), character), end;
  for (int k = 0; k < longest && next != end; ++k, ++next) result += (*next)[1].matched ? next->str() : "?";
  return result + (next == end ? "'" : "...'");
}
