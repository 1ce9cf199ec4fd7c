#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "etude/solve/model_table.hpp"
#include "etude/solve/summary.hpp"
#include "etude/solve/task.hpp"

// What a constraint means: at which steps it holds, and by how much it is broken. The solver, the
// controller's checks, the cost of a trajectory and the environments all ask here.

namespace etude::solve {

/// When a cost or a constraint is judged.
enum class Moment : std::uint8_t {
  departure,  ///< as each step begins: running costs, and whatever involves the controls
  arrival,    ///< as each step ends: what involves the states alone, since the start is given
  end,        ///< after the last step: terminal costs and constraints
};

inline Moment moment_of(const ModelTable& model, const RuleInfo& info) {
  if (info.rule >= model.path_rules) return Moment::end;
  return info.on_states_alone ? Moment::arrival : Moment::departure;
}

/// The constraint or the bound that a row belongs to.
inline Culprit culprit_of(const RuleInfo& info, int step) {
  if (info.rule >= 0) return {Culprit::Kind::rule, info.rule, step};
  return {info.upper ? Culprit::Kind::upper_bound : Culprit::Kind::lower_bound, info.state, step};
}

/// Both ends are included.
struct StepRange {
  int first;
  int last;
};

/// In a task of N `steps`: 0..N-1 for departures, 1..N for arrivals, and N for the end.
inline StepRange steps_of(Moment moment, int steps) {
  if (moment == Moment::departure) return {0, steps - 1};
  return {moment == Moment::arrival ? 1 : steps, steps};
}

/// By how much `slack >= 0`, or `slack == 0`, is broken. NaN stays NaN.
inline double violation(double slack, bool equality) {
  return equality ? std::abs(slack) : std::max(-slack, 0.0);
}

/// A task without rules enforces every constraint.
inline Rule rule_of(const Task& task, int rule) {
  return task.rules.empty() ? Rule{} : task.rules[rule];
}

inline double margin_of(const Task& task, int step, int rule) {
  return task.margins.empty() ? 0.0 : task.margins[step][rule];
}

/// What the row of a bound's check point must stay above, within this step.
inline double bound_within(const RuleInfo& info, Rows lower, Rows upper, int step) {
  if (info.upper) return upper.empty() ? -infinity : -upper[step + 1][info.state];
  return lower.empty() ? -infinity : lower[step + 1][info.state];
}

/// Whether the start breaks such a row's bound. The first step is then free to come back.
inline bool starts_outside(const RuleInfo& info, const Task& task) {
  const double start = task.start[info.state];
  return (info.upper ? -start : start) < bound_within(info, task.lower, task.upper, 0);
}

}  // namespace etude::solve
