#include "etude/problem/arrays/spread.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/problem/grammar.hpp"

// NOLINTBEGIN(misc-no-recursion): a document's nesting is limited
namespace etude::arrays {
namespace {

using document::Field;
using document::Value;

bool is_filled_list(const Field& field) {
  return field.is(Value::Kind::list) && !field.value().items.empty();
}

Spread of_parts(const Field& field, std::vector<Spread> parts) {
  const bool uses_arrays = std::ranges::any_of(parts, &Spread::uses_arrays);
  return {field, {}, std::move(parts), uses_arrays};
}

/// The array whose rows are `items`.
Spread of_rows(const Field& field, const std::vector<Spread>& items) {
  std::vector<Tensor> rows;
  rows.reserve(items.size());
  for (const Spread& item : items) {
    rows.push_back(item.tensor ? *item.tensor : Tensor(item.field.expression()));
  }
  return {field, at_field(field, [&] { return stacked(rows); }), {}, true};
}

/// The comparisons of `a <= b <= c`, which share their sides, or none for any other formula.
std::vector<Expression> links_of(Expression chain) {
  std::vector<Expression> links;
  for (; chain.op() == Op::logical_and; chain = Expression(chain.arguments()[0])) {
    links.push_back(chain.arguments()[1]);
  }
  links.push_back(chain);
  std::ranges::reverse(links);
  const auto apart = [](const Expression& a, const Expression& b) {
    return a.arguments().size() != 2 || b.arguments().size() != 2 ||
           a.arguments()[1].id() != b.arguments()[0].id();
  };
  if (links.size() < 2 || std::ranges::adjacent_find(links, apart) != links.end()) return {};
  return links;
}

std::string link_name(std::span<const Expression> links, std::size_t i) {
  const auto all_are = [&](Op strict, Op loose) {
    return std::ranges::all_of(links,
                               [&](auto& it) { return it.op() == strict || it.op() == loose; });
  };
  const bool rising = all_are(Op::less, Op::less_equal);
  if (links.size() == 2 && (rising || all_are(Op::greater, Op::greater_equal))) {
    return (i == 0) == rising ? ".low" : ".high";
  }
  return fmt::format(".{}", i + 1);
}

}  // namespace

Shape Spread::shape() const {
  Shape result = tensor ? tensor->shape() : Shape();
  for (const Spread& part : parts) {
    const Shape own = part.shape();
    result = at_field(field, [&] { return broadcast_shape(result, own); });
  }
  at_field(field, [&] { return size_of(result); });
  return result;
}

std::vector<Value> Spread::elements(const Shape& target) const {
  const Value& given = field.value();
  const std::size_t size = at_field(field, [&] { return size_of(target); });
  if (!tensor && parts.empty()) {
    // A long value of no known form is about to be refused, and needs no copies.
    std::vector<Value> copies(given.items.empty() ? size : 1, given);
    copies.resize(size);
    return copies;
  }
  std::vector<Value> values(size, {.kind = given.kind, .line = given.line, .key = given.key});
  for (const Spread& part : parts) {
    std::vector<Value> items = part.elements(target);
    for (std::size_t i = 0; i < size; ++i) values[i].items.push_back(std::move(items[i]));
  }
  if (!tensor) return values;
  const Tensor formulas = at_field(field, [&] { return tensor->broadcast_to(target); });
  for (std::size_t i = 0; i < size; ++i) {
    constexpr std::size_t quoted = 64;  // what an error may show
    values[i].kind = Value::Kind::text;
    values[i].formula = formulas[i];
    values[i].text =
        (formulas[i].op() == Op::name ? formulas[i].name() : given.text).substr(0, quoted);
  }
  return values;
}

Expression SpreadReader::formula(const Field& field) const {
  return at_field(field, [&] { return grammar::parse(field.value().text, tables_); });
}

Spread SpreadReader::value(const Field& field, Scope& scope) const {
  if (is_filled_list(field)) return of_rows(field, each_item(field, scope).parts);
  if (!field.is(Value::Kind::text)) return {field};
  const Expression parsed = formula(field);
  const Tensor tensor = at_field(field, [&] { return scope.expand(parsed); });
  return {field, tensor, {}, tensor.rank() > 0 || tensor[0].id() != parsed.id()};
}

Spread SpreadReader::each_item(const Field& field, Scope& scope) const {
  if (!is_filled_list(field)) return value(field, scope);
  std::vector<Spread> parts;
  for (const Field& item : field.items()) parts.push_back(value(item, scope));
  return of_parts(field, std::move(parts));
}

Spread SpreadReader::record(const Field& field, Scope& scope) const {
  if (!field.is(Value::Kind::table)) return value(field, scope);
  constexpr std::size_t most_keys = 8;
  if (field.value().items.size() > most_keys) return {field};
  std::vector<Spread> parts;
  for (const Value& item : field.value().items) {
    const Field part = field.at(item.key);
    parts.push_back(item.key == "range" ? each_item(part, scope) : value(part, scope));
  }
  return of_parts(field, std::move(parts));
}

Spread SpreadReader::guess(const Field& field, Scope& scope, const Shape& target) const {
  Spread path = each_item(field, scope);
  if (target.empty() || std::ssize(path.parts) != target[0]) return path;
  const Shape row(target.begin() + 1, target.end());
  const auto is_row = [&](const Spread& part) { return part.shape() == row; };
  return std::ranges::all_of(path.parts, is_row) ? of_rows(field, path.parts) : path;
}

std::vector<std::pair<std::string, Spread>> SpreadReader::rules(const Field& field,
                                                                Scope& scope) const {
  const Field rule = field.main({"rule", "penalty"});
  const auto links =
      rule.is(Value::Kind::text) ? links_of(formula(rule)) : std::vector<Expression>();
  if (links.empty()) return {{"", record(field, scope)}};
  const std::vector<Tensor> tensors = at_field(rule, [&] { return scope.expand(links); });
  const auto penalty = field.find("penalty");
  std::vector<std::pair<std::string, Spread>> result;
  for (std::size_t i = 0; i < links.size(); ++i) {
    Spread link{rule, tensors[i], {}, true};
    if (field.is(Value::Kind::table)) link = of_parts(field, {link});
    if (penalty) link.parts.push_back(value(*penalty, scope));
    result.emplace_back(link_name(links, i), std::move(link));
  }
  return result;
}

Spread SpreadReader::label(const Field& field) {
  if (!is_filled_list(field)) return {field};
  std::vector<Spread> items;
  for (const Field& item : field.items()) {
    items.push_back(is_filled_list(item) ? label(item)
                                         : Spread{item, Tensor(Expression::named(item.text()))});
  }
  return of_rows(field, items);
}

}  // namespace etude::arrays
// NOLINTEND(misc-no-recursion)
