#pragma once

#include <memory_resource>

#include "etude/realtime/safety_filter.hpp"
#include "etude/realtime/situation.hpp"

namespace etude::realtime {

/// Sees to it that a task with terminal constraints ends where the machine can still be stopped.
/// The safety filter would brake only at the last moment, and so miss those constraints. Instead,
/// once a plan ends where there is no way to stop, the episode's plans end as still as they allow.
class StoppableEnd {
 public:
  StoppableEnd(const ControllerSetup& setup, SharedSolver& solver,
               std::pmr::memory_resource* memory);

  void reset();

  /// `task` runs to the end, and `planner` has its last plan. The task may then view this object.
  void apply(Situation& now, Task& task, Replanner& planner, const Deadline& deadline);

 private:
  bool cannot_stop(Situation& now, Task task, const TrajectoryView& plan, const Deadline& deadline);

  int most_steps_;
  SafetyFilter filter_;

  std::pmr::vector<double> end_;  ///< of the plan that was last examined
  double examined_ = -infinity;   ///< the step at which it was
  bool pulls_ = false;
  double weight_ = 0.0;
};

}  // namespace etude::realtime
