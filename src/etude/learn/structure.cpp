#include "etude/learn/structure.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "etude/learn/basis.hpp"
#include "etude/learn/output_states.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/robot/physical.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {
namespace {

/// The names that state the task. Changing one would change what the user asked for.
std::set<std::string> names_in_task(const Problem& problem) {
  std::vector<Expression> all = problem.start_requirements;
  for (const auto* terms :
       {&problem.running_cost, &problem.integral_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) all.push_back(term.term);
  }
  for (const auto* rules :
       {&problem.start_constraints, &problem.path_constraints, &problem.terminal_constraints}) {
    for (const Constraint& rule : *rules) all.push_back(rule.slack);
  }
  for (const auto* intervals : {&problem.bounds, &problem.starts}) {
    for (const auto& [name, ends] : *intervals) all.insert(all.end(), {ends.low, ends.high});
  }
  for (const auto* values : {&problem.guess, &problem.safe}) {
    for (const auto& [name, value] : *values) all.push_back(value);
  }
  for (const Formula& stop : problem.stops) all.push_back(stop.expression);
  for (Phase phase : problem.phases) {
    for (const Expression* entry : problem::expressions_of(phase)) all.push_back(*entry);
  }
  return names_in(problem, all);
}

void add_declared(Structure& structure, const Parameter& parameter, const std::string& name,
                  const std::string& part) {
  if (!parameter.range || !(parameter.range->high > parameter.range->low)) return;
  const double half_width = (parameter.range->high - parameter.range->low) / 2;
  const double spread = std::isfinite(half_width) ? half_width : 1 + std::abs(parameter.value);
  structure.coefficients.push_back(
      {name, static_cast<int>(structure.groups.size()), parameter.value, spread, *parameter.range});
  structure.groups.push_back({part, parameter.name, GroupKind::declared});
}

// It keeps its sign and its order of magnitude, since a formula may divide by it.
void add_adjusted(Structure& structure, const Parameter& parameter) {
  constexpr double most_factor = 10.0;
  const double value = parameter.value;
  Coefficient coefficient{parameter.name, static_cast<int>(structure.groups.size()), value, 1.0};
  if (value != 0.0) {
    coefficient.spread = std::abs(value) / 2;
    coefficient.range = {std::min(value / most_factor, value * most_factor),
                         std::max(value / most_factor, value * most_factor)};
  }
  structure.coefficients.push_back(coefficient);
  structure.groups.push_back({"adjustment", parameter.name});
}

// The user has not declared these uncertain, so no controller is to pay margins for their ranges.
void add_physical(Structure& structure, const robot::ParameterGroup& group) {
  for (std::size_t i = 0; i < group.parameters.size(); ++i) {
    Parameter& parameter =
        *std::ranges::find(structure.problem.parameters, group.parameters[i], &Parameter::name);
    structure.coefficients.push_back({parameter.name, static_cast<int>(structure.groups.size()),
                                      parameter.value, group.spreads[i],
                                      std::exchange(parameter.range, {}).value_or(Range())});
  }
  // A URDF's inertias are seldom far off, and their many numbers can mimic a payload.
  const GroupKind kind = group.name == "inertia" ? GroupKind::field : GroupKind::mechanism;
  structure.groups.push_back({"robot", group.name, kind});
}

}  // namespace

bool Structure::is_extent(const std::string& name) const {
  return std::ranges::count(extents, name, &Extent::per_half_width) > 0;
}

Vector Structure::each(double Coefficient::*figure) const {
  Vector result(coefficients.size());
  std::ranges::transform(coefficients, result.begin(), figure);
  return result;
}

Problem Structure::with(const Vector& values, const Scales& scales) const {
  Problem result = problem;
  std::map<std::string, double*> places;
  for (Parameter& parameter : result.parameters) places[parameter.name] = &parameter.value;
  for (Parameter& delay : result.delays) places[problem::delay_name(delay.name)] = &delay.value;
  for (int i = 0; i < values.size(); ++i) *places.at(coefficients[i].name) = values[i];
  for (int i = 0; i < std::min(std::ssize(extents), scales.low.size()); ++i) {
    *places.at(extents[i].middle) = (scales.low[i] + scales.high[i]) / 2;
    *places.at(extents[i].per_half_width) = 2 / (scales.high[i] - scales.low[i]);
  }
  return result;
}

Structure Structure::in_use(const Vector& values) const {
  Structure result = *this;
  std::map<std::string, Expression> zeros;
  for (int c = own; c < values.size(); ++c) {
    if (groups[coefficients[c].group].optional() && values[c] == 0.0) zeros[coefficients[c].name];
  }
  if (!zeros.empty()) result.problem.dynamics = simplified(substitute(problem.dynamics, zeros));
  return result;
}

Problem Structure::pruned(const Vector& values, const Scales& scales) const {
  Problem result = in_use(values).with(values, scales);
  if (values.size() == own) return result;
  // The hidden states and the added numbers that the visible states depend on, however late.
  const int visible = problem::visible_count(result);
  std::vector<Expression> needed(result.dynamics.begin(), result.dynamics.begin() + visible);
  std::set<std::string> used;
  for (std::size_t known = 0; known < needed.size();) {
    used.merge(names_in(result, std::span(needed).subspan(std::exchange(known, needed.size()))));
    for (auto i = static_cast<std::size_t>(visible); i < result.states.size(); ++i) {
      const Expression& next = result.dynamics[i];
      if (!used.contains(result.states[i]) ||
          std::ranges::count(needed, next.id(), &Expression::id) > 0)
        continue;
      needed.push_back(next);
      const auto start = result.starts.find(result.states[i]);
      if (start != result.starts.end()) needed.push_back(start->second.low);
    }
  }
  for (auto i = std::ssize(result.states) - 1; i >= visible; --i) {
    if (used.contains(result.states[i])) continue;
    result.starts.erase(result.states[i]);
    result.states.erase(result.states.begin() + i);
    result.dynamics.erase(result.dynamics.begin() + i);
    --result.hidden_states;
  }
  std::erase_if(result.parameters, [&](const Parameter& parameter) {
    return parameter.name.find(learned_prefix) != std::string::npos &&
           !used.contains(parameter.name);
  });
  return result;
}

Structure plain_structure(const Problem& problem) {
  robot::PhysicalModel physical = robot::physical_model(problem);
  if (physical.groups.empty()) physical.problem = problem;
  Structure structure{std::move(physical.problem)};
  const std::set<std::string> in_dynamics = names_in(problem, problem.dynamics);
  const std::set<std::string> in_outputs = names_in(problem, problem::output_formulas(problem));
  const std::set<std::string> in_task = names_in_task(problem);
  for (const Parameter& parameter : problem.parameters) {
    if (!in_dynamics.contains(parameter.name) && !in_outputs.contains(parameter.name)) continue;
    add_declared(structure, parameter, parameter.name, "parameter");
  }
  for (const Parameter& delay : problem.delays) {
    add_declared(structure, delay, problem::delay_name(delay.name), "delay");
  }
  for (const Parameter& parameter : problem.parameters) {
    if (parameter.range || in_task.contains(parameter.name)) continue;
    if (in_dynamics.contains(parameter.name)) add_adjusted(structure, parameter);
  }
  if (std::ranges::any_of(problem.controls,
                          [&](auto& name) { return in_outputs.contains(name); })) {
    structure.problem.parameters.push_back({read_before_controls});
    structure.coefficients.push_back(
        {read_before_controls, static_cast<int>(structure.groups.size()), 0.0, 1.0, {0.0, 1.0}});
    structure.groups.push_back({"timing", "", GroupKind::declared});
  }
  for (const robot::ParameterGroup& group : physical.groups) add_physical(structure, group);
  structure.own = static_cast<int>(structure.coefficients.size());
  return structure;
}

// The actuators' output and the residuals hold over a step, so they are evaluated once, however
// many stages the integrator has.
Structure full_structure(const Problem& given, const Scales& scales) {
  Basis basis(plain_structure(given), scales);
  const Problem& problem = basis.user;
  const Actuators actuators = add_actuators(basis);
  const std::vector<Expression> residuals = add_residuals(basis, actuators);

  std::map<std::string, Expression> held;
  for (std::size_t j = 0; j < problem.controls.size(); ++j) {
    held[problem.controls[j]] = actuators.controls[j];
  }
  Problem pushed = with_input_shapes(problem);
  pushed.quaternions.clear();  // the finished problem normalises them
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    const std::string push = "residual of " + problem.states[i];
    const bool discrete = problem.integrator == Integrator::discrete;
    held[push] = discrete ? Expression::named("dt") * residuals[i] : residuals[i];
    pushed.dynamics[i] = pushed.dynamics[i] + Expression::named(push);
  }
  std::vector<Expression> next = substitute(
      problem::next_states(pushed), [&](const std::string& name) -> std::optional<Expression> {
        const auto found = held.find(name);
        return found == held.end() ? std::nullopt : std::optional(found->second);
      });
  next.insert(next.end(), actuators.next.begin(), actuators.next.end());
  return basis.finish(std::move(next));
}

}  // namespace etude::learn
