#include "etude/realtime/stoppable_end.hpp"

#include <algorithm>
#include <cmath>

namespace etude::realtime {
namespace {

/// Of the foresight, for a machine that has already done its task. It saves memory.
constexpr int end_foresight_parts = 4;

/// Of a state's size: an end that has moved less is not examined again.
constexpr double same_end = 1e-3;

/// What it costs to end as fast as the plan that could not stop, in units of the task's cost. About
/// the inverse of this is left of that speed.
constexpr double motion_penalty = 1e2;

}  // namespace

StoppableEnd::StoppableEnd(const ControllerSetup& setup, SharedSolver& solver,
                           std::pmr::memory_resource* memory)
    : most_steps_(std::clamp(setup.foresight / end_foresight_parts, 1, setup.max_steps())),
      filter_(solver, most_steps_, memory),
      end_(setup.model->states, memory) {}

void StoppableEnd::reset() {
  filter_.reset();
  examined_ = -infinity;
  pulls_ = false;
  weight_ = 0.0;
}

// An end from which the limits can never be regained, as when the fuel is spent, is not helped by
// being still.
bool StoppableEnd::cannot_stop(Situation& now, Task task, const TrajectoryView& plan,
                               const Deadline& deadline) {
  const int last = plan.controls.rows;
  const auto end = plan.states[last];
  bool moved = examined_ == -infinity;
  for (int i = 0; i < std::ssize(end_); ++i) {
    moved = moved || std::abs(end[i] - end_[i]) > same_end * now.checker.variable_size(i);
  }
  if (!moved || now.step < examined_ + now.setup.escape) return false;
  examined_ = now.step;
  std::ranges::copy(end, end_.begin());
  task.signals = one_row(task.signals[last]);  // what they do later is no fault of the end's
  if (now.checker.is_settled(task, plan, last, most_steps_)) return false;

  const Task after{.steps = std::clamp(now.setup.escape, 1, most_steps_),
                   .start_time = task.start_time + last * now.setup.dt(),
                   .parameters = task.parameters,
                   .start = end_,
                   .signals = task.signals,
                   .lower = one_row(now.setup.lower),
                   .upper = one_row(now.setup.upper),
                   .rules = now.path_rules,
                   .guess_controls = task.guess_controls,
                   .offsets = task.offsets.from(last)};
  const Status status =
      filter_.filter({after, most_steps_, {}, true}, now.setup.safe, {}, now.checker, deadline);
  now.iterations += filter_.iterations();
  if (status == Status::time_limit) examined_ = -infinity;
  const Task& tried = filter_.task();
  return status == Status::converged && now.checker.check(tried, filter_.trajectory()).safety &&
         now.checker.is_within(tried, filter_.trajectory(), tried.steps);
}

void StoppableEnd::apply(Situation& now, Task& task, Replanner& planner, const Deadline& deadline) {
  if (!planner.has_plan()) return;
  const TrajectoryView plan = planner.plan();
  if (pulls_) {
    std::ranges::copy(plan.states[plan.controls.rows], end_.begin());
  } else if (plan.states.rows > plan.controls.rows &&
             (task.steps > now.setup.lookahead || plan.controls.rows == task.steps)) {
    pulls_ = !planner.violations().safety && cannot_stop(now, task, plan, deadline);
  }
  const double motion = pulls_ ? filter_.rest_pull().measure(task, end_, now.checker) : 0.0;
  if (!(motion > 0.0 && motion < infinity)) return;
  if (weight_ == 0.0) weight_ = motion_penalty * planner.cost_scale() / motion;
  task.end_value = filter_.rest_pull().value(weight_);
}

}  // namespace etude::realtime
