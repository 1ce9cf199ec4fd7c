#include "etude/problem/logs/table_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/base/error.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/logs/column_units.hpp"
#include "etude/problem/names.hpp"
#include "etude/trajectory/streams.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude::problem {
namespace {

/// Of all a problem's grids together: a map of 1025 x 1025, whose text is within a file's limits.
constexpr std::size_t most_grid_values = 1'100'000;

std::vector<double> points_of(const Problem& problem, Columns& file, const std::string& over) {
  static_cast<void>(file.complete_numbers(over));
  const Column& column = *file.find(over);
  std::vector<std::string> notes;
  const bool is_time =
      trajectory::is_time_name(over) && over != "T" && !problem.units.contains(over);
  if (is_time && !column.unit.empty()) {
    return trajectory::seconds_of(file, column, notes);
  }
  convert_column(problem, over, file, column);
  return column.values;
}

const std::vector<double>& values_of(const Problem& problem, Columns& file,
                                     const std::string& column, const Table& table) {
  const std::vector<double>& values = file.numbers(column);
  const bool by_column = problem.units.contains(column) && !problem.units.contains(table.name);
  convert_column(problem, by_column ? column : table.name, file, *file.find(column));
  return values;
}

/// Takes the rows that have a value, in rising order, and a repeated row once.
void take_samples(const Problem& problem, Columns file, const std::string& over,
                  const std::string& column, Table& table) {
  const std::vector<double> points = points_of(problem, file, over);
  const std::vector<double>& values = values_of(problem, file, column, table);
  std::vector<std::size_t> rows(points.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](std::size_t row) { return std::isnan(values[row]); });
  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return points[row]; });
  for (const std::size_t row : rows) {
    if (table.over.empty() || table.over.back() < points[row]) {
      table.over.push_back(points[row]);
      table.values.push_back(values[row]);
    } else if (table.values.back() != values[row]) {
      throw InputError(fmt::format("{}: at {} = {}, {} is both {} and {}", file.place(row), over,
                                   points[row], column, table.values.back(), values[row]));
    }
  }
}

std::vector<double> distinct(std::vector<double> points) {
  points.erase(std::unique(points.begin(), points.end()), points.end());
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

/// Takes a row for each point of a grid, in any order.
void take_grid(const Problem& problem, Columns file, const std::vector<std::string>& over,
               const std::string& column, Table& table) {
  const std::vector<double> x = points_of(problem, file, over[0]);
  const std::vector<double> y = points_of(problem, file, over[1]);
  const std::vector<double>& values = values_of(problem, file, column, table);
  table.over = distinct(x);
  table.across = distinct(y);
  const std::size_t width = table.across.size();
  const auto point = [&](std::size_t at) {
    return fmt::format("{} = {}, {} = {}", over[0], table.over[at / width], over[1],
                       table.across[at % width]);
  };
  // Scattered points make a grid too large to hold. One of its first points is then missing.
  table.values.assign(std::min(table.over.size() * width, values.size() + 1), std::nan(""));
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::size_t at =
        (std::ranges::lower_bound(table.over, x[row]) - table.over.begin()) * width +
        (std::ranges::lower_bound(table.across, y[row]) - table.across.begin());
    if (at >= table.values.size() || std::isnan(values[row])) continue;
    if (!std::isnan(table.values[at]) && table.values[at] != values[row]) {
      throw InputError(fmt::format("{}: at {}, {} is both {} and {}", file.place(row), point(at),
                                   column, table.values[at], values[row]));
    }
    table.values[at] = values[row];
  }
  const auto gap = std::ranges::find_if(table.values, [](double v) { return std::isnan(v); });
  if (gap == table.values.end()) return;
  throw InputError(
      fmt::format("the file needs a row for each point of its {} x {} grid, but has no {} at {}",
                  table.over.size(), width, column, point(gap - table.values.begin())));
}

std::vector<double> listed_numbers(const document::Field& field) {
  std::vector<double> numbers;
  for (const auto& item : field.items()) numbers.push_back(item.number());
  return numbers;
}

void read_grid(const document::Field& field, Table& table) {
  field.allow({"over", "grid", "values"});
  const std::vector<document::Field> axes = field.at("grid").items();
  if (axes.size() != 2) field.at("grid").fail("needs two lists: the points of each argument");
  if (field.find("over") && field.at("over").names().size() != 2) {
    field.at("over").fail("needs the names of the grid's two arguments");
  }
  table.over = listed_numbers(axes[0]);
  table.across = listed_numbers(axes[1]);
  if (table.across.empty()) axes[1].fail("needs 2 or more points");
  const std::vector<document::Field> rows = field.at("values").items();
  if (rows.size() != table.over.size()) {
    field.at("values").fail(
        fmt::format("needs a row for each of the first argument's {} points, but has {}",
                    table.over.size(), rows.size()));
  }
  for (const document::Field& row : rows) {
    const std::vector<double> values = listed_numbers(row);
    if (values.size() != table.across.size()) {
      row.fail(fmt::format("needs a value for each of the second argument's {} points, but has {}",
                           table.across.size(), values.size()));
    }
    table.values.insert(table.values.end(), values.begin(), values.end());
  }
}

/// Adds the names of the columns that it reads to `columns`.
Table read_table(const Problem& problem, const document::Field& field,
                 std::vector<std::string>& columns) {
  Table table{field.key()};
  if (field.find("grid")) {
    read_grid(field, table);
    return table;
  }
  if (const auto periodic = field.find("periodic")) table.periodic = periodic->flag();
  if (const auto values = field.find("values")) {
    field.allow({"over", "values", "periodic", "grid"});
    if (!values->items().empty() && values->items()[0].is(document::Value::Kind::list)) {
      field.fail("rows of values need a `grid`: the points of each of the two arguments");
    }
    table.over = listed_numbers(field.at("over"));
    table.values = listed_numbers(*values);
    return table;
  }
  field.allow({"file", "over", "column", "periodic", "values", "grid"});
  const auto path = std::filesystem::path(field.file()).parent_path() / field.at("file").text();
  std::vector<std::string> over{"t"};
  if (const auto given = field.find("over")) {
    over.clear();
    for (const auto& item : given->items()) over.push_back(item.text());
    if (over.empty() || over.size() > 2) given->fail("a table has one argument or two");
    if (over.size() == 2 && over[0] == over[1]) given->fail("names one column twice");
  }
  if (over.size() == 2 && table.periodic) field.fail("only a table of one argument is periodic");
  const std::string column = field.find("column") ? field.at("column").text() : table.name;
  columns.insert(columns.end(), over.begin(), over.end());
  columns.push_back(column);
  try {
    if (over.size() == 1) take_samples(problem, read_csv(path), over[0], column, table);
    if (over.size() == 2) take_grid(problem, read_csv(path), over, column, table);
  } catch (const InputError& error) {
    field.fail(error.what());
  }
  return table;
}

}  // namespace

void read_tables(const std::vector<document::Field>& fields, Problem& problem) {
  std::vector<std::string> columns;
  std::size_t samples = 0;
  std::size_t grid_values = 0;
  for (const document::Field& field : fields) {
    const Table& table = problem.tables.emplace_back(read_table(problem, field, columns));
    (table.across.empty() ? samples : grid_values) += table.values.size();
    if (grid_values > most_grid_values) {
      field.fail(fmt::format("the tables of two arguments hold over {} values", most_grid_values));
    }
    if (samples > limits::table_samples) {
      field.fail(fmt::format("the tables hold over {} samples", limits::table_samples));
    }
  }
  if (problem.units.empty()) return;
  FreshNames fresh(problem);
  for (const std::string& name : columns) {
    if (name != "t" && fresh(name) == name) problem.units.erase(name);
  }
}

}  // namespace etude::problem
