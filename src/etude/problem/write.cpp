#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "etude/problem/file.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"

namespace etude {
namespace {

/// Gives a definition to each node that is shared, or nested too deeply to be read back.
Problem with_shared_nodes_named(Problem problem) {
  problem.dynamics = problem::without_flows(problem.dynamics);
  const std::vector<Expression*> places = problem::expressions_of(problem);
  const std::vector<Expression> roots = problem::values_at(places);
  const std::vector<Expression> order = in_dependency_order(roots);
  struct Use {
    int count = 0;
    int depth = 0;
    std::optional<Expression> written;
  };
  std::unordered_map<const void*, Use> uses;
  for (const Expression& root : roots) ++uses[root.id()].count;
  for (const Expression& node : order) {
    for (const Expression& argument : node.arguments()) ++uses[argument.id()].count;
  }
  problem::FreshNames fresh(problem);
  std::vector<Formula> added;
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
    if (use.count == 1 && use.depth < limits::nesting / 2 - 2) continue;
    added.push_back({fresh(fmt::format("_{}", added.size() + 1)), *use.written});
    use = {.written = Expression::named(added.back().name)};
  }
  for (Expression* place : places) *place = uses.at(place->id()).written.value_or(*place);
  problem.definitions.insert(problem.definitions.end(), added.begin(), added.end());
  return problem;
}

std::string toml_of(const std::string& text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    const auto code = static_cast<unsigned char>(c);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\u{:04X}", code) : std::string(1, c);
  }
  return result + '"';
}

std::string toml_of(double number) {
  const std::string text = fmt::to_string(number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string toml_of(const Expression& expression) {
  return expression.op() == Op::number ? toml_of(expression.number())
                                       : toml_of(to_string(expression));
}

template <std::ranges::range List>
std::string toml_of(const List& items) {  // NOLINT(misc-no-recursion)
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + toml_of(item);
  return "[" + text + "]";
}

std::string toml_of(const Range& range) { return toml_of(std::array{range.low, range.high}); }
std::string toml_of(const Interval& ends) { return toml_of(std::array{ends.low, ends.high}); }
std::string toml_of(const Formula& formula) { return toml_of(formula.expression); }

/// The bare value, or with `more` keys a table that holds it under `key`.
std::string with_keys(std::string_view key, const std::string& value, const std::string& more) {
  return more.empty() ? value : fmt::format("{{ {} = {}{} }}", key, value, more);
}

std::string if_finite(std::string_view key, double number) {
  return std::isfinite(number) ? fmt::format(", {} = {}", key, toml_of(number)) : "";
}

std::string toml_of(const Parameter& parameter) {
  return with_keys("value", toml_of(parameter.value),
                   parameter.range ? ", range = " + toml_of(*parameter.range) : "");
}

std::string toml_of(const Signal& signal) {
  const bool bounded = std::isfinite(signal.range.low) || std::isfinite(signal.range.high);
  return with_keys("value", toml_of(signal.value),
                   (bounded ? ", range = " + toml_of(signal.range) : "") +
                       if_finite("max_rate", signal.max_rate) +
                       if_finite("max_acceleration", signal.max_acceleration));
}

std::string toml_of(const Table& table) {
  return fmt::format("{{ over = {}, values = {}, periodic = {} }}", toml_of(table.over),
                     toml_of(table.values), table.periodic);
}

std::string toml_of(const CostTerm& cost) {
  return with_keys("term", toml_of(cost.term),
                   cost.weight == 1 ? "" : ", weight = " + toml_of(cost.weight));
}

std::string toml_of(const Constraint& rule) {
  std::vector<Expression> sides{rule.slack, 0.0};
  const auto terms = rule.slack.arguments();
  if (rule.slack.op() == Op::subtract && (terms[1].op() != Op::number || terms[1].number() != 0)) {
    sides.assign(terms.begin(), terms.end());
  }
  const Expression comparison(rule.equality ? Op::equal : Op::greater_equal, sides);
  return with_keys("rule", toml_of(comparison), if_finite("penalty", rule.penalty));
}

std::string line_of(const std::string& key, const std::string& value) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
  return fmt::format("{} = {}\n", bare ? key : toml_of(key), value);
}

template <class Item>
std::string lines_of(const std::vector<Item>& items) {
  std::string lines;
  for (const Item& item : items) lines += line_of(item.name, toml_of(item));
  return lines;
}

template <class Item>
std::string lines_of(const std::map<std::string, Item>& items) {
  std::string lines;
  for (const auto& [name, item] : items) lines += line_of(name, toml_of(item));
  return lines;
}

template <class List>
std::string line_if_any(const std::string& key, const List& items) {
  return items.empty() ? "" : line_of(key, toml_of(items));
}

std::string model_lines(const Problem& problem) {
  const std::string integrator =
      problem::integrator_names.at(static_cast<std::size_t>(problem.integrator));
  std::string lines = line_if_any("states", problem.states) +
                      line_if_any("controls", problem.controls) +
                      line_of("integrator", toml_of(integrator));
  if (problem.substeps != 0) lines += fmt::format("substeps = {}\n", problem.substeps);
  if (problem.hidden_states != 0)
    lines += fmt::format("hidden_states = {}\n", problem.hidden_states);
  return lines + line_if_any("angles", problem.angles) +
         line_if_any("quaternions", problem.quaternions) + line_if_any("free", problem.free);
}

std::string dynamics_lines(const Problem& problem) {
  std::string lines;
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    lines += line_of(problem.states[i], toml_of(problem.dynamics.at(i)));
  }
  return lines;
}

std::string horizon_lines(const Problem& problem) {
  if (problem.steps == 0) return "";
  return fmt::format("steps = {}\nduration = {}\n{}", problem.steps, toml_of(problem.duration),
                     problem.receding ? "receding = true\n" : "");
}

std::string starts_lines(const Problem& problem) {
  std::string lines;
  for (const auto& [name, ends] : problem.starts) {
    const std::string low = toml_of(ends.low);
    lines += line_of(name, low == toml_of(ends.high) ? low : toml_of(ends));
  }
  return lines + line_if_any("require", problem.start_requirements);
}

}  // namespace

std::string to_toml(const Problem& problem) {
  const Problem plain = with_shared_nodes_named(problem);
  std::string text = line_of("name", toml_of(plain.name));
  const auto add = [&](std::string_view section, const std::string& lines) {
    if (!lines.empty()) text += fmt::format("\n[{}]\n{}", section, lines);
  };
  add("model", model_lines(plain));
  add("parameters", lines_of(plain.parameters));
  add("signals", lines_of(plain.signals));
  add("delays", lines_of(plain.delays));
  add("define", lines_of(plain.definitions));
  add("dynamics", dynamics_lines(plain));
  add("horizon", horizon_lines(plain));
  add("cost.running", lines_of(plain.running_cost));
  add("cost.terminal", lines_of(plain.terminal_cost));
  add("bounds", lines_of(plain.bounds));
  add("constraints.path", lines_of(plain.path_constraints));
  add("constraints.terminal", lines_of(plain.terminal_constraints));
  add("guess", lines_of(plain.guess));
  add("safe", lines_of(plain.safe));
  add("starts", starts_lines(plain));
  add("stop", lines_of(plain.stops));
  add("noise.measurement", lines_of(plain.measurement_noise));
  add("noise.process", lines_of(plain.process_noise));
  add("units", lines_of(plain.units));
  add("tables", lines_of(plain.tables));
  return text;
}

}  // namespace etude
