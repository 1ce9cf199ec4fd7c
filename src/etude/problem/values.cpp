#include "etude/problem/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"

namespace etude::problem {
namespace {

Range bound_on(const Problem& problem, const std::string& name, Evaluator& evaluator) {
  const auto found = problem.bounds.find(name);
  if (found == problem.bounds.end()) return {};
  const Range range{evaluator(found->second.low), evaluator(found->second.high)};
  if (range.low <= range.high) return range;
  throw InputError(
      fmt::format("bounds.{}: low ({}) is above high ({})", name, range.low, range.high));
}

std::vector<Range> own_bounds(const Problem& problem) {
  Evaluator evaluator(problem);
  std::vector<Range> bounds;
  for (const auto* names : {&problem.states, &problem.controls}) {
    for (const std::string& name : *names) bounds.push_back(bound_on(problem, name, evaluator));
  }
  return bounds;
}

template <class Stage, class Visitor>
void for_each_weight(Stage& stage, const Visitor& visit) {
  for (auto* costs : {&stage.running_cost, &stage.integral_cost, &stage.terminal_cost}) {
    for (CostTerm& cost : *costs) visit(cost.name, cost.weight);
  }
}

template <class Visitor>
void for_each_in_phase(Phase& phase, const Visitor& visit) {
  for (Parameter& parameter : phase.parameters) visit(parameter.name, parameter.value);
  for_each_weight(phase, visit);
}

/// Calls `visit(name, number)` for all that `set_value` can change.
template <class Visitor>
void for_each_setting(Problem& problem, const Visitor& visit) {
  for (Parameter& parameter : problem.parameters) visit(parameter.name, parameter.value);
  for (Signal& signal : problem.signals) visit(signal.name, signal.value);
  for (Parameter& delay : problem.delays) visit(delay_name(delay.name), delay.value);
  for_each_weight(problem, visit);
  for (Phase& phase : problem.phases) {
    for_each_in_phase(phase, [&](const std::string& name, double& number) {
      visit(name_in(phase, name), number);
    });
  }
}

}  // namespace

double constant(const Problem& problem, const Expression& expression) {
  return Evaluator(problem)(expression);
}

// NOLINTNEXTLINE(misc-no-recursion): an element names only itself
void set_value(Problem& problem, const std::string& name, double value) {
  if (const auto elements = arrays::selection_of(problem, name).names; elements[0] != name) {
    for (const std::string& element : elements) set_value(problem, element, value);
    return;
  }
  double* target = nullptr;
  for_each_setting(problem, [&](const std::string& candidate, double& number) {
    if (candidate != name) return;
    if (target != nullptr) {
      throw InputError(fmt::format("'{}' names both a cost term and a value; rename one", name));
    }
    target = &number;
  });
  if (target == nullptr) {
    // A name that only phases have is set in each of them.
    std::vector<std::string> full_names;
    for (Phase& phase : problem.phases) {
      for_each_in_phase(phase, [&](const std::string& own, double&) {
        if (own == name) full_names.push_back(name_in(phase, own));
      });
    }
    for (const std::string& full_name : full_names) set_value(problem, full_name, value);
    if (!full_names.empty()) return;
    std::vector<std::string> known;
    for_each_setting(problem, [&](const std::string& other, double&) { known.push_back(other); });
    throw InputError(unknown_name("parameter, signal or cost weight", name, known));
  }
  if (!std::isfinite(value)) throw InputError(fmt::format("{}: {} is not finite", name, value));
  for (const Parameter& delay : problem.delays) {
    if (target == &delay.value && value < 0) {
      throw InputError(fmt::format("{}: a delay cannot be negative ({})", name, value));
    }
  }
  *target = value;
  // Else the signal's entry in [starts] would hide the new value.
  if (std::ranges::count(problem.signals, name, &Signal::name) > 0) problem.starts.erase(name);
}

std::vector<Range> bounds_of(const Problem& problem) {
  if (!has_unmerged_phases(problem)) return own_bounds(problem);
  std::vector<Range> widest;
  for (const Phase& phase : problem.phases) {
    const std::vector<Range> bounds = own_bounds(in_phase(problem, phase));
    if (widest.empty()) widest = bounds;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      widest[i] = {std::min(widest[i].low, bounds[i].low),
                   std::max(widest[i].high, bounds[i].high)};
    }
  }
  return widest;
}

std::vector<double> guess_of(const Problem& problem) {
  if (has_unmerged_phases(problem)) return guess_of(in_phase(problem, problem.phases[0]));
  Evaluator evaluator(problem);
  std::vector<double> values;
  for (const std::string& name : problem.controls) {
    const double given = problem.guess.contains(name) ? evaluator(problem.guess.at(name)) : 0.0;
    const Range range = bound_on(problem, name, evaluator);
    values.push_back(std::clamp(given, range.low, range.high));
    if (!std::isfinite(values.back())) {
      throw InputError(fmt::format("the guess of {} is {}", name, values.back()));
    }
  }
  return values;
}

}  // namespace etude::problem
