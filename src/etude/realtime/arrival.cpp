#include "etude/realtime/arrival.hpp"

#include <algorithm>
#include <cmath>

namespace etude::realtime {

namespace {

/// The last steps of a plan, in which there is no time left to go round a signal. A longer approach
/// is threatened more often, and so hurries at more cost.
constexpr int approach_steps = 16;

double spread_of(Rows controls, int control) {
  Extent extent;
  for (int k = 0; k < controls.rows; ++k) extent.add(controls[k][control]);
  return extent.most - extent.least;
}

}  // namespace

Arrival::Arrival(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup), margins_(setup.steps + 1, setup.rule_count(), memory) {}

// Whether the first half of a plan is mostly at the controls' bounds, and so cannot be hastened.
bool Arrival::is_flat_out(Rows controls) const {
  // Of a control's range: an interior-point solution stops a little short of its bounds.
  constexpr double near_bound = 0.02;
  constexpr double mostly = 0.4;  // of the steps; more would hurry with less control in reserve
  const auto lower = setup_->lower.last(controls.columns);
  const auto upper = setup_->upper.last(controls.columns);
  const int steps = (controls.rows + 1) / 2;
  int pressed = 0;
  for (int k = 0; k < steps; ++k) {
    bool at_bound = false;
    for (int i = 0; i < controls.columns; ++i) {
      const double room = std::min(controls[k][i] - lower[i], upper[i] - controls[k][i]);
      const double range = upper[i] - lower[i];
      if (room == infinity) continue;
      at_bound =
          at_bound || room <= near_bound * (range < infinity ? range : spread_of(controls, i));
    }
    pressed += at_bound ? 1 : 0;
  }
  return pressed > mostly * steps;
}

bool Arrival::is_threatened(Task task, const TrajectoryView& plan, Forecast& forecast,
                            ConstraintChecker& checker) {
  const int first = std::max(plan.controls.rows - approach_steps, 0);
  task.steps = plan.controls.rows - first;
  task.start_time += first * setup_->dt();
  task.signals = task.signals.from(first);
  const Rows radii = forecast.wander(first, task.steps);
  if (!checker.find_margins(task, plan.from(first), {radii}, margins_)) return false;
  task.margins = margins_.rows();
  return checker.check(task, plan.from(first)).margin;
}

void Arrival::review(Task whole, const Replanner& planner, Forecast& forecast,
                     ConstraintChecker& checker) {
  // A review moves the arrival by this much of what is left. More reacts sooner, and overshoots.
  constexpr int change_percent = 15;
  constexpr int least_change = 2;
  const int left = whole.steps - spare_;
  const int change = std::max(least_change, left * change_percent / 100);
  if (left < 1) {  // the episode has gone on past an early arrival, so it tries again
    spare_ = std::max(whole.steps - approach_steps, 0);
    return;
  }
  if (!planner.has_plan()) return;
  const TrajectoryView plan = planner.plan();
  if (left > approach_steps / 2 && !is_flat_out(plan.controls) &&
      is_threatened(whole, plan, forecast, checker)) {
    spare_ += change;
  } else if (planner.violations().terminal) {
    spare_ = std::max(spare_ - change, 0);
  }
}

}  // namespace etude::realtime
