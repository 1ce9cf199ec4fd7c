#include "etude/problem/arrays/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "etude/problem/graph.hpp"

namespace etude::arrays {
namespace {

using document::Document;
using document::Field;
using document::Value;

/// The entries that declare one name.
struct Declared {
  std::string name;
  std::string_view kind;
  std::vector<Field> entries;
  std::vector<Field> whole = {};    ///< those whose values give its shape
  std::optional<Shape> shape = {};  ///< if its keys give it
};

std::vector<std::string> table_names(const Document& file) {
  std::vector<std::string> names;
  for (const Field& field : fields_in(file, "tables")) names.push_back(field.key());
  return names;
}

/// 3 and 2 for "R[3, 2]", and none for a text of any other form.
std::vector<int> subscripts_in(const std::string& text) {
  if (!text.ends_with(']')) return {};
  try {
    const Expression name = parse_expression(text);
    return name.op() == Op::name ? indices_of(name.name()) : std::vector<int>();
  } catch (const InputError&) {
    return {};
  }
}

bool is_size(const std::vector<int>& subscripts) {
  return !subscripts.empty() && std::ranges::count(subscripts, 0) == 0;
}

[[noreturn]] void refuse_size(const Field& field, const std::string& text) {
  field.fail(
      fmt::format("'{:.64}' declares no array: give its size, as in \"p[3]\" or \"R[3,3]\"", text));
}

void declare_listed(const Document& file, const char* key, std::string_view kind, Scope& scope) {
  const document::Entry* entry = file.find("model", key);
  if (entry == nullptr) return;
  const Field field(entry->value, entry->file, fmt::format("model.{}", key));
  for (const std::string& text : field.names()) {
    const Shape shape = subscripts_in(text);
    const std::size_t bracket = text.find('[');
    if (bracket != std::string::npos && !is_size(shape)) refuse_size(field, text);
    at_field(field, [&] { scope.declare(text.substr(0, bracket), kind, shape); });
  }
}

/// The shape whose every element has a key of its own here, if there is one.
std::optional<Shape> shape_filled_by(const std::vector<Field>& entries) {
  std::set<std::vector<int>> elements;
  for (const Field& entry : entries) elements.insert(subscripts_in(entry.key()));
  const std::vector<int>& last = *elements.rbegin();
  const auto is_inside = [&](const std::vector<int>& element) {
    return std::ranges::equal(element, last, std::less_equal());
  };
  double size = 1;
  for (const int index : last) size *= index + 1.0;
  if (last.empty() || size != static_cast<double>(elements.size()) ||
      !std::ranges::all_of(elements, is_inside)) {
    return {};
  }
  Shape shape = last;
  for (int& length : shape) ++length;
  return shape;
}

/// The names that a table declares, in the file or in its phases.
std::vector<Declared> declared_in(const Document& file, const std::string& table,
                                  std::string_view kind, std::set<std::string>& sized_keys) {
  std::vector<Declared> all;
  std::unordered_map<std::string, std::size_t> positions;
  for (int phase = -1; phase < file.phases; ++phase) {
    const std::string section = phase < 0 ? table : document::phase_section(phase) + "." + table;
    for (const Field& field : fields_in(file, section)) {
      const std::string name = field.key().substr(0, field.key().find('['));
      const auto [position, is_new] = positions.emplace(name, all.size());
      if (is_new) all.push_back({name, kind, {}});
      Declared& declared = all[position->second];
      declared.entries.push_back(field);
      if (name == field.key() && (phase < 0 || file.find(table, name) == nullptr)) {
        declared.whole.push_back(field);
      }
    }
  }
  for (Declared& declared : all) {
    const Field& first = declared.entries[0];
    if (!declared.whole.empty() && declared.whole[0].file() == first.file() &&
        (file.find(table, declared.name) != nullptr || file.find(table, first.key()) == nullptr)) {
      continue;
    }
    if (first.key() == declared.name) continue;
    std::vector<Field> subscripted = declared.entries;
    std::erase_if(subscripted, [&](const Field& it) { return it.key() == declared.name; });
    declared.whole.clear();
    declared.shape = shape_filled_by(subscripted);
    if (declared.shape) continue;
    declared.shape = subscripts_in(first.key());
    if (!is_size(*declared.shape)) refuse_size(first, first.key());
    sized_keys.insert(first.key());
  }
  return all;
}

Shape shape_of(const Declared& declared, const SpreadReader& reader, Scope& scope) {
  Shape shape = declared.shape.value_or(Shape());
  for (const Field& field : declared.whole) {
    const Shape own = reader.record(field, scope).shape();
    shape = at_field(field, [&] { return broadcast_shape(shape, own); });
  }
  return shape;
}

void declare(const Declared& declared, const Shape& shape, Scope& scope) {
  at_field(declared.entries[0], [&] { scope.declare(declared.name, declared.kind, shape); });
}

// NOLINTNEXTLINE(misc-no-recursion): a document's nesting is limited
void add_names_in(const Field& field, const SpreadReader& reader, std::vector<Expression>& names) {
  if (field.is(Value::Kind::list)) {
    for (const Field& item : field.items()) add_names_in(item, reader, names);
  }
  if (!field.is(Value::Kind::text)) return;
  for (const Expression& node : in_dependency_order(std::array{reader.formula(field)})) {
    if (node.op() != Op::name) continue;
    names.push_back(Expression::named(std::string(array_name(node.name()))));
  }
}

/// Each definition after those that it uses, among the names that `scope` still lacks.
std::vector<Declared> in_order_of_use(const std::vector<Declared>& formulas,
                                      const SpreadReader& reader, const Scope& scope) {
  std::vector<Expression> uses;
  for (const Declared& formula : formulas) {
    std::vector<Expression> names;
    for (const Field& field : formula.whole) add_names_in(field, reader, names);
    uses.emplace_back(Op::array, std::move(names));
  }
  problem::Definitions definitions;
  std::unordered_map<const void*, const Declared*> owners;
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    if (scope.find(formulas[i].name) == nullptr) definitions.emplace(formulas[i].name, &uses[i]);
    owners.emplace(uses[i].id(), &formulas[i]);
  }
  std::vector<Declared> ordered;
  try {
    for (const Expression& node : problem::in_dependency_order(uses, definitions)) {
      if (node.op() == Op::array) ordered.push_back(*owners.at(node.id()));
    }
  } catch (const problem::CycleError& error) {
    owners.at(definitions.at(error.definition())->id())->entries[0].fail(error.what());
  }
  return ordered;
}

void declare_formulas(const std::vector<Declared>& formulas, const SpreadReader& reader,
                      Scope& scope) {
  for (const Declared& formula : formulas)
    declare(formula, shape_of(formula, reader, scope), scope);
}

/// An unknown has the shape of its equation, which is found with one number in its place.
void declare_unknowns(const std::vector<Declared>& unknowns, const std::vector<Declared>& formulas,
                      const SpreadReader& reader, Scope& scope) {
  if (unknowns.empty()) return;
  Scope trial = scope;
  trial.set_lenient();
  for (const Declared& unknown : unknowns) declare(unknown, unknown.shape.value_or(Shape()), trial);
  declare_formulas(formulas, reader, trial);
  for (const Declared& unknown : unknowns)
    declare(unknown, shape_of(unknown, reader, trial), scope);
}

}  // namespace

Declarations::Declarations(const Document& file, const Functions& functions)
    : reader(table_names(file)) {
  scope.provide(functions);
  const auto in = [&](const char* table, std::string_view kind) {
    return declared_in(file, table, kind, sized_keys);
  };
  declare_listed(file, "states", "state", scope);
  declare_listed(file, "controls", "control", scope);
  Scope numbers;
  for (const auto& constants : {in("parameters", "parameter"), in("signals", "signal")}) {
    for (const Declared& it : constants) declare(it, shape_of(it, reader, numbers), scope);
  }
  for (const Field& field : fields_in(file, "tables")) {
    if (field.key().ends_with(']')) field.fail("a table cannot be an element of an array");
    at_field(field, [&] { scope.declare(field.key(), "table"); });
  }
  std::vector<Declared> formulas = in("define", "definition");
  for (Declared& output : in("outputs", "output")) formulas.push_back(std::move(output));
  formulas = in_order_of_use(formulas, reader, scope);
  declare_unknowns(in("algebraic", "algebraic unknown"), formulas, reader, scope);
  declare_formulas(formulas, reader, scope);
}

}  // namespace etude::arrays
