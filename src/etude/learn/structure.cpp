#include "etude/learn/structure.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "etude/learn/basis.hpp"
#include "etude/learn/output_states.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/outputs.hpp"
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
  structure.groups.push_back({part, parameter.name, ModelLevel::declared, false});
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
  structure.groups.push_back({"adjustment", parameter.name, ModelLevel::adjusted});
}

}  // namespace

int Structure::count(ModelLevel level) const {
  return static_cast<int>(std::ranges::count_if(
      coefficients, [&](const Coefficient& c) { return groups[c.group].level <= level; }));
}

Problem Structure::with(const Vector& values, const Scales& scales) const {
  Problem result = problem;
  std::map<std::string, double*> places;
  for (Parameter& parameter : result.parameters) places[parameter.name] = &parameter.value;
  for (Parameter& delay : result.delays) places[problem::delay_name(delay.name)] = &delay.value;
  for (int i = 0; i < values.size(); ++i) *places.at(coefficients[i].name) = values[i];
  if (scales.low.size() == 0) return result;
  for (const auto& [state, middle, per_half_width] : extents) {
    *places.at(middle) = (scales.low[state] + scales.high[state]) / 2;
    *places.at(per_half_width) = 2 / (scales.high[state] - scales.low[state]);
  }
  return result;
}

Structure plain_structure(const Problem& problem) {
  Structure structure{problem};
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
    structure.groups.push_back({"timing", "", ModelLevel::adjusted, false});
  }
  return structure;
}

// The actuators' output and the residuals hold over a step, so they are evaluated once, however
// many stages the integrator has.
Structure full_structure(const Problem& problem, const Scales& scales) {
  Basis basis(problem, scales);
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
