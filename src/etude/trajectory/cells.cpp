#include "etude/trajectory/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "etude/trajectory/quantities.hpp"

namespace etude::trajectory {
namespace {

constexpr std::string_view minus_sign = "\xE2\x88\x92";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

std::optional<double> plain_number(std::string_view text, char mark) {
  double value = 0.0;
  const char* const end = text.data() + text.size();
  const fast_float::parse_options format(fast_float::chars_format::general, mark);
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, format);
  if (result.ptr != end || result.ec != std::errc() || text.back() == ',') return {};
  return value;
}

bool might_group_thousands(std::string_view text, char mark) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t at = text.find(mark);
  return at >= 1 && at <= 3 && text.size() == at + 4 && text[0] != '0' && is_digit(text[at + 2]) &&
         is_digit(text[at + 1]);
}

/// A spreadsheet's 1,250.5 or 1.250,5, or 1 250 with a fixed space: what is no decimal mark there
/// can only group thousands.
std::optional<double> grouped_number(std::string_view text) {
  const std::size_t first = text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0);
  if (first == 0 || first > 4 || text[0] == '0') return {};
  for (const std::string_view group : {",", ".", "'", "\u00A0", "\u202F"}) {
    std::string digits(text.substr(0, first));
    std::string_view rest = text.substr(first);
    while (rest.starts_with(group) && rest.size() >= group.size() + 3) {
      digits += rest.substr(group.size(), 3);
      rest.remove_prefix(group.size() + 3);
    }
    const bool has_mark = rest.find_first_of(".,") == 0 && !rest.starts_with(group);
    const bool could_be_mark = group == "," || group == ".";
    if (digits.size() == first || !(has_mark || (rest.empty() && !could_be_mark))) continue;
    return plain_number(digits.append(rest), has_mark ? rest[0] : '.');
  }
  return {};
}

/// Whether `text` begins as `pattern` does, in which 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::equal(pattern.begin(), pattern.end(), text.begin(), [](char wanted, char is) {
           return wanted == '0' ? is_digit(is) : wanted == is;
         });
}

int two_digits(std::string_view text, std::size_t at) {
  return 10 * (text[at] - '0') + (text[at + 1] - '0');
}

/// Seconds east of UTC, from "", "Z", "+01", "+0100" or "+01:00".
std::optional<int> zone_offset(std::string_view zone) {
  if (zone.empty() || zone == "Z" || zone == "UTC") return 0;
  if (zone[0] != '+' && zone[0] != '-') return {};
  for (const std::string_view shape : {"00", "0000", "00:00"}) {
    if (zone.size() != shape.size() + 1 || !has_shape(zone.substr(1), shape)) continue;
    const int minutes = shape.size() > 2 ? two_digits(zone, zone.size() - 2) : 0;
    return (zone[0] == '-' ? -60 : 60) * (60 * two_digits(zone, 1) + minutes);
  }
  return {};
}

/// Takes "2024-03-01T" or "2 days " off the text, and gives its days since 1970, or its count.
std::optional<double> take_days(std::string_view& text) {
  namespace chrono = std::chrono;
  if ((has_shape(text, "0000-00-00") || has_shape(text, "0000/00/00")) && text.size() > 11) {
    const auto date = chrono::year(100 * two_digits(text, 0) + two_digits(text, 2)) /
                      two_digits(text, 5) / two_digits(text, 8);
    if (!date.ok() || (text[10] != 'T' && text[10] != ' ')) return {};
    text.remove_prefix(11);
    return static_cast<double>(chrono::sys_days(date).time_since_epoch().count());
  }
  const std::size_t word = text.find(" day");
  if (word == std::string_view::npos) return 0.0;
  const auto days = plain_number(text.substr(0, word), '.');
  text.remove_prefix(std::min(text.find_first_not_of("days, +", word), text.size()));
  return days;
}

/// Two stray quotes must not swallow the rows between them. A remark is short, or has lines that do
/// not begin as rows of numbers do.
bool swallows_rows(std::string_view quoted, char separator) {
  constexpr std::size_t short_remark = 4096;
  if (quoted.size() <= short_remark) return false;
  std::size_t lines = 0;
  std::size_t rows = 0;
  for (std::size_t at = 0; (at = quoted.find('\n', at)) != std::string_view::npos; ++lines) {
    const std::string_view line = quoted.substr(at + 1, quoted.find('\n', at + 1) - at - 1);
    const std::size_t end = line.find(separator);
    if (end > 0 && end < line.size() && number_in(line.substr(0, end), '.')) ++rows;
    ++at;
  }
  return 2 * rows > lines;
}

}  // namespace

std::optional<double> clock_seconds_in(std::string_view cell) {
  if (cell.find(':') == std::string_view::npos) return {};
  const auto days = take_days(cell);
  const std::size_t colon = cell.find_first_not_of("0123456789");
  if (!days || colon == std::string_view::npos || !has_shape(cell.substr(colon), ":00:00")) {
    return {};
  }
  const auto hours = plain_number(cell.substr(0, colon), '.');
  const int minutes = two_digits(cell, colon + 1);
  cell.remove_prefix(colon + 4);
  const std::size_t end = std::min(cell.find_first_not_of("0123456789.,"), cell.size());
  const auto seconds = plain_number(cell.substr(0, end), end > 2 && cell[2] == ',' ? ',' : '.');
  const auto zone = zone_offset(trimmed(cell.substr(end)));
  if (!hours || !seconds || !zone) return {};
  return 86400 * *days + (3600 * *hours + 60 * minutes - *zone) + *seconds;
}

std::optional<Quantity> quantity_in(std::string_view cell, char decimal_mark) {
  if (cell.empty()) return {};
  const std::size_t sign = cell.starts_with(minus_sign) ? minus_sign.size() : 0;
  std::size_t end = cell.find_first_not_of("+-0123456789.,", sign);
  if (end == 0 || end == std::string_view::npos) return {};
  const std::size_t past_exponent = cell.find_first_not_of("+-0123456789", end + 1);
  if ((cell[end] == 'e' || cell[end] == 'E') && past_exponent > end + 1) end = past_exponent;
  if (end == std::string_view::npos) return {};
  const auto value = number_in(cell.substr(0, end), decimal_mark);
  const std::string_view unit = trimmed(cell.substr(end));
  if (!value || unit.empty() || is_digit(unit[0]) || unit[0] == ':') return {};
  return Quantity{*value, unit};
}

std::string_view after_label(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == 0 || at == std::string_view::npos) return {};
  const std::size_t quote = text[at - 1] == '"' ? 1 : 0;
  if (at > quote && !is_line_end(text[at - quote - 1])) return {};
  text.remove_prefix(std::min(at + label.size() + quote, text.size()));
  return text.find_first_of(",;\t") == 0 ? text.substr(0, text.find_first_of("\r\n")) : "";
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::optional<double> number_in(std::string_view cell, char decimal_mark) {
  if (cell.empty()) return std::numeric_limits<double>::quiet_NaN();
  if (const auto value = plain_number(cell, decimal_mark)) return value;
  if (const auto value = clock_seconds_in(cell)) return value;

  double sign = 1.0;
  if (cell.starts_with(minus_sign)) {
    sign = -1.0;
    cell.remove_prefix(minus_sign.size());
  } else if (cell.starts_with('+')) {
    cell.remove_prefix(1);
  }
  if (cell.empty()) return {};
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  auto value = plain_number(cell, decimal_mark);
  if (!value && !might_group_thousands(cell, other_mark)) value = plain_number(cell, other_mark);
  if (!value) value = grouped_number(cell);
  if (!value) return {};
  return sign * *value;
}

RowReader::RowReader(std::string_view text, char separator, int first_line)
    : rest_(text), separator_(separator) {
  for (; next_line_ < first_line && !rest_.empty(); ++next_line_) {
    rest_ = {std::ranges::find_if(rest_, is_line_end), rest_.end()};
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  }
}

void RowReader::skip_blanks() {
  while (!rest_.empty() && (rest_[0] == ' ' || (rest_[0] == '\t' && separator_ != '\t'))) {
    rest_.remove_prefix(1);
  }
}

std::optional<std::string_view> RowReader::take_quoted() {
  const std::string_view ahead = rest_;
  std::size_t close = ahead.find('"', 1);
  while (close != std::string_view::npos && ahead.substr(close).starts_with("\"\"")) {
    close = ahead.find('"', close + 2);
  }
  if (close == std::string_view::npos) return {};
  rest_.remove_prefix(close + 1);
  if (separator_ != ' ') skip_blanks();
  const std::string_view cell = ahead.substr(1, close - 1);
  const bool ends_cell = rest_.empty() || rest_[0] == separator_ || is_line_end(rest_[0]);
  if (!ends_cell || swallows_rows(cell, separator_)) {
    rest_ = ahead;
    return {};
  }
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (is_line_end(cell[i]) && !cell.substr(i).starts_with("\r\n")) ++next_line_;
  }
  return trimmed(cell);
}

std::string_view RowReader::take_cell() {
  skip_blanks();
  if (rest_.starts_with('"')) {
    if (const auto cell = take_quoted()) return *cell;
  }
  const char separator = separator_;
  const auto* const end = std::ranges::find_if(rest_, [separator](char letter) {
    return letter == separator || (letter <= '\r' && is_line_end(letter));
  });
  const std::string_view cell(rest_.begin(), end);
  rest_.remove_prefix(cell.size());
  return trimmed(cell);
}

bool RowReader::next_numbers(std::span<double> numbers, char decimal_mark) {
  if (decimal_mark == separator_) return false;
  const fast_float::parse_options format(fast_float::chars_format::general, decimal_mark);
  const char* at = rest_.data();
  const char* const end = at + rest_.size();
  for (double& number : numbers) {
    if (at == end) return false;
    const auto result = fast_float::from_chars_advanced(at, end, number, format);
    if (result.ec != std::errc() || result.ptr == end || result.ptr[-1] == ',') return false;
    at = result.ptr + 1;
    if (&number == &numbers.back() ? !is_line_end(at[-1]) : at[-1] != separator_) return false;
  }
  if (at != end && at[-1] == '\r' && *at == '\n') ++at;
  rest_ = {at, end};
  line_ = next_line_++;
  return true;
}

bool RowReader::next() {
  while (!rest_.empty()) {
    cells_.clear();
    line_ = next_line_;
    bool filled = false;
    for (bool more = true; more;) {
      const std::string_view cell = take_cell();
      filled = filled || !cell.empty();
      if (cells_.size() <= max_csv_columns) cells_.push_back(cell);
      more = rest_.starts_with(separator_);
      if (more) rest_.remove_prefix(1);
    }
    if (separator_ == ' ' && cells_.back().empty()) cells_.pop_back();
    complete_ = !rest_.empty();
    if (complete_) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++next_line_;
    if (filled) return true;
  }
  return false;
}

}  // namespace etude::trajectory
