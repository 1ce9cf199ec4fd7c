#include "etude/problem/document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/base/files.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"

// NOLINTBEGIN(misc-no-recursion): nesting and the chain of `extends` are limited
namespace etude::document {
namespace {

/// What may stand in a file, or in one of its phases.
struct Scope {
  std::string section;  ///< that holds its `keys`
  std::vector<std::string> keys;
  std::vector<std::string> tables;
};

Scope phase_scope(int index) {
  return {phase_section(index),
          {"name", "steps", "duration", "dt"},
          {"jump", "parameters", "define", "dynamics", "bounds", "guess", "cost.running",
           "cost.integral", "cost.terminal", "constraints.start", "constraints.path",
           "constraints.terminal"}};
}

Scope file_scope() {
  // clang-format off
  return {"", {"name", "extends"}, {
      "model", "parameters", "signals", "tables", "delays", "define", "dynamics", "algebraic",
      "outputs", "horizon", "phases", "cost.running", "cost.integral", "cost.terminal", "bounds",
      "constraints.start", "constraints.path", "constraints.terminal", "guess", "starts", "stop",
      "safe", "noise.measurement", "noise.process", "units", "robot"}};
  // clang-format on
}

/// The position of the last character of the string or comment that begins at `at`.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
  const char mark = text[at];
  if (mark == '#') return std::min(text.find('\n', at), text.size()) - 1;
  const std::string triple(3, mark);
  const std::string closer = text.substr(at).starts_with(triple) ? triple : std::string(1, mark);
  for (at += closer.size(); at < text.size() && !text.substr(at).starts_with(closer); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  if (closer != triple) return at;
  return std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

/// toml++ limits neither the count of values nor the parts of a dotted key, on which it recurses.
void check_size(std::string_view text, const std::string& file) {
  constexpr int most_dots = 8;
  if (text.size() > limits::file_bytes) {
    throw InputError(fmt::format("{}: the file is over {} bytes long", file, limits::file_bytes));
  }
  std::size_t values = 0;
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'' || c == '#') at = end_of_quoted(text, at);
    if (c == ',' || c == '=' || c == '[' || (c == '.' && dots > 0)) ++values;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (c == '.' && ++dots > most_dots) {
      throw InputError(fmt::format("{}:{}: a key has over {} parts, or text lacks its quotes", file,
                                   1 + std::ranges::count(text.substr(0, at), '\n'), most_dots));
    }
  }
  if (values > limits::file_values) {
    throw InputError(fmt::format("{}: the file holds over {} values", file, limits::file_values));
  }
}

Value convert(const toml::node& node) {
  using enum Value::Kind;
  Value value{.kind = date, .line = node.source().begin.line};
  if (const auto* entries = node.as_table()) {
    value.kind = table;
    std::map<toml::source_position, Value> ordered;
    for (const auto& [key, item] : *entries) {
      Value& converted = ordered[key.source().begin] = convert(item);
      converted.key = key.str();
    }
    for (auto& [position, item] : ordered) value.items.push_back(std::move(item));
  } else if (const auto* items = node.as_array()) {
    value.kind = list;
    value.items.reserve(items->size());
    for (const toml::node& item : *items) value.items.push_back(convert(item));
  } else if (const auto* string = node.as_string()) {
    value.kind = text;
    value.text = string->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.kind = flag;
    value.number = boolean->get() ? 1.0 : 0.0;
  } else if (node.is_number()) {
    value.kind = number;
    value.number = node.is_integer() ? static_cast<double>(node.as_integer()->get())
                                     : node.as_floating_point()->get();
  }
  return value;
}

Value parse_toml(std::string_view text, const std::string& file) {
  check_size(text, file);
  try {
    return convert(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: not valid TOML at column {}: {}", file,
                                 error.source().begin.line, error.source().begin.column,
                                 error.description()));
  }
}

std::size_t text_bytes(const Value& value) {
  std::size_t bytes = value.text.size();
  for (const Value& item : value.items) bytes += text_bytes(item);
  return bytes;
}

void merge(Document& document, Value table, const Scope& scope, const std::string& prefix,
           const std::string& file) {
  const std::string within = scope.section.empty() ? "" : scope.section + ".";
  const auto tables_under = [&](const std::string& start) {
    std::vector<std::string> parts = scope.tables;
    std::erase_if(parts, [&](const std::string& known) { return !known.starts_with(start); });
    return parts;
  };
  for (Value& item : table.items) {
    const std::string name = prefix + item.key;
    const std::string place = place_of(file, item.line);
    const bool is_table = item.kind == Value::Kind::table;
    if (std::ranges::count(scope.keys, name) > 0) {
      document.sections[scope.section].put({file, std::move(item)});
    } else if (is_table && !tables_under(name + ".").empty()) {
      merge(document, std::move(item), scope, name + ".", file);
    } else if (std::ranges::count(scope.tables, name) > 0) {
      if (!is_table) {
        throw InputError(fmt::format("{}: {}{}: must be a table, [{}{}]", place, within, name,
                                     within.empty() ? "" : "phases.", name));
      }
      Section& section = document.sections[within + name];
      section.place = place;
      for (Value& entry : item.items) section.put({file, std::move(entry)});
    } else if (!is_table && !prefix.empty()) {
      throw InputError(fmt::format("{}: {}{}: must stand under [{}]", place, within, name,
                                   fmt::join(tables_under(prefix), "] or [")));
    } else {
      const auto known = problem::joined({scope.tables, scope.keys});
      throw InputError(fmt::format("{}: {}{}", place, within.empty() ? "" : scope.section + ": ",
                                   problem::unknown_name(is_table ? "table" : "key", name, known)));
    }
  }
}

/// A file's phases replace the phases and the horizon of the files that it extends.
void merge_phases(Document& document, Value phases, const std::string& file) {
  const auto is_table = [](const Value& item) { return item.kind == Value::Kind::table; };
  if (phases.kind != Value::Kind::list || phases.items.empty() ||
      phases.items.size() > limits::phases || !std::ranges::all_of(phases.items, is_table)) {
    throw InputError(fmt::format("{}: phases: must be 1 to {} tables, each headed [[phases]]",
                                 place_of(file, phases.line), limits::phases));
  }
  std::erase_if(document.sections, [](const auto& section) {
    return section.first == "horizon" || section.first.starts_with("phases[");
  });
  document.phases = 0;
  for (Value& phase : phases.items) {
    const Scope scope = phase_scope(document.phases++);
    document.sections[scope.section].place = place_of(file, phase.line);
    merge(document, std::move(phase), scope, "", file);
  }
}

void add_file(Document& document, Value top, std::vector<std::filesystem::path> chain) {
  const std::string file = chain.back().string();
  document.text_bytes += text_bytes(top);
  if (document.text_bytes > limits::expression_bytes) {
    throw InputError(
        fmt::format("{}: the expressions are over {} bytes long", file, limits::expression_bytes));
  }
  const auto extends = std::ranges::find(top.items, "extends", &Value::key);
  if (extends != top.items.end()) {
    const std::filesystem::path base = chain.back().parent_path() / extends->text;
    std::string base_text;
    try {
      if (extends->kind != Value::Kind::text) throw InputError("must be a file's name, in quotes");
      base_text = base::read_text(base, limits::file_bytes);
      for (const std::filesystem::path& earlier : chain) {
        std::error_code absent;
        if (!equivalent(earlier, base, absent)) continue;
        throw InputError(fmt::format("the files form a cycle through {}", earlier.string()));
      }
      if (chain.size() == limits::extended_files) {
        throw InputError(fmt::format("over {} files extend each other", limits::extended_files));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: extends: {}", place_of(file, extends->line), error.what()));
    }
    chain.push_back(base);
    add_file(document, parse_toml(base_text, base.string()), std::move(chain));
  }
  document.files.push_back(file);
  const auto phases = std::ranges::find(top.items, "phases", &Value::key);
  if (phases != top.items.end()) {
    merge_phases(document, std::move(*phases), file);
    top.items.erase(phases);
  }
  merge(document, std::move(top), file_scope(), "", file);
}

}  // namespace

void Section::put(Entry entry) {
  const auto [position, is_new] = positions.emplace(entry.value.key, entries.size());
  if (is_new) entries.emplace_back();
  entries[position->second] = std::move(entry);
}

const Entry* Document::find(const std::string& section, const std::string& key) const {
  const auto found = sections.find(section);
  if (found == sections.end() || !found->second.positions.contains(key)) return nullptr;
  return &found->second.entries[found->second.positions.at(key)];
}

std::string Document::place(const std::string& section, const std::string& key) const {
  if (const Entry* entry = find(section, key)) {
    return place_of(entry->file, entry->value.line);
  }
  if (const auto dot = section.find("]."); dot != std::string::npos) {
    return place(section.substr(dot + 2), key);
  }
  return sections.contains(section) ? sections.at(section).place : file;
}

Document parse(std::string_view text, const std::filesystem::path& origin) {
  return from_table(parse_toml(text, origin.string()), origin);
}

Document from_table(Value top, const std::filesystem::path& origin) {
  Document document{.file = origin.string()};
  add_file(document, std::move(top), {origin});
  return document;
}

std::string phase_section(int index) { return fmt::format("phases[{}]", index); }

std::string place_of(const std::string& file, std::uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

}  // namespace etude::document
// NOLINTEND(misc-no-recursion)
