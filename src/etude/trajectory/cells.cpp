#include "etude/trajectory/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <chrono>
#include <limits>

namespace etude {
namespace {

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

/// "2024-03-01T12:00:00.25+01:00", also with a space for the T, or without the date.
std::optional<double> iso_time(std::string_view text) {
  namespace chrono = std::chrono;
  double seconds = 0.0;
  if ((has_shape(text, "0000-00-00") || has_shape(text, "0000/00/00")) && text.size() > 11) {
    const auto date = chrono::year(100 * two_digits(text, 0) + two_digits(text, 2)) /
                      two_digits(text, 5) / two_digits(text, 8);
    if (!date.ok() || (text[10] != 'T' && text[10] != ' ')) return {};
    seconds = 86400.0 * static_cast<double>(chrono::sys_days(date).time_since_epoch().count());
    text.remove_prefix(11);
  }
  if (!has_shape(text, "00:00:00")) return {};
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,", 8), text.size());
  const auto second = plain_number(text.substr(6, end - 6), end > 8 && text[8] == ',' ? ',' : '.');
  const auto zone = zone_offset(trimmed(text.substr(end)));
  if (!second || !zone) return {};
  return seconds + (3600 * two_digits(text, 0) + 60 * two_digits(text, 3) - *zone) + *second;
}

}  // namespace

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
  if (const auto value = iso_time(cell)) return value;

  double sign = 1.0;
  if (constexpr std::string_view minus = "\xE2\x88\x92"; cell.starts_with(minus)) {
    sign = -1.0;
    cell.remove_prefix(minus.size());
  } else if (cell.starts_with('+')) {
    cell.remove_prefix(1);
  }
  if (cell.empty()) return {};
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  auto value = plain_number(cell, decimal_mark);
  if (!value && !might_group_thousands(cell, other_mark)) value = plain_number(cell, other_mark);
  if (!value) return {};
  return sign * *value;
}

void RowReader::skip_blanks() {
  while (!rest_.empty() && (rest_[0] == ' ' || (rest_[0] == '\t' && separator_ != '\t'))) {
    rest_.remove_prefix(1);
  }
}

std::optional<std::string_view> RowReader::take_quoted() {
  // A stray quote must not swallow the rows below it, so one that is not closed soon is plain text.
  constexpr std::size_t longest = 4096;
  const std::string_view before = rest_;
  const std::string_view ahead = rest_.substr(0, longest);
  std::size_t close = ahead.find('"', 1);
  while (close != std::string_view::npos && ahead.substr(close).starts_with("\"\"")) {
    close = ahead.find('"', close + 2);
  }
  if (close == std::string_view::npos) return {};
  rest_.remove_prefix(close + 1);
  if (separator_ != ' ') skip_blanks();
  if (!rest_.empty() && rest_[0] != separator_ && !is_line_end(rest_[0])) {
    rest_ = before;
    return {};
  }
  const std::string_view cell = ahead.substr(1, close - 1);
  next_line_ += static_cast<int>(std::ranges::count(cell, '\n'));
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

}  // namespace etude
