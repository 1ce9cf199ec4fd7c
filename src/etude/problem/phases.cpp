#include "etude/problem/phases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "etude/base/error.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/names.hpp"

namespace etude::problem {
namespace {

template <class Item>
void overlay(std::vector<Item>& items, const std::vector<Item>& changes) {
  for (const Item& change : changes) {
    const auto found = std::ranges::find(items, change.name, &Item::name);
    (found == items.end() ? items.emplace_back() : *found) = change;
  }
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

Problem in_phase(const Problem& problem, const Phase& phase) {
  Problem result = problem;
  result.phases.clear();
  result.steps = phase.steps;
  result.duration = phase.duration;
  result.duration_range = phase.duration_range;
  for (const auto& name : joined({names_of(phase.parameters), names_of(phase.definitions)})) {
    const auto is_it = [&](const auto& entry) { return entry.name == name; };
    std::erase_if(result.parameters, is_it);
    std::erase_if(result.definitions, is_it);
  }
  append(result.parameters, phase.parameters);
  append(result.definitions, phase.definitions);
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

bool has_unmerged_phases(const Problem& problem) {
  return !problem.phases.empty() && !declares(problem, solver_time_name);
}

std::string name_in(const Phase& phase, const std::string& name) { return phase.name + "." + name; }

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

void require_one_step_length(const Problem& problem, std::string_view user) {
  if (has_one_step_length(problem)) return;
  throw InputError(fmt::format(
      "{} needs one fixed dt, but {}", user,
      has_free_duration(problem)
          ? "this problem has a free duration; give `duration` the value that `solve` finds"
          : "the steps of these [[phases]] differ in length; give every phase the same dt"));
}

void require_task(const Problem& problem, std::string_view user) {
  if (!problem.dt_only) return;
  throw InputError(fmt::format(
      "{} needs a task with a length, but [horizon] gives dt alone; add steps or duration", user));
}

void require_one_model(const Problem& problem, std::string_view user) {
  require_one_step_length(problem, user);
  std::unordered_set<std::string> in_model;
  for (const Expression& rate : problem.dynamics) in_model.merge(names_reached(problem, rate));
  for (const Formula& output : problem.outputs)
    in_model.merge(names_reached(problem, output.expression));
  const auto is_in_model = [&](const auto& entry) { return in_model.contains(entry.name); };
  for (const Phase& phase : problem.phases) {
    if (phase.jump.empty() && phase.dynamics.empty() &&
        std::ranges::none_of(phase.parameters, is_in_model) &&
        std::ranges::none_of(phase.definitions, is_in_model)) {
      continue;
    }
    throw InputError(fmt::format(
        "{} needs one model, but '{}' of the [[phases]] changes the dynamics, or has a jump", user,
        phase.name));
  }
}

}  // namespace etude::problem
