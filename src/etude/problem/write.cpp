#include "etude/problem/write.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "etude/problem/arrays/written.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/robot/declaration.hpp"
#include "etude/problem/tangents.hpp"

// NOLINTBEGIN(misc-no-recursion): a document's nesting is limited
namespace etude {
namespace {

using document::Document;
using document::Value;

void add_formulas_in(Value& value, std::vector<Expression*>& places) {
  if (value.formula) places.push_back(&*value.formula);
  for (Value& item : value.items) add_formulas_in(item, places);
}

/// Gives a definition to each node that is shared, or nested too deeply to be read back, in the
/// sections that begin with `within`: a phase's, or else the file's own.
void name_shared_nodes(Document& file, const std::string& within, problem::FreshNames& fresh) {
  std::vector<Expression*> places;
  for (auto& [name, section] : file.sections) {
    if (within.empty() ? name.starts_with("phases[") : !name.starts_with(within)) continue;
    for (document::Entry& entry : section.entries) add_formulas_in(entry.value, places);
  }
  struct Use {
    int as_root = 0;
    int as_argument = 0;
    int depth = 0;
    std::optional<Expression> written;
  };
  std::unordered_map<const void*, Use> uses;
  const std::vector<Expression> roots = problem::without_tangents(problem::values_at(places));
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = roots[i];
  const std::vector<Expression> order = in_dependency_order(roots);
  for (const Expression& root : roots) ++uses[root.id()].as_root;
  for (const Expression& node : order) {
    for (const Expression& argument : node.arguments()) ++uses[argument.id()].as_argument;
  }
  std::vector<Value> added;
  for (const Expression& node : order) {
    Use& use = uses.at(node.id());
    std::vector<Expression> arguments;
    for (const Expression& argument : node.arguments()) {
      const Use& inner = uses.at(argument.id());
      use.depth = std::max(use.depth, inner.depth + 1);
      arguments.push_back(inner.written.value_or(argument));
    }
    if (arguments.empty()) continue;
    use.written = Expression(node.op(), std::move(arguments), node.name());
    // Each level costs the parser two at most: an operand, and the brackets around it.
    const bool deep = use.as_argument > 0 && use.depth >= limits::nesting / 2 - 2;
    if (use.as_root + use.as_argument == 1 && !deep) continue;
    const std::string name = fresh(fmt::format("_{}", added.size() + 1));
    added.push_back({.kind = Value::Kind::text, .key = name, .formula = use.written});
    use = {.written = Expression::named(name)};
  }
  for (Expression* place : places) *place = uses.at(place->id()).written.value_or(*place);
  for (Value& definition : added) file.sections[within + "define"].put({"", std::move(definition)});
}

std::string toml_string(const std::string& text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    const auto code = static_cast<unsigned char>(c);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\u{:04X}", code) : std::string(1, c);
  }
  return result + '"';
}

std::string toml_pair(const Value& value) {
  const bool bare = !value.key.empty() && std::ranges::all_of(value.key, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
  return fmt::format("{} = {}", bare ? value.key : toml_string(value.key), problem::toml_of(value));
}

/// Nothing if the section is empty.
std::string toml_section(const Document& file, const std::string& name, const std::string& header) {
  const auto section = file.sections.find(name);
  if (section == file.sections.end() || section->second.entries.empty()) return "";
  std::string text = header.empty() ? "" : fmt::format("\n[{}]\n", header);
  for (const document::Entry& entry : section->second.entries)
    text += toml_pair(entry.value) + '\n';
  return text;
}

}  // namespace

std::string problem::toml_of(const Value& value) {
  using enum Value::Kind;
  if (value.kind == text)
    return toml_string(value.formula ? to_string(*value.formula) : value.text);
  if (value.kind == flag) return value.number != 0 ? "true" : "false";
  if (value.kind == number) {
    if (!value.text.empty()) return value.text;
    const std::string digits = fmt::to_string(value.number);
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  std::string items;
  for (const Value& item : value.items) {
    items += (items.empty() ? "" : ", ") + (value.kind == list ? toml_of(item) : toml_pair(item));
  }
  return value.kind == list ? "[" + items + "]" : "{ " + items + " }";
}

std::string to_toml(const Problem& problem) {
  // clang-format off
  constexpr std::array tables{
      "model", "jump", "parameters", "signals", "delays", "define", "dynamics", "algebraic",
      "outputs", "horizon", "cost.running", "cost.integral", "cost.terminal", "bounds",
      "constraints.start", "constraints.path", "constraints.terminal", "guess", "safe", "starts",
      "stop", "noise.measurement", "noise.process", "units", "tables", "robot"};
  // clang-format on
  Document file = problem::document_of(problem);
  arrays::restore_written_form(file, problem);
  if (problem.written && problem.written->robot) restore_table(file, *problem.written->robot);
  problem::FreshNames fresh(problem);
  name_shared_nodes(file, "", fresh);
  std::string text = toml_section(file, "", "");
  for (const char* table : tables) text += toml_section(file, table, table);
  for (int i = 0; i < file.phases; ++i) {
    const std::string phase = document::phase_section(i);
    name_shared_nodes(file, phase + ".", fresh);
    text += toml_section(file, phase, "[phases]");
    for (const std::string table : tables) {
      text += toml_section(file, phase + "." + table, "phases." + table);
    }
  }
  return text;
}

}  // namespace etude
// NOLINTEND(misc-no-recursion)
