#include "etude/problem/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/problem/evaluate.hpp"
#include "etude/problem/names.hpp"

namespace etude::document {

using Kind = Value::Kind;

void Field::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}: {}", place_of(*file_, value_->line), path_, cause));
}

void Field::mismatch(std::string_view wanted) const {
  constexpr std::array kinds{"a number", "text", "true or false", "a list", "a table", "a date"};
  fail(fmt::format("must be {}, not {}", wanted, kinds.at(static_cast<std::size_t>(value_->kind))));
}

const std::string& Field::text() const {
  if (!is(Kind::text)) mismatch("text in quotes");
  return value_->text;
}

bool Field::flag() const {
  if (!is(Kind::flag)) mismatch("true or false");
  return value_->number != 0;
}

double Field::number() const {
  if (!is(Kind::number) && !is(Kind::text)) mismatch("a number");
  double number = value_->number;
  if (is(Kind::text)) {
    const Expression formula = expression();
    try {
      number = problem::evaluate(formula, {});
    } catch (const InputError&) {
      fail(fmt::format("must be a number, not \"{:.40}\"", value_->text));
    }
  }
  if (std::isnan(number)) fail("must be a number, not nan");
  return number;
}

int Field::whole_number(int least, int most) const {
  const double value = number();
  if (value != std::floor(value) || value < least || value > most) {
    fail(fmt::format("must be a whole number from {} to {}, not {}", least, most, value));
  }
  return static_cast<int>(value);
}

Expression Field::expression() const {
  if (value_->formula) return *value_->formula;
  if (is(Kind::number)) {
    if (std::isnan(value_->number)) fail("must be a number, not nan");
    return value_->number;
  }
  if (!is(Kind::text)) mismatch("a number, or an expression in quotes");
  try {
    return parse_expression(value_->text);
  } catch (const InputError& error) {
    fail(error.what());
  }
}

std::vector<Field> Field::ends() const {
  if (!is(Kind::list)) mismatch("[low, high]");
  if (value_->items.size() != 2) {
    fail(fmt::format("must be [low, high], not a list of {}", value_->items.size()));
  }
  return items();
}

Range Field::range() const {
  const std::vector<Field> both = ends();
  return {both[0].number(), both[1].number()};
}

Interval Field::interval() const {
  const std::vector<Field> both = ends();
  return {both[0].expression(), both[1].expression()};
}

std::vector<Field> Field::items() const {
  if (!is(Kind::list)) return {*this};
  std::vector<Field> fields;
  for (const Value& item : value_->items) fields.emplace_back(item, *file_, path_);
  return fields;
}

std::vector<std::string> Field::names() const {
  std::vector<std::string> texts;
  for (const Field& item : items()) texts.push_back(item.text());
  return texts;
}

void Field::allow(const std::vector<std::string>& keys) const {
  if (!is(Kind::table)) return;
  for (const Value& item : value_->items) {
    if (std::ranges::count(keys, item.key) > 0) continue;
    Field(item, *file_, path_).fail(problem::unknown_name("key", item.key, keys));
  }
}

std::optional<Field> Field::find(std::string_view key) const {
  const auto found = std::ranges::find(value_->items, key, &Value::key);
  if (found == value_->items.end()) return std::nullopt;
  return Field(*found, *file_, fmt::format("{}.{}", path_, key));
}

Field Field::at(std::string_view key) const {
  if (!is(Kind::table)) mismatch(fmt::format("a table such as {{ {} = ... }}", key));
  if (const std::optional<Field> found = find(key)) return *found;
  fail(fmt::format("'{}' is missing", key));
}

Field Field::main(const std::vector<std::string>& keys) const {
  allow(keys);
  return is(Kind::table) ? at(keys.front()) : *this;
}

std::vector<Field> fields_in(const Document& file, const std::string& section) {
  std::vector<Field> fields;
  if (!file.sections.contains(section)) return fields;
  for (const auto& [path, value] : file.sections.at(section).entries) {
    fields.emplace_back(value, path, section.empty() ? value.key : section + "." + value.key);
  }
  return fields;
}

}  // namespace etude::document
