#include "etude/trajectory/cell_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/quantities.hpp"
#include "etude/trajectory/titles.hpp"
#include "etude/trajectory/units.hpp"

namespace etude::trajectory {
namespace {

Column::Text next_cell_as_text(const Column& column, std::string_view cell) {
  constexpr std::size_t longest_shown = 40;
  std::string text = as_utf8(cell);
  std::size_t end = std::min(text.size(), longest_shown);
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;  // the rest of a UTF-8 letter
  text.resize(end);
  return {column.values.size(), std::move(text)};
}

/// Times of day that are out of order have passed midnight: each lies on the day nearest the last.
void count_past_midnight(std::vector<double>& seconds) {
  constexpr double day = 86400;
  if (std::ranges::is_sorted(seconds) ||
      std::ranges::any_of(seconds, [](double time) { return time < 0 || time > day; })) {
    return;
  }
  double last = std::numeric_limits<double>::quiet_NaN();
  for (double& time : seconds) {
    if (!std::isnan(last)) time += day * std::round((last - time) / day);
    if (!std::isnan(time)) last = time;
  }
}

}  // namespace

void check_size(const Columns& table) {
  if (table.rows() * table.columns.size() <= max_cells) return;
  throw InputError(fmt::format("{}: has more than the limit of {} million cells", table.origin,
                               max_cells / 1'000'000));
}

void CellReader::append(std::string_view cell, std::size_t index) {
  Column& column = table_->columns[index];
  std::optional<double> value = number_in(cell, decimal_mark_);
  if (value && cell.find(':') != std::string_view::npos) found_[index].clock = true;
  if (!value && !column.text) value = value_with_unit(cell, index);
  if (!value && !column.text) column.text = next_cell_as_text(column, cell);
  column.values.push_back(value.value_or(std::numeric_limits<double>::quiet_NaN()));
}

std::optional<double> CellReader::value_with_unit(std::string_view cell, std::size_t index) {
  const auto quantity = quantity_in(cell, decimal_mark_);
  if (!quantity) return {};
  Column& column = table_->columns[index];
  const std::string unit = as_utf8(quantity->unit);
  if (column.unit.empty()) {
    if (!is_known_unit(unit)) return {};
    column.unit = unit;
    found_[index].first_unit = next_cell_as_text(column, cell);
  }
  const auto convert = unit == column.unit ? Conversion() : conversion(unit, column.unit);
  if (!convert) return {};
  const double value = (*convert)(quantity->value);
  if (value != 0) ++found_[index].with_unit;
  return value;
}

void CellReader::finish() {
  for (std::size_t i = 0; i < found_.size(); ++i) {
    Column& column = table_->columns[i];
    const auto& [clock, first_unit, with_unit] = found_[i];
    if (clock) {
      column.unit = clock_unit;
      count_past_midnight(column.values);
    }
    // A unit on some cells says nothing about the bare numbers beside them.
    const auto is_nonzero = [](double value) { return std::abs(value) > 0; };
    if (first_unit && !column.text &&
        std::ranges::count_if(column.values, is_nonzero) > static_cast<std::ptrdiff_t>(with_unit)) {
      column.text = first_unit;
    }
  }
}

}  // namespace etude::trajectory
