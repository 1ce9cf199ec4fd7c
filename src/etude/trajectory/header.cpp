#include "etude/trajectory/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "etude/base/error.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/quantities.hpp"
#include "etude/trajectory/titles.hpp"
#include "etude/trajectory/units.hpp"

namespace etude::trajectory {
namespace {

constexpr std::size_t sample_bytes = 1 << 20;
constexpr std::size_t sample_rows = 1000;
constexpr std::size_t sample_data_rows = 50;

struct SampleRow {
  int line;
  int next_line;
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

/// A title may be `3d` or `2 wheels`, but not `2 mm`.
bool is_numeric(std::string_view cell) {
  if (cell.empty()) return false;
  if (number_in(cell, '.') || number_in(cell, ',')) return true;
  const auto quantity = quantity_in(cell, '.');
  return quantity && cell.find(' ') != std::string_view::npos &&
         quantity->unit.find_first_of(",;|\t") == std::string_view::npos &&
         is_known_unit(as_utf8(quantity->unit));
}

Sample take_sample(std::string_view text, char separator, int first_line) {
  Sample sample{separator};
  std::vector<std::size_t> counts;
  RowReader reader(text.substr(0, sample_bytes), separator, first_line);
  while (sample.rows.size() < sample_rows && counts.size() < sample_data_rows && reader.next()) {
    SampleRow& row =
        sample.rows.emplace_back(SampleRow{reader.line(), reader.next_line(), reader.cells()});
    for (const std::string_view cell : row.cells) {
      const bool numeric = is_numeric(cell);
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
Sample best_sample(std::string_view text, int first_line) {
  Sample best = take_sample(text, '\t', first_line);
  for (const char separator : {';', ',', '|', ' '}) {
    Sample sample = take_sample(text, separator, first_line);
    if (sample.all_numbers > best.all_numbers) best = std::move(sample);
  }
  return best;
}

/// For each place in a row, whether most rows have a number there rather than a word.
std::vector<bool> numeric_places(const Sample& sample) {
  std::vector<int> votes;
  for (const SampleRow& row : sample.rows) {
    if (row.numbers < sample.typical_numbers) continue;
    votes.resize(std::max(votes.size(), row.cells.size()));
    for (std::size_t i = 0; i < row.cells.size(); ++i) votes[i] += row.numeric[i] ? 1 : -1;
  }
  std::vector<bool> numeric;
  for (const int vote : votes) numeric.push_back(vote > 0);
  return numeric;
}

/// The first row that has a typical row's numbers, and no word where most rows have a number. The
/// file's first line is none, as a capture may begin with the end of a row that came before.
std::size_t first_data_row(const Sample& sample, const std::vector<bool>& numeric) {
  const auto is_data = [&](const SampleRow& row) {
    for (std::size_t i = 0; i < std::min(row.cells.size(), numeric.size()); ++i) {
      if (numeric[i] && !row.numeric[i] && !row.cells[i].empty()) return false;
    }
    return row.numbers >= sample.typical_numbers && !row.cells[0].starts_with('#');
  };
  const auto found = std::find_if(sample.rows.begin() + 1, sample.rows.end(), is_data);
  return static_cast<std::size_t>(found - sample.rows.begin());
}

/// Such as the `---` below a title in Markdown.
bool is_underline(const SampleRow& row) {
  return row.words > 0 && std::ranges::all_of(row.cells, [](std::string_view cell) {
           return cell.find_first_not_of("-=:+_") == std::string_view::npos;
         });
}

/// Most single letters are some unit's symbol, but only a few are likelier that than a name.
bool is_bare_unit(std::string_view cell) {
  return (cell.size() > 1 ||
          std::string_view("smhgNVAWKCJ%-1").find(cell) != std::string_view::npos) &&
         is_known_unit(cell);
}

/// Whether the row gives units to the titles just above it, and is not the real row of titles.
bool gives_units(const SampleRow& titles, const SampleRow& row) {
  if (row.words == 0 || row.words > titles.words || row.cells[0].starts_with('#')) return false;
  bool all_units = true;
  bool times_time = false;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string cell = as_utf8(row.cells[i]);
    const bool bracketed = unbracketed(cell) != cell;
    if (is_time_name(column_titled(cell).name) && cell != "T") return false;
    if (row.numeric[i] && cell != "1") return false;
    all_units = all_units && (cell.empty() || bracketed || is_bare_unit(cell));
    times_time = times_time || (i < titles.cells.size() && is_time_name(titles.cells[i]) &&
                                (cell.empty() || bracketed || conversion(cell, "s")));
  }
  return all_units || times_time;
}

struct TitleRows {
  const SampleRow* titles = nullptr;
  const SampleRow* units = nullptr;
  const SampleRow* last = nullptr;  ///< of the header
};

TitleRows search_titles(const Sample& sample, const std::vector<bool>& numeric) {
  TitleRows found;
  auto& [titles, units, last] = found;
  for (std::size_t i = 0, end = first_data_row(sample, numeric); i < end; ++i) {
    const SampleRow& row = sample.rows[i];
    const bool follows = last != nullptr && last + 1 == &row;
    if (is_underline(row)) {
      if (follows) last = &row;
    } else if (follows && units == nullptr && gives_units(*titles, row)) {
      last = units = &row;
    } else if (row.numbers == 0 && (titles == nullptr ||
                                    row.words >= std::min(titles->words, sample.typical_numbers))) {
      last = titles = &row;
      units = nullptr;
    }
  }
  return found;
}

/// A row of details, such as `Rate,100`, begins with its label. A row of data that has a gap or a
/// mistyped cell is still data.
bool begins_as_data(const SampleRow& row, const std::vector<bool>& numeric) {
  if (row.numbers == 0 || is_remark(row.cells, numeric.size())) return false;
  for (std::size_t i = 0; i < std::min(row.cells.size(), numeric.size()); ++i) {
    if (row.numeric[i]) return true;
    if (!numeric[i] || row.cells[i].empty()) continue;
    return std::isalpha(static_cast<unsigned char>(row.cells[i][0])) == 0;
  }
  return false;
}

/// The first row is known to have the titles. Details may lie between it and the data.
TitleRows titles_at_top(const Sample& sample, const std::vector<bool>& numeric) {
  TitleRows found{.titles = sample.rows.data(), .last = sample.rows.data()};
  for (const SampleRow& row : std::span(sample.rows).subspan(1)) {
    if (found.units == nullptr && !is_underline(row) && gives_units(*found.titles, row)) {
      found.units = &row;
    } else if (begins_as_data(row, numeric)) {
      break;
    }
    found.last = &row;
  }
  return found;
}

/// Up to the last cell that is not empty, in a row of the middle width.
std::size_t usual_width(const Sample& sample) {
  std::vector<std::size_t> widths;
  for (const SampleRow& row : sample.rows) {
    if (row.numbers < sample.typical_numbers) continue;
    std::size_t& width = widths.emplace_back(row.cells.size());
    while (row.cells[width - 1].empty()) --width;
  }
  std::ranges::sort(widths);
  return widths[(widths.size() - 1) / 2];
}

/// Where the data of a file without titles begin.
const SampleRow& first_untitled_row(const Sample& sample, const std::vector<bool>& numeric) {
  const std::size_t width = usual_width(sample);
  const auto found = std::ranges::find_if(sample.rows, [&](const SampleRow& row) {
    const bool one_cell_off = row.numbers > 1 && row.numbers + 1 == sample.typical_numbers;
    return row.cells.size() >= width && (begins_as_data(row, numeric) || one_cell_off);
  });
  return found != sample.rows.end() ? *found : sample.rows[0];
}

void name_columns(Header& header, std::vector<std::string_view> titles, const SampleRow* units) {
  // NumPy and MATLAB write the header as a comment.
  if (titles[0].starts_with('#') || titles[0].starts_with('%')) {
    titles[0] = trimmed(titles[0].substr(1));
    const bool lone_mark = header.separator == ' ' && titles[0].empty() && titles.size() > 1;
    if (lone_mark) titles.erase(titles.begin());
  }
  Columns table;
  for (std::size_t i = 0; i < titles.size(); ++i) {
    table.columns.push_back(
        {titles[i].empty() ? fmt::format("column{}", i + 1) : as_utf8(titles[i])});
    if (!titles[i].empty()) header.named = i + 1;
  }
  split_titles(table);
  header.columns = std::move(table.columns);
  for (std::size_t i = 0; units != nullptr && i < std::min(titles.size(), units->cells.size());
       ++i) {
    if (!units->cells[i].empty()) header.columns[i].unit = as_utf8(unbracketed(units->cells[i]));
  }
}

}  // namespace

bool is_remark(const std::vector<std::string_view>& cells, std::size_t width) {
  const std::string_view first = cells[0];
  // A spreadsheet's #N/A begins a full row, and is a fault there.
  return first.starts_with("```") || first == "#" || first.starts_with("# ") ||
         (first.starts_with('#') && cells.size() < width);
}

Header find_header(std::string_view text, const std::string& origin, const CsvFormat& format) {
  const int line = format.header.value_or(0);
  const Sample sample = best_sample(text, std::max(line, 1));
  if (text.substr(0, 512).find('\0') != std::string_view::npos) {
    throw InputError(
        origin + ": is not text; save it as CSV, or give Python a .mat, .parquet or Excel file");
  }
  if (line > 0 && (sample.rows.empty() || sample.rows[0].line != line)) {
    throw InputError(fmt::format("{}:{}: --header names this line, but it is empty", origin, line));
  }
  if (sample.rows.empty()) throw InputError(origin + ": is empty");
  if (sample.typical_numbers == 0) {
    throw InputError(origin + ": has no rows of numbers" +
                     (text.size() > sample_bytes ? " near its start" : ""));
  }

  std::vector<bool> numeric = numeric_places(sample);
  TitleRows found;
  if (line > 0) found = titles_at_top(sample, numeric);
  if (!format.header) found = search_titles(sample, numeric);
  // Words above the numbers that are not as many as the names are only a remark.
  const bool titled = found.titles != nullptr && (line > 0 || format.names.empty() ||
                                                  found.titles->words == format.names.size() ||
                                                  found.titles->cells.size() == numeric.size());
  if (!titled && !format.header && format.names.empty()) {
    throw InputError(
        fmt::format("{}:{}: a header that names the columns must come first; a log may have "
                    "--names instead, or "
                    "--header LINE",
                    origin, sample.rows[0].line));
  }
  Header header{sample.separator, sample.commas_over_points > 0 ? ',' : '.'};
  const SampleRow& first = titled ? *found.titles : first_untitled_row(sample, numeric);
  if (std::max(first.cells.size(), titled ? 0 : numeric.size()) > max_csv_columns) {
    throw InputError(fmt::format("{}:{}: has more than the limit of {} columns", origin, first.line,
                                 max_csv_columns));
  }
  if (titled) {
    header.first_line = found.last->next_line;
    name_columns(header, found.titles->cells, found.units);
  } else {
    header.first_line = first.line;
    name_columns(header, std::vector<std::string_view>(numeric.size()), nullptr);
    header.named = usual_width(sample);
  }
  header.numeric = std::move(numeric);
  header.numeric.resize(header.columns.size());
  return header;
}

}  // namespace etude::trajectory
