#include "etude/trajectory/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "etude/base/error.hpp"
#include "etude/trajectory/cells.hpp"

namespace etude {
namespace {

constexpr std::size_t sample_bytes = 1 << 20;
constexpr std::size_t sample_rows = 1000;
constexpr std::size_t sample_data_rows = 50;

struct SampleRow {
  int line;
  std::vector<std::string_view> cells;
  std::vector<bool> numeric = {};
  std::size_t numbers = 0;
  std::size_t words = 0;
};

struct Sample {
  char separator;
  std::vector<SampleRow> rows = {};
  std::size_t typical_numbers = 0;  ///< in a row that has any
  std::size_t all_numbers = 0;
  int commas_over_points = 0;
};

Sample take_sample(std::string_view text, char separator) {
  Sample sample{separator};
  std::vector<std::size_t> counts;
  RowReader reader(text.substr(0, sample_bytes), separator);
  while (sample.rows.size() < sample_rows && counts.size() < sample_data_rows && reader.next()) {
    SampleRow& row = sample.rows.emplace_back(SampleRow{reader.line(), reader.cells()});
    for (const std::string_view cell : row.cells) {
      const bool numeric = !cell.empty() && (number_in(cell, '.') || number_in(cell, ','));
      row.numeric.push_back(numeric);
      if (!cell.empty()) ++(numeric ? row.numbers : row.words);
      if (!numeric) continue;
      sample.commas_over_points +=
          static_cast<int>(std::ranges::count(cell, ',') - std::ranges::count(cell, '.'));
    }
    if (row.numbers > 0 && !row.cells[0].starts_with('#')) counts.push_back(row.numbers);
  }
  std::ranges::sort(counts);
  if (!counts.empty()) sample.typical_numbers = counts[counts.size() / 2];
  for (const std::size_t count : counts) sample.all_numbers += count;
  return sample;
}

/// The separator is the one that yields the most numbers.
Sample best_sample(std::string_view text) {
  Sample best = take_sample(text, '\t');
  for (const char separator : {';', ',', '|', ' '}) {
    Sample sample = take_sample(text, separator);
    if (sample.all_numbers > best.all_numbers) best = std::move(sample);
  }
  return best;
}

/// The first row that has a typical row's numbers, and no word where most rows have a number.
std::size_t first_data_row(const Sample& sample) {
  std::vector<int> votes(max_csv_columns + 1);
  for (const SampleRow& row : sample.rows) {
    if (row.numbers < sample.typical_numbers) continue;
    for (std::size_t i = 0; i < row.cells.size(); ++i) votes[i] += row.numeric[i] ? 1 : -1;
  }
  const auto is_data = [&](const SampleRow& row) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (votes[i] > 0 && !row.numeric[i] && !row.cells[i].empty()) return false;
    }
    return row.numbers >= sample.typical_numbers && !row.cells[0].starts_with('#');
  };
  return static_cast<std::size_t>(std::ranges::find_if(sample.rows, is_data) - sample.rows.begin());
}

std::string_view unbracketed(std::string_view text) {
  const bool bracketed = (text.starts_with('[') && text.ends_with(']')) ||
                         (text.starts_with('(') && text.ends_with(')'));
  return bracketed ? trimmed(text.substr(1, text.size() - 2)) : text;
}

bool is_unit(std::string_view cell) {
  static constexpr std::array<std::string_view, 33> known{
      "",   "s",   "sec", "seconds", "ms", "us",  "ns", "min", "h",   "m",       "mm",
      "cm", "km",  "rad", "deg",     "N",  "Nm",  "kg", "g",   "V",   "A",       "W",
      "Hz", "rpm", "K",   "C",       "Pa", "bar", "mA", "mV",  "mps", "degrees", "radians"};
  if (unbracketed(cell) != cell) return true;
  while (!cell.empty()) {
    const auto* const end = std::ranges::find_if(cell, [](char letter) {
      return (letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z');
    });
    const std::string_view word(cell.begin(), end);
    if (std::ranges::find(known, word) == known.end()) return false;
    cell.remove_prefix(std::min(word.size() + 1, cell.size()));
  }
  return true;
}

/// "x [m]" is the column x, but "q[0]" is a name.
Column column_titled(std::string_view title) {
  const std::size_t open = title.rfind(title.ends_with(']') ? '[' : '(');
  if (open == 0 || open == std::string_view::npos) return {std::string(title)};
  const std::string_view unit = unbracketed(title.substr(open));
  const bool is_index = title[open - 1] != ' ' && number_in(unit, '.');
  if (unit == title.substr(open) || is_index) return {std::string(title)};
  return {std::string(trimmed(title.substr(0, open))), {}, std::string(unit)};
}

void name_columns(Header& header, std::vector<std::string_view> titles, const SampleRow* units) {
  // NumPy and MATLAB write the header as a comment.
  if (titles[0].starts_with('#') || titles[0].starts_with('%')) {
    titles[0] = trimmed(titles[0].substr(1));
    const bool lone_mark = header.separator == ' ' && titles[0].empty() && titles.size() > 1;
    if (lone_mark) titles.erase(titles.begin());
  }
  std::map<std::string, int> uses;
  for (const std::string_view title : titles) ++uses[column_titled(title).name];
  for (std::size_t i = 0; i < titles.size(); ++i) {
    Column column = column_titled(titles[i]);
    if (uses[column.name] > 1) column = {std::string(titles[i])};
    if (titles[i].empty()) column.name = fmt::format("column{}", i + 1);
    if (!titles[i].empty()) header.named = i + 1;
    if (units != nullptr && i < units->cells.size()) column.unit = unbracketed(units->cells[i]);
    header.columns.push_back(std::move(column));
  }
}

}  // namespace

bool is_remark(const std::vector<std::string_view>& cells, std::size_t width) {
  const std::string_view first = cells[0];
  // A spreadsheet's #N/A begins a full row, and is a fault there.
  return first.starts_with("```") || first == "#" || first.starts_with("# ") ||
         (first.starts_with('#') && cells.size() < width);
}

Header find_header(std::string_view text, const std::string& origin) {
  const Sample sample = best_sample(text);
  if (sample.rows.empty()) throw InputError(origin + ": is empty");
  if (text.substr(0, 512).find('\0') != std::string_view::npos) {
    throw InputError(origin + ": is not text; save it as CSV");
  }
  if (sample.typical_numbers == 0) {
    throw InputError(origin + ": has no rows of numbers" +
                     (text.size() > sample_bytes ? " near its start" : ""));
  }

  const SampleRow* titles = nullptr;
  const SampleRow* units = nullptr;
  for (std::size_t i = 0, end = first_data_row(sample); i < end; ++i) {
    const SampleRow& row = sample.rows[i];
    if (row.numbers > 0) continue;
    if (titles != nullptr && titles == &row - 1 && titles->words >= row.words &&
        std::ranges::all_of(row.cells, is_unit)) {
      units = &row;
    } else if (titles == nullptr || row.words >= std::min(titles->words, sample.typical_numbers)) {
      titles = &row;
      units = nullptr;
    }
  }
  if (titles == nullptr) {
    throw InputError(fmt::format("{}:{}: a header that names the columns must come first", origin,
                                 sample.rows[0].line));
  }
  if (titles->cells.size() > max_csv_columns) {
    throw InputError(fmt::format("{}:{}: has more than the limit of {} columns", origin,
                                 titles->line, max_csv_columns));
  }
  Header header{sample.separator, sample.commas_over_points > 0 ? ',' : '.',
                (units != nullptr ? units : titles)->line};
  name_columns(header, titles->cells, units);
  return header;
}

}  // namespace etude
