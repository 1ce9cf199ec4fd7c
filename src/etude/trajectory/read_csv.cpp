#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "etude/base/files.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/memory.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/columns.hpp"
#include "etude/trajectory/header.hpp"

namespace etude {
namespace {

constexpr std::size_t max_csv_bytes = 1024 * megabyte;
constexpr std::size_t rows_to_estimate_size = 1024;

/// Cells that are missing or extra would put numbers under the wrong names. Only the last row may
/// end early, as it does when a logger is stopped.
void check_width(const RowReader& reader, const Header& header, const Columns& table) {
  const auto& cells = reader.cells();
  const std::size_t width = table.columns.size();
  if (cells.size() == width) return;
  const bool wide = cells.size() > width &&
                    std::any_of(cells.begin() + static_cast<std::ptrdiff_t>(width), cells.end(),
                                [](std::string_view cell) { return !cell.empty(); });
  const bool narrow = cells.size() < header.named && RowReader(reader).next();
  if (!wide && !narrow) return;
  const bool hint = wide && header.separator == ',';
  throw InputError(fmt::format("{}:{}: has {} cells, but the header has {}{}", table.origin,
                               reader.line(), cells.size(), width,
                               hint ? "; with decimal commas, separate cells by semicolons" : ""));
}

void append_row(const RowReader& reader, const Header& header, Columns& table) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  constexpr std::size_t longest_shown = 40;
  const auto& cells = reader.cells();
  const bool cut_off = !reader.complete() && cells.size() < header.named;
  const std::size_t whole_cells = cells.size() - (cut_off ? 1 : 0);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    Column& column = table.columns[i];
    const auto number = i < whole_cells ? number_in(cells[i], header.decimal_mark) : missing;
    if (!number && !column.text) {
      column.text = {table.lines.size(), std::string(cells[i].substr(0, longest_shown))};
    }
    column.values.push_back(number.value_or(missing));
  }
  table.lines.push_back(reader.line());
}

/// Appends the next row of data, if there is one. `numbers` is room for a row.
bool read_row(RowReader& reader, const Header& header, std::span<double> numbers, Columns& table) {
  if (reader.next_numbers(numbers, header.decimal_mark)) {
    for (std::size_t i = 0; i < numbers.size(); ++i) table.columns[i].values.push_back(numbers[i]);
    table.lines.push_back(reader.line());
    return true;
  }
  while (reader.next()) {
    if (is_remark(reader.cells(), header.named)) continue;
    check_width(reader, header, table);
    append_row(reader, header, table);
    return true;
  }
  return false;
}

void reserve_rows(Columns& table, double rows) {
  const std::size_t count =
      std::min(static_cast<std::size_t>(rows), max_cells / table.columns.size());
  for (Column& column : table.columns) {
    column.values.reserve(count);
    prefer_huge_pages(column.values.data(), count * sizeof(double));
  }
  table.lines.reserve(count);
}

}  // namespace

Columns parse_csv(std::string_view text, std::string origin) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const Header header = find_header(text, origin);
  Columns table{std::move(origin), header.columns};
  RowReader reader(text, header.separator);
  while (reader.line() < header.last_line && reader.next()) continue;
  std::vector<double> numbers(table.columns.size());
  while (read_row(reader, header, numbers, table)) {
    const std::size_t rows = table.lines.size();
    if (rows % rows_to_estimate_size != 0) continue;
    check_interrupt();
    if (rows * table.columns.size() > max_cells) {
      throw InputError(fmt::format("{}: has more than the limit of {} million cells", table.origin,
                                   max_cells / 1'000'000));
    }
    if (rows == rows_to_estimate_size) {
      const auto size = static_cast<double>(text.size());
      const double share = 1 - static_cast<double>(reader.bytes_left()) / size;
      reserve_rows(table, 1.05 * static_cast<double>(rows) / share);
    }
  }
  if (table.rows() == 0) throw InputError(table.origin + ": has no rows of numbers");
  return table;
}

Columns read_csv(const std::filesystem::path& path) {
  return parse_csv(read_text(path, max_csv_bytes), path.string());
}

}  // namespace etude
