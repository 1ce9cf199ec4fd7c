#include "etude/problem/start_rotations.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/turns.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/robot/contacts.hpp"
#include "etude/problem/values.hpp"

namespace etude::problem {
namespace {

math::Misfit misfit_of(const Problem& problem, const Start& start) {
  const std::vector<double> guess = guess_of(problem);
  const ValueOf value_of = [&](const std::string& name) {
    const auto state = std::ranges::find(problem.states, name) - problem.states.begin();
    if (state < start.states.size()) return start.states[state];
    const auto signal = std::ranges::find(problem.signals, name, &Signal::name);
    if (signal != problem.signals.end()) return start.signals[signal - problem.signals.begin()];
    const auto control = std::ranges::find(problem.controls, name);
    return control == problem.controls.end() ? 0.0 : guess[control - problem.controls.begin()];
  };
  Evaluator evaluator(problem);
  math::Misfit misfit;
  const std::vector<Range> bounds = bounds_of(problem);
  for (int i = 0; i < start.states.size(); ++i) {
    const double state = start.states[i];
    misfit.add_slack(std::min(state - bounds[i].low, bounds[i].high - state), false);
  }
  for (const auto* rules : {&problem.path_constraints, &problem.terminal_constraints}) {
    for (const Constraint& rule : *rules) {
      if (robot::is_friction_cone(problem, rule.name)) continue;  // long, and the same for -q
      misfit.add_slack(evaluator(rule.slack, value_of), rule.equality);
    }
  }
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) misfit.cost += term.weight * evaluator(term.term, value_of);
  }
  return misfit;
}

int place_of_state(const Problem& problem, const std::string& name) {
  return static_cast<int>(std::ranges::find(problem.states, name) - problem.states.begin());
}

}  // namespace

void place_rotations(const Problem& problem, Start& start) {
  for (const std::string& name : problem.angles) {
    const int i = place_of_state(problem, name);
    const auto bound = problem.bounds.find(name);
    if (i >= start.states.size() || bound == problem.bounds.end()) continue;
    start.states[i] = math::turn_into(start.states[i], constant(problem, bound->second.low),
                                      constant(problem, bound->second.high));
  }
  std::vector<int> parts;
  for (const auto& names : problem.quaternions) {
    for (const std::string& name : names) parts.push_back(place_of_state(problem, name));
  }
  math::choose_signs({.quaternions = parts}, {start.states.data(), span_of(start.states).size()},
                     [&] { return misfit_of(problem, start); });
}

void place_rotations(const Problem& problem, Trajectory& trajectory) {
  Matrix& states = trajectory.states;
  if (states.rows() == 0 || (problem.angles.empty() && problem.quaternions.empty())) return;
  Start first = make_start(problem);
  const auto take_first = [](const Matrix& rows, Vector& values) {
    for (Eigen::Index i = 0; i < std::min(rows.cols(), values.size()); ++i) {
      Eigen::Index k = 0;
      while (k < rows.rows() && std::isnan(rows(k, i))) ++k;
      if (k < rows.rows()) values[i] = rows(k, i);
    }
  };
  take_first(states, first.states);
  take_first(trajectory.signals, first.signals);
  Start placed = first;
  place_rotations(problem, placed);
  for (int i = 0; i < states.cols(); ++i) {
    if (std::ranges::count(problem.angles, problem.states[i]) == 0) continue;
    states.col(i).array() += placed.states[i] - first.states[i];
  }
  for (const auto& names : problem.quaternions) {
    const bool flipped = std::ranges::any_of(names, [&](const std::string& name) {
      const int i = place_of_state(problem, name);
      return placed.states[i] != first.states[i];
    });
    if (!flipped) continue;
    for (const std::string& name : names) states.col(place_of_state(problem, name)) *= -1.0;
  }
}

}  // namespace etude::problem
