#pragma once

#include <algorithm>

#include "etude/realtime/situation.hpp"

namespace etude::realtime {

/// The optimal control problem of one step.
struct Lookahead {
  Task task;
  bool has_margins = false;    ///< for uncertain signals, so an escape must be kept open too
  bool has_tube = false;       ///< it has margins for the states too
  bool arrives = false;        ///< its plan meets the terminal constraints, at the task's end
  Bounds leeway = {};          ///< for Replanner::solve
  bool arrives_early = false;  ///< it meets the terminal constraints before the task needs to
};

/// How a ControlMethod turns the whole task into the problem that a step solves.
class Formulation {
 public:
  /// An episode begins.
  virtual void reset() {}

  /// The forecast has taken these signals in, `steps` whole steps after the last.
  virtual void advance(Situation& now, Rows signals, int steps) = 0;

  /// `remaining` steps are left of the task. The result lasts until the situation's next task.
  virtual Lookahead pose(Situation& now, int remaining, const Deadline& deadline) = 0;

  /// The situation's planner has solved it.
  virtual void review(Situation& /*now*/) {}

  /// No sensor gives the free states' start, so a first plan chooses it, and the estimator goes on
  /// from there. Returns whether there was such a plan.
  virtual bool choose_start(Situation& now, int remaining, const Deadline& deadline) {
    Task task = now.task(std::min(remaining, now.setup.lookahead), true);
    task.free_states = now.setup.free_states;
    now.planner.solve(task, now.checker, deadline);
    return now.adopt_start(now.planner);
  }

 protected:
  ~Formulation() = default;  // not virtual, so that firmware needs no operator delete
};

}  // namespace etude::realtime
