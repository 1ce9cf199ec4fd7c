#include "etude/problem/arrays/written.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>

// NOLINTBEGIN(misc-no-recursion): a document's nesting is limited
namespace etude::arrays {
namespace {

using document::Document;
using document::Entry;
using document::Section;
using document::Value;
using problem::WrittenEntry;
using problem::WrittenGroup;

/// The writer makes each comparison anew, around sides that stay the same nodes.
bool same_node(const Expression& a, const Expression& b, int depth = 1) {
  const auto same_argument = [&](const Expression& x, const Expression& y) {
    return same_node(x, y, depth - 1);
  };
  return a.id() == b.id() || (a.op() == b.op() && a.number() == b.number() &&
                              a.name() == b.name() && (depth > 0 || a.arguments().empty()) &&
                              std::ranges::equal(a.arguments(), b.arguments(), same_argument));
}

/// The value itself, or what a table such as `{ value, range }` holds under `key`.
const Value& main_of(const Value& value, std::string_view key) {
  const auto found = std::ranges::find(value.items, key, &Value::key);
  return found == value.items.end() ? value : *found;
}

Value with_main(Value value, const std::string& key, Value main) {
  if (value.kind != Value::Kind::table) {
    main.key = value.key;
    return main;
  }
  main.key = key;
  std::erase_if(value.items, [&](const Value& item) { return item.key == key; });
  value.items.insert(value.items.begin(), std::move(main));
  return value;
}

Value nested(std::span<const Value> elements, std::span<const int> shape) {
  if (shape.empty()) return elements[0];
  Value list{.kind = Value::Kind::list};
  const std::size_t size = elements.size() / shape[0];
  for (std::size_t at = 0; at < elements.size(); at += size) {
    list.items.push_back(nested(elements.subspan(at, size), shape.subspan(1)));
  }
  return list;
}

/// The entry as it now stands, unless the scalar entries have changed beyond what it can say.
std::optional<Value> updated(const WrittenEntry& entry, const std::string& section,
                             const Document& now, const Document& before) {
  std::vector<Value> values;
  bool same = true;
  bool same_but_values = true;
  for (const std::string& key : entry.keys) {
    const Entry* is = now.find(section, key);
    const Entry* was = before.find(section, key);
    if (is == nullptr || was == nullptr) {
      if (is == was) continue;  // the writer leaves out an empty list
      return {};
    }
    if (section.find("cost.") != std::string::npos) {
      if (!same_value(main_of(is->value, "term"), main_of(was->value, "term"))) return {};
      return with_main(is->value, "term", main_of(entry.value, "term"));
    }
    values.push_back(main_of(is->value, "value"));
    same = same && same_value(is->value, was->value);
    same_but_values = same_but_values && values.back().kind == Value::Kind::number &&
                      same_value(is->value, with_main(was->value, "value", values.back()));
  }
  if (same) return entry.value;
  const bool has_values = section.ends_with("parameters") || section == "signals" ||
                          section == "delays" || section.starts_with("noise.");
  if (!has_values || !same_but_values) return {};
  return with_main(entry.value, "value", nested(values, entry.shape));
}

void restore_section(const std::string& name, std::span<const WrittenGroup> groups, Document& now,
                     const Document& before) {
  std::map<std::string, std::size_t> owners;  // in `restored`, by scalar key
  std::vector<std::vector<Value>> restored;
  for (const WrittenGroup& group : groups) {
    if (group.section != name) continue;
    std::vector<Value> values;
    for (const WrittenEntry& entry : group.entries) {
      if (auto value = updated(entry, name, now, before)) values.push_back(std::move(*value));
    }
    if (values.size() < group.entries.size()) continue;
    for (const WrittenEntry& entry : group.entries) {
      for (const std::string& key : entry.keys) owners[key] = restored.size();
    }
    restored.push_back(std::move(values));
  }
  Section section;
  for (Entry& entry : now.sections.at(name).entries) {
    const auto owner = owners.find(entry.value.key);
    if (owner == owners.end()) {
      section.put(std::move(entry));
      continue;
    }
    for (Value& value : restored[owner->second]) section.put({"", std::move(value)});
    restored[owner->second].clear();
  }
  now.sections[name] = std::move(section);
}

/// "p[3]" in place of `p[0]`, `p[1]` and `p[2]`.
void restore_sizes(Value& names, std::span<const Array> arrays) {
  std::vector<Value> sized;
  for (std::size_t i = 0; i < names.items.size();) {
    Value& name = sized.emplace_back(names.items[i]);
    const auto array = std::ranges::find(arrays, array_name(name.text), &Array::name);
    i += array == arrays.end() ? 1 : size_of(array->shape);
    if (array == arrays.end()) continue;
    name.text = fmt::format("{}[{}]", array->name, fmt::join(array->shape, ","));
  }
  names.items = std::move(sized);
}

/// Elements declare their array only if all are there, but Etude may have added only some: the
/// delays of the controls that have one.
void complete_added_arrays(Section& parameters, const Problem& problem) {
  const auto is_there = [&](const std::string& key) { return parameters.positions.contains(key); };
  for (const Array& array : problem.arrays) {
    const std::vector<std::string> keys = element_names(array.name, array.shape);
    if (problem.written->as_read.find("parameters", keys[0]) != nullptr) continue;
    if (std::ranges::none_of(keys, is_there)) continue;
    for (const std::string& key : keys) {
      if (!is_there(key)) parameters.put({"", {.key = key}});
    }
  }
}

}  // namespace

bool same_value(const Value& a, const Value& b) {
  if (a.formula && b.formula) return same_node(*a.formula, *b.formula);
  const auto same_item = [](const Value& x, const Value& y) {
    return x.key == y.key && same_value(x, y);
  };
  return !a.formula && !b.formula && a.kind == b.kind && a.number == b.number && a.text == b.text &&
         std::ranges::equal(a.items, b.items, same_item);
}

void restore_written_form(Document& scalars, const Problem& problem) {
  for (Entry& entry : scalars.sections["model"].entries) {
    const std::string& key = entry.value.key;
    if (key == "states" || key == "controls") restore_sizes(entry.value, problem.arrays);
  }
  if (!problem.written) return;
  for (const auto& [name, section] : scalars.sections) {
    restore_section(name, problem.written->groups, scalars, problem.written->as_read);
  }
  complete_added_arrays(scalars.sections["parameters"], problem);
}

}  // namespace etude::arrays
// NOLINTEND(misc-no-recursion)
