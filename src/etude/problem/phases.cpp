#include "etude/problem/phases.hpp"

#include <algorithm>
#include <cmath>

namespace etude::problem {
namespace {

template <class Item>
void overlay(std::vector<Item>& items, const std::vector<Item>& changes) {
  for (const Item& change : changes) {
    const auto found = std::ranges::find(items, change.name, &Item::name);
    (found == items.end() ? items.emplace_back() : *found) = change;
  }
}

}  // namespace

Problem in_phase(const Problem& problem, const Phase& phase) {
  Problem result = problem;
  result.phases.clear();
  result.steps = phase.steps;
  result.duration = phase.duration;
  result.duration_range = phase.duration_range;
  overlay(result.parameters, phase.parameters);
  overlay(result.definitions, phase.definitions);
  for (const auto& [state, rate] : phase.dynamics) {
    result.dynamics.at(std::ranges::find(problem.states, state) - problem.states.begin()) = rate;
  }
  overlay(result.running_cost, phase.running_cost);
  overlay(result.integral_cost, phase.integral_cost);
  overlay(result.path_constraints, phase.path_constraints);
  // The file's own start and end are those of the first phase and of the last.
  if (phase.name != problem.phases.front().name) result.start_constraints.clear();
  if (phase.name != problem.phases.back().name) {
    result.terminal_cost.clear();
    result.terminal_constraints.clear();
  }
  const auto append = [](auto& items, const auto& more) {
    items.insert(items.end(), more.begin(), more.end());
  };
  append(result.start_constraints, phase.start_constraints);
  append(result.terminal_constraints, phase.terminal_constraints);
  overlay(result.terminal_cost, phase.terminal_cost);
  for (const auto& [name, ends] : phase.bounds) result.bounds[name] = ends;
  for (const auto& [name, path] : phase.guessed_paths) {
    result.guess.erase(name);
    result.guessed_paths[name] = path;
  }
  return result;
}

bool has_free_duration(const Problem& problem) {
  return problem.duration_range || std::ranges::any_of(problem.phases, [](const Phase& phase) {
           return phase.duration_range.has_value();
         });
}

bool has_one_step_length(const Problem& problem) {
  constexpr double round_off = 1e-12;
  return !has_free_duration(problem) &&
         std::ranges::all_of(problem.phases, [&](const Phase& phase) {
           return std::abs(phase.duration / phase.steps / problem.dt() - 1) < round_off;
         });
}

}  // namespace etude::problem
