#include "etude/problem/table_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/base/error.hpp"
#include "etude/problem/limits.hpp"
#include "etude/trajectory/columns.hpp"

namespace etude {
namespace {

/// Takes the rows that have a value, in rising order, and a repeated row once.
void take_samples(const Columns& file, const std::string& over, const std::string& column,
                  Table& table) {
  const std::vector<double>& points = file.complete_numbers(over);
  const std::vector<double>& values = file.numbers(column);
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

Table read_table(const document::Field& field) {
  Table table{field.key()};
  if (const auto periodic = field.find("periodic")) table.periodic = periodic->flag();
  if (const auto values = field.find("values")) {
    field.allow({"over", "values", "periodic"});
    for (const auto& item : field.at("over").items()) table.over.push_back(item.number());
    for (const auto& item : values->items()) table.values.push_back(item.number());
    return table;
  }
  field.allow({"file", "over", "column", "periodic", "values"});
  const auto path = std::filesystem::path(field.file()).parent_path() / field.at("file").text();
  const std::string over = field.find("over") ? field.at("over").text() : "t";
  const std::string column = field.find("column") ? field.at("column").text() : table.name;
  try {
    take_samples(read_csv(path), over, column, table);
  } catch (const InputError& error) {
    field.fail(error.what());
  }
  return table;
}

}  // namespace

std::vector<Table> read_tables(const std::vector<document::Field>& fields) {
  std::vector<Table> tables;
  std::size_t samples = 0;
  for (const document::Field& field : fields) {
    samples += tables.emplace_back(read_table(field)).over.size();
    if (samples > limits::table_samples) {
      field.fail(fmt::format("the tables hold over {} samples", limits::table_samples));
    }
  }
  return tables;
}

}  // namespace etude
