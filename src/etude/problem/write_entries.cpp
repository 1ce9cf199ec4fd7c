#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "etude/problem/flow.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/write.hpp"

namespace etude::problem {
namespace {

using document::Document;
using document::Value;

Value entry_of(const std::string& text) { return {.kind = Value::Kind::text, .text = text}; }

Value entry_of(double number) { return {.number = number}; }

Value whole_entry(int number) { return {.number = 1.0 * number, .text = std::to_string(number)}; }

Value flag_entry(bool flag) { return {.kind = Value::Kind::flag, .number = flag ? 1.0 : 0.0}; }

Value entry_of(const Expression& expression) {
  if (expression.op() == Op::number) return entry_of(expression.number());
  return {.kind = Value::Kind::text, .formula = expression};
}

template <std::ranges::range List>
Value entry_of(const List& items) {  // NOLINT(misc-no-recursion)
  Value list{.kind = Value::Kind::list};
  for (const auto& item : items) list.items.push_back(entry_of(item));
  return list;
}

Value entry_of(const Range& range) { return entry_of(std::array{range.low, range.high}); }
Value entry_of(const Interval& ends) { return entry_of(std::array{ends.low, ends.high}); }
Value entry_of(const Formula& formula) { return entry_of(formula.expression); }

/// An inline table, which is its bare value while it has one key.
class InlineTable {
 public:
  InlineTable(const char* key, Value value) { add(key, std::move(value)); }

  InlineTable& add(const char* key, Value value) {
    table_.items.emplace_back(std::move(value)).key = key;
    return *this;
  }

  InlineTable& add_finite(const char* key, double number) {
    return std::isfinite(number) ? add(key, entry_of(number)) : *this;
  }

  Value take() { return std::move(table_.items.size() == 1 ? table_.items[0] : table_); }

 private:
  Value table_{.kind = Value::Kind::table};
};

Value entry_of(const Parameter& parameter) {
  InlineTable table("value", entry_of(parameter.value));
  if (parameter.range) table.add("range", entry_of(*parameter.range));
  return table.take();
}

Value entry_of(const Signal& signal) {
  InlineTable table("value", entry_of(signal.value));
  if (std::isfinite(signal.range.low) || std::isfinite(signal.range.high)) {
    table.add("range", entry_of(signal.range));
  }
  table.add_finite("max_rate", signal.max_rate);
  return table.add_finite("max_acceleration", signal.max_acceleration).take();
}

Value entry_of(const Table& lookup) {
  if (const std::size_t width = lookup.across.size(); width > 0) {
    std::vector<std::span<const double>> rows;
    for (std::size_t i = 0; i < lookup.over.size(); ++i) {
      rows.push_back(std::span(lookup.values).subspan(i * width, width));
    }
    InlineTable table("grid", entry_of(std::array{lookup.over, lookup.across}));
    return table.add("values", entry_of(rows)).take();
  }
  InlineTable table("over", entry_of(lookup.over));
  table.add("values", entry_of(lookup.values));
  return table.add("periodic", flag_entry(lookup.periodic)).take();
}

Value entry_of(const CostTerm& cost) {
  InlineTable table("term", entry_of(cost.term));
  if (cost.weight != 1) table.add("weight", entry_of(cost.weight));
  return table.take();
}

/// `slack op 0`, with a difference's two terms on either side.
Value comparison_entry(const Expression& slack, Op op) {
  std::vector<Expression> sides{slack, 0.0};
  const auto terms = slack.arguments();
  if (slack.op() == Op::subtract && (terms[1].op() != Op::number || terms[1].number() != 0)) {
    sides.assign(terms.begin(), terms.end());
  }
  return entry_of(Expression(op, sides));
}

Value entry_of(const Constraint& rule) {
  const Op op = rule.equality ? Op::equal : Op::greater_equal;
  InlineTable table("rule", comparison_entry(rule.slack, op));
  return table.add_finite("penalty", rule.penalty).take();
}

/// Fills one section of a document.
class SectionWriter {
 public:
  SectionWriter(Document& file, const std::string& name) : section_(&file.sections[name]) {}

  void add(const std::string& key, Value value) const {
    value.key = key;
    section_->put({"", std::move(value)});
  }

  template <class List>
  void add_if_any(const std::string& key, const List& items) const {
    if (!items.empty()) add(key, entry_of(items));
  }

  template <class Item>
  void add_each(const std::vector<Item>& items) const {
    for (const Item& item : items) add(item.name, entry_of(item));
  }

  template <class Item>
  void add_each(const std::map<std::string, Item>& items) const {
    for (const auto& [name, item] : items) add(name, entry_of(item));
  }

 private:
  document::Section* section_;
};

void add_model(const SectionWriter& model, const Problem& problem) {
  model.add_if_any("states", problem.states);
  model.add_if_any("controls", problem.controls);
  const std::string integrator = integrator_names.at(static_cast<std::size_t>(problem.integrator));
  model.add("integrator", entry_of(integrator));
  if (problem.substeps != 0) model.add("substeps", whole_entry(problem.substeps));
  if (problem.hidden_states != 0) model.add("hidden_states", whole_entry(problem.hidden_states));
  model.add_if_any("angles", problem.angles);
  model.add_if_any("quaternions", problem.quaternions);
  model.add_if_any("free", problem.free);
  model.add_if_any("smooth_inputs", problem.smooth_inputs);
}

template <class Stage>
void add_length(const SectionWriter& section, const Stage& stage) {
  section.add("steps", whole_entry(stage.steps));
  section.add("duration", entry_of(Parameter{"", stage.duration, stage.duration_range}));
}

void add_horizon(const SectionWriter& horizon, const Problem& problem) {
  if (problem.steps == 0 || !problem.phases.empty()) return;
  if (problem.dt_only) return horizon.add("dt", entry_of(problem.dt()));
  add_length(horizon, problem);
  if (problem.receding) horizon.add("receding", flag_entry(true));
}

/// The tables that both a file and a phase have. `within` is what their sections begin with.
template <class Stage>
void add_task(Document& file, const std::string& within, const Stage& stage) {
  const auto in = [&](const char* table) { return SectionWriter(file, within + table); };
  in("parameters").add_each(stage.parameters);
  in("define").add_each(stage.definitions);
  in("cost.running").add_each(stage.running_cost);
  in("cost.integral").add_each(stage.integral_cost);
  in("cost.terminal").add_each(stage.terminal_cost);
  in("bounds").add_each(stage.bounds);
  in("constraints.start").add_each(stage.start_constraints);
  in("constraints.path").add_each(stage.path_constraints);
  in("constraints.terminal").add_each(stage.terminal_constraints);
  for (const auto& [name, path] : stage.guessed_paths) {
    in("guess").add(name, path.size() == 1 ? entry_of(path[0]) : entry_of(path));
  }
}

void add_starts(const SectionWriter& starts, const Problem& problem) {
  for (const auto& [name, ends] : problem.starts) {
    const auto& [low, high] = ends;
    const bool numbers = low.op() == Op::number && high.op() == Op::number;
    const bool one = numbers ? low.number() == high.number() : low.id() == high.id();
    starts.add(name, one ? entry_of(low) : entry_of(ends));
  }
  starts.add_if_any("require", problem.start_requirements);
}

}  // namespace

Document document_of(const Problem& problem) {
  Document file;
  const auto in = [&](const std::string& section) { return SectionWriter(file, section); };
  in("").add("name", entry_of(problem.name));
  add_model(in("model"), problem);
  in("signals").add_each(problem.signals);
  in("delays").add_each(problem.delays);
  const std::vector<Expression> dynamics = without_flows(problem.dynamics);
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    in("dynamics").add(problem.states[i], entry_of(dynamics.at(i)));
  }
  for (const auto& [name, zero] : problem.algebraic) {
    in("algebraic").add(name, comparison_entry(zero, Op::equal));
  }
  in("outputs").add_each(problem.outputs);
  add_horizon(in("horizon"), problem);
  in("guess").add_each(problem.guess);
  add_task(file, "", problem);
  in("safe").add_each(problem.safe);
  add_starts(in("starts"), problem);
  in("stop").add_each(problem.stops);
  in("noise.measurement").add_each(problem.measurement_noise);
  in("noise.process").add_each(problem.process_noise);
  in("units").add_each(problem.units);
  in("tables").add_each(problem.tables);
  for (const Phase& phase : problem.phases) {
    const std::string section = document::phase_section(file.phases++);
    in(section).add("name", entry_of(phase.name));
    add_length(in(section), phase);
    in(section + ".jump").add_each(phase.jump);
    in(section + ".dynamics").add_each(phase.dynamics);
    add_task(file, section + ".", phase);
  }
  return file;
}

}  // namespace etude::problem
