#include <fmt/core.h>

#include <algorithm>

#include "etude/base/files.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/memory.hpp"
#include "etude/trajectory/cell_reader.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/columns.hpp"
#include "etude/trajectory/csv_format.hpp"
#include "etude/trajectory/dspace.hpp"
#include "etude/trajectory/footer.hpp"
#include "etude/trajectory/header.hpp"
#include "etude/trajectory/labview.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude {
namespace {

constexpr std::size_t max_csv_bytes = 1024 * base::megabyte;
constexpr std::size_t rows_to_estimate_size = 1024;

/// Cells that are missing or extra would put numbers under the wrong names. Only the last row may
/// end early, as it does when a logger is stopped.
void check_width(const trajectory::RowReader& reader, const trajectory::Header& header,
                 const Columns& table) {
  const auto& cells = reader.cells();
  const std::size_t width = table.columns.size();
  if (cells.size() == width) return;
  const bool wide = cells.size() > width &&
                    std::any_of(cells.begin() + static_cast<std::ptrdiff_t>(width), cells.end(),
                                [](std::string_view cell) { return !cell.empty(); });
  const bool narrow = cells.size() < header.named && trajectory::RowReader(reader).next();
  if (!wide && !narrow) return;
  const bool hint = wide && header.separator == ',';
  throw InputError(fmt::format("{}:{}: has {} cells, but the header has {}{}", table.origin,
                               reader.line(), cells.size(), width,
                               hint ? "; with decimal commas, separate cells by semicolons" : ""));
}

/// A capture that began in the middle of a row. Where time orders the rows, one fewer does no harm.
bool is_partial_first_row(const trajectory::RowReader& reader, const trajectory::Header& header,
                          const Columns& table) {
  return table.lines.empty() && reader.cells().size() < header.named &&
         trajectory::RowReader(reader).next() &&
         std::ranges::any_of(table.columns, trajectory::is_time_name, &Column::name);
}

void append_row(const trajectory::RowReader& reader, const trajectory::Header& header,
                trajectory::CellReader& cell_reader, Columns& table) {
  const auto& cells = reader.cells();
  const bool cut_off = !reader.complete() && cells.size() < header.named;
  const std::size_t whole_cells = cells.size() - (cut_off ? 1 : 0);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    cell_reader.append(i < whole_cells ? cells[i] : "", i);
  }
  table.lines.push_back(reader.line());
}

/// Appends the next row of data, if there is one. `numbers` is room for a row.
bool read_row(trajectory::RowReader& reader, const trajectory::Header& header,
              std::span<double> numbers, trajectory::CellReader& cell_reader, Columns& table) {
  if (reader.next_numbers(numbers, header.decimal_mark)) {
    for (std::size_t i = 0; i < numbers.size(); ++i) table.columns[i].values.push_back(numbers[i]);
    table.lines.push_back(reader.line());
    return true;
  }
  while (reader.next()) {
    if (trajectory::is_remark(reader.cells(), header.named)) continue;
    if (is_partial_first_row(reader, header, table)) continue;
    if (!table.lines.empty() && begins_footer(reader, header, table.lines.back())) return false;
    check_width(reader, header, table);
    append_row(reader, header, cell_reader, table);
    return true;
  }
  return false;
}

/// A logger that loses power leaves the rest of its block as NULs, and perhaps half a number before
/// them. DOS ends a file with Ctrl-Z.
std::string_view without_padding(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\0'), text.size()));
  const std::size_t end = text.find_last_not_of(std::string_view("\0\x1A\r\n", 4)) + 1;
  const std::size_t padding = text.find_first_of(std::string_view("\0\x1A", 2), end);
  if (padding != end || text[end] != '\0') return text.substr(0, padding);
  return text.substr(0, text.find_last_of(",;|\t \r\n", end) + 1);
}

void reserve_rows(Columns& table, double rows) {
  const std::size_t count =
      std::min(static_cast<std::size_t>(rows), max_cells / table.columns.size());
  for (Column& column : table.columns) {
    column.values.reserve(count);
    base::prefer_huge_pages(column.values.data(), count * sizeof(double));
  }
  table.lines.reserve(count);
}

/// A name keeps the file's unit, unless it gives its own. The last columns need none if the rows
/// leave them empty, and so the file has only `least`.
void give_names(Columns& table, const std::vector<std::string>& names, std::size_t least) {
  if (names.empty()) return;
  if (names.size() < least || names.size() > table.columns.size()) {
    throw InputError(fmt::format("{}: has {} columns, but --names gives {}", table.origin,
                                 names.size() < least ? least : table.columns.size(),
                                 names.size()));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    Column titled = trajectory::column_titled(names[i]);
    table.columns[i].name = std::move(titled.name);
    if (!titled.unit.empty()) table.columns[i].unit = std::move(titled.unit);
  }
}

Columns plain_table(std::string_view text, std::string origin, const CsvFormat& format) {
  const trajectory::Header header = trajectory::find_header(text, origin, format);
  Columns table{std::move(origin), header.columns};
  give_names(table, format.names, header.named);
  trajectory::RowReader reader(text, header.separator, header.first_line);
  std::vector<double> numbers(table.columns.size());
  trajectory::CellReader cell_reader(table, header.decimal_mark);
  while (read_row(reader, header, numbers, cell_reader, table)) {
    const std::size_t rows = table.lines.size();
    if (rows % rows_to_estimate_size != 0) continue;
    check_interrupt();
    trajectory::check_size(table);
    if (rows == rows_to_estimate_size) {
      const auto size = static_cast<double>(text.size());
      const double share = 1 - static_cast<double>(reader.bytes_left()) / size;
      reserve_rows(table, 1.05 * static_cast<double>(rows) / share);
    }
  }
  cell_reader.finish();
  return table;
}

/// `X_Value` is `t` too, unless a channel has the time.
Columns labview_table(std::string_view text, const std::string& origin, const CsvFormat& format) {
  auto [table, timed] = trajectory::parse_labview(text, origin);
  trajectory::split_titles(table);
  give_names(table, format.names, table.columns.size());
  if (timed && std::ranges::none_of(table.columns, [](const Column& column) {
        return column.name != "T" && trajectory::is_time_name(column.name);
      })) {
    table.columns.push_back({"t", table.columns[0].values, "s"});
  }
  return std::move(table);
}

Columns dspace_table(std::string_view text, const std::string& origin, const CsvFormat& format) {
  Columns table = trajectory::parse_dspace(text, origin, format.header);
  give_names(table, format.names, table.columns.size());
  return table;
}

void refuse_bag(const std::filesystem::path& path) {
  const std::filesystem::path extension = path.extension();
  std::error_code unknown;
  if (extension == ".bag" || extension == ".mcap" || extension == ".db3" ||
      std::filesystem::exists(path / "metadata.yaml", unknown)) {
    throw InputError(path.string() +
                     ": is a ROS bag; `etude-ros log` makes CSV of it, and etude.ros.Bag a table");
  }
}

}  // namespace

Columns parse_csv_as(std::string_view text, std::string origin, const CsvFormat& format) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = without_padding(text);
  Columns table = trajectory::is_labview(text)  ? labview_table(text, origin, format)
                  : trajectory::is_dspace(text) ? dspace_table(text, origin, format)
                                                : plain_table(text, std::move(origin), format);
  if (table.rows() == 0) throw InputError(table.origin + ": has no rows of numbers");
  return table;
}

Columns read_csv_as(const std::filesystem::path& path, const CsvFormat& format) {
  refuse_bag(path);
  return parse_csv_as(base::read_text(path, max_csv_bytes), path.string(), format);
}

Columns parse_csv(std::string_view text, std::string origin) {
  return parse_csv_as(text, std::move(origin), {});
}

Columns read_csv(const std::filesystem::path& path) { return read_csv_as(path, {}); }

}  // namespace etude
