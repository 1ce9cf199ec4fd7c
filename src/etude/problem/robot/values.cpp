#include "etude/problem/robot/values.hpp"

#include <cmath>

#include "etude/problem/arrays/spread.hpp"

namespace etude::robot {

using document::Field;
using document::Value;

Value text_value(std::string text) { return {.kind = Value::Kind::text, .text = std::move(text)}; }

Value list_value(std::vector<Value> items) {
  return {.kind = Value::Kind::list, .items = std::move(items)};
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis
Value array_value(std::span<const double> numbers, std::span<const int> shape) {
  if (shape.empty()) return {.number = numbers[0]};
  std::vector<Value> rows;
  const std::size_t size = numbers.size() / shape[0];
  for (std::size_t at = 0; at < numbers.size(); at += size)
    rows.push_back(array_value(numbers.subspan(at, size), shape.subspan(1)));
  return list_value(std::move(rows));
}

Value ranged_value(Value value, Value low, Value high) {
  Value table{.kind = Value::Kind::table};
  table.items.emplace_back(std::move(value)).key = "value";
  table.items.emplace_back(list_value({std::move(low), std::move(high)})).key = "range";
  return table;
}

std::vector<double> numbers_in(const Field& field, const arrays::Shape& shape) {
  arrays::Scope no_names;
  std::vector<double> numbers;
  for (const Value& item : arrays::SpreadReader({}).value(field, no_names).elements(shape)) {
    numbers.push_back(field.holding(item).number());
    if (!std::isfinite(numbers.back())) field.fail("must be finite");
  }
  return numbers;
}

Field value_in(const Field& field) {
  return field.is(Value::Kind::table) ? field.at("value") : field;
}

Value parameter_value(const Field& field, const arrays::Shape& shape) {
  Value value = array_value(numbers_in(value_in(field), shape), shape);
  if (const auto range = field.find("range")) {
    Value table{.kind = Value::Kind::table};
    table.items.emplace_back(std::move(value)).key = "value";
    table.items.push_back(range->value());
    value = std::move(table);
  }
  value.line = field.value().line;
  return value;
}

}  // namespace etude::robot
