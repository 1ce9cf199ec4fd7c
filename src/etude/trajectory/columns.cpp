#include "etude/trajectory/columns.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/trajectory/cells.hpp"

namespace etude {
namespace {

std::string listed_names(const std::vector<Column>& columns) {
  constexpr std::size_t most = 60;
  std::string list;
  for (std::size_t i = 0; i < std::min(columns.size(), most); ++i) {
    list += (i > 0 ? ", " : "") + columns[i].name.substr(0, most);
  }
  return columns.size() > most ? list + ", ..." : list;
}

std::string title_cell(std::string name) {
  if (name.find_first_of("=+-@\t\r") == 0) name.insert(0, "'");
  if (name.find_first_of(",;\"\t\r\n") == std::string::npos) return name;
  std::string cell = "\"";
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

const Column* Columns::find(std::string_view name) const {
  for (const bool exact : {true, false}) {
    const Column* found = nullptr;
    for (const Column& column : columns) {
      if (exact ? column.name != name : !trajectory::equal_ignoring_case(column.name, name))
        continue;
      if (found != nullptr) {
        throw InputError(fmt::format("{}: two columns could be '{}'; rename one", origin, name));
      }
      found = &column;
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

const std::vector<double>& Columns::numbers(std::string_view name) const {
  const Column* const column = find(name);
  if (column == nullptr) throw InputError(lacks(name));
  if (column->text) {
    throw InputError(fmt::format("{}: '{}' is not a number", place(column->text->row, *column),
                                 column->text->cell));
  }
  const auto& values = column->values;
  const auto bad = std::ranges::find_if(values, [](double value) { return std::isinf(value); });
  if (bad != values.end()) {
    const auto row = static_cast<std::size_t>(bad - values.begin());
    throw InputError(fmt::format("{}: {} is not finite", place(row, *column), *bad));
  }
  return values;
}

const std::vector<double>& Columns::complete_numbers(std::string_view name) const {
  const auto& values = numbers(name);
  const auto bad = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
  if (bad != values.end()) {
    const auto row = static_cast<std::size_t>(bad - values.begin());
    throw InputError(place(row, *find(name)) + ": a number is missing");
  }
  return values;
}

std::string Columns::place(std::size_t row) const {
  return lines.empty() ? fmt::format("{}, row {}", origin, row)
                       : fmt::format("{}:{}", origin, lines[row]);
}

std::string Columns::place(std::size_t row, const Column& column) const {
  return fmt::format("{}: column '{}'", place(row), column.name);
}

std::string Columns::lacks(std::string_view name) const {
  return fmt::format("{}: has no column '{}' (it has {})", origin, name, listed_names(columns));
}

std::string to_csv(const Columns& columns) {
  std::string text;
  const auto end_cell = [&](const Column& column) {
    text += &column == &columns.columns.back() ? '\n' : ',';
  };
  for (const Column& column : columns.columns) {
    text += title_cell(column.unit.empty() ? column.name : column.name + " [" + column.unit + "]");
    end_cell(column);
  }
  std::array<char, 32> digits{};
  for (std::size_t row = 0; row < columns.rows(); ++row) {
    for (const Column& column : columns.columns) {
      if (const double value = column.values[row]; !std::isnan(value)) {
        text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
      }
      end_cell(column);
    }
  }
  return text;
}

}  // namespace etude
