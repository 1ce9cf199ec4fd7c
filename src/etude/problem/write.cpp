#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "etude/problem/file.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"

namespace etude {
namespace {

/// Adds a definition for each node that is shared, or nested too deeply to be read back.
void name_shared_nodes(const std::vector<Expression*>& places, problem::FreshNames& fresh,
                       std::vector<Formula>& definitions) {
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
  definitions.insert(definitions.end(), added.begin(), added.end());
}

/// A phase keeps its own such definitions, since they may use names that only it has.
Problem with_shared_nodes_named(Problem problem) {
  problem.dynamics = problem::without_flows(problem.dynamics);
  problem::FreshNames fresh(problem);
  std::vector<Phase> phases = std::exchange(problem.phases, {});
  for (const Phase& phase : phases) {
    for (const Formula& definition : phase.definitions) fresh(definition.name);
    for (const Parameter& parameter : phase.parameters) fresh(parameter.name);
  }
  name_shared_nodes(problem::expressions_of(problem), fresh, problem.definitions);
  for (Phase& phase : phases) {
    name_shared_nodes(problem::expressions_of(phase), fresh, phase.definitions);
  }
  problem.phases = std::move(phases);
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
  if (const std::size_t width = table.across.size(); width > 0) {
    std::vector<std::span<const double>> rows;
    for (std::size_t i = 0; i < table.over.size(); ++i) {
      rows.push_back(std::span(table.values).subspan(i * width, width));
    }
    return fmt::format("{{ grid = [{}, {}], values = {} }}", toml_of(table.over),
                       toml_of(table.across), toml_of(rows));
  }
  return fmt::format("{{ over = {}, values = {}, periodic = {} }}", toml_of(table.over),
                     toml_of(table.values), table.periodic);
}

std::string toml_of(const CostTerm& cost) {
  return with_keys("term", toml_of(cost.term),
                   cost.weight == 1 ? "" : ", weight = " + toml_of(cost.weight));
}

/// `slack op 0`, with a difference's two terms on either side.
std::string comparison_of(const Expression& slack, Op op) {
  std::vector<Expression> sides{slack, 0.0};
  const auto terms = slack.arguments();
  if (slack.op() == Op::subtract && (terms[1].op() != Op::number || terms[1].number() != 0)) {
    sides.assign(terms.begin(), terms.end());
  }
  return toml_of(Expression(op, sides));
}

std::string toml_of(const Constraint& rule) {
  return with_keys("rule", comparison_of(rule.slack, rule.equality ? Op::equal : Op::greater_equal),
                   if_finite("penalty", rule.penalty));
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
         line_if_any("quaternions", problem.quaternions) + line_if_any("free", problem.free) +
         line_if_any("smooth_inputs", problem.smooth_inputs);
}

std::string dynamics_lines(const Problem& problem) {
  std::string lines;
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    lines += line_of(problem.states[i], toml_of(problem.dynamics.at(i)));
  }
  return lines;
}

std::string algebraic_lines(const Problem& problem) {
  std::string lines;
  for (const auto& [name, zero] : problem.algebraic) {
    lines += line_of(name, comparison_of(zero, Op::equal));
  }
  return lines;
}

template <class Stage>
std::string length_lines(const Stage& stage) {
  return fmt::format("steps = {}\nduration = {}\n", stage.steps,
                     toml_of(Parameter{"", stage.duration, stage.duration_range}));
}

std::string horizon_lines(const Problem& problem) {
  if (problem.steps == 0 || !problem.phases.empty()) return "";
  return length_lines(problem) + (problem.receding ? "receding = true\n" : "");
}

std::string path_lines(const std::map<std::string, std::vector<Expression>>& paths) {
  std::string lines;
  for (const auto& [name, path] : paths) {
    lines += line_of(name, path.size() == 1 ? toml_of(path[0]) : toml_of(path));
  }
  return lines;
}

/// Calls `add(section, lines)` for the costs, bounds and constraints of a problem or of a phase.
template <class Stage, class Add>
void add_task(const Stage& stage, const Add& add) {
  add("cost.running", lines_of(stage.running_cost));
  add("cost.integral", lines_of(stage.integral_cost));
  add("cost.terminal", lines_of(stage.terminal_cost));
  add("bounds", lines_of(stage.bounds));
  add("constraints.start", lines_of(stage.start_constraints));
  add("constraints.path", lines_of(stage.path_constraints));
  add("constraints.terminal", lines_of(stage.terminal_constraints));
}

std::string phase_text(const Phase& phase) {
  std::string text = "\n[[phases]]\n" + line_of("name", toml_of(phase.name)) + length_lines(phase);
  const auto add = [&](std::string_view section, const std::string& lines) {
    if (!lines.empty()) text += fmt::format("\n[phases.{}]\n{}", section, lines);
  };
  add("jump", lines_of(phase.jump));
  add("parameters", lines_of(phase.parameters));
  add("define", lines_of(phase.definitions));
  add("dynamics", lines_of(phase.dynamics));
  add_task(phase, add);
  add("guess", path_lines(phase.guessed_paths));
  return text;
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
  add("algebraic", algebraic_lines(plain));
  add("outputs", lines_of(plain.outputs));
  add("horizon", horizon_lines(plain));
  add_task(plain, add);
  add("guess", lines_of(plain.guess) + path_lines(plain.guessed_paths));
  add("safe", lines_of(plain.safe));
  add("starts", starts_lines(plain));
  add("stop", lines_of(plain.stops));
  add("noise.measurement", lines_of(plain.measurement_noise));
  add("noise.process", lines_of(plain.process_noise));
  add("units", lines_of(plain.units));
  add("tables", lines_of(plain.tables));
  for (const Phase& phase : plain.phases) text += phase_text(phase);
  return text;
}

}  // namespace etude
