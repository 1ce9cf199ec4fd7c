#include "etude/realtime/default_formulation.hpp"

#include <algorithm>

#include "etude/math/features.hpp"

namespace etude::realtime {

DefaultFormulation::DefaultFormulation(const ControllerSetup& setup, SharedSolver& solver,
                                       std::pmr::memory_resource* memory)
    : suppression_(setup, memory),
      arrival_(setup, memory),
      margins_(setup.steps + 1, setup.rule_count(), memory) {
  if (features::short_lookahead && setup.lookahead < setup.steps)
    terminal_.emplace(setup, solver, memory);
  if (features::terminal_rules && setup.foresight > 0 && !setup.receding && setup.must_arrive())
    end_.emplace(setup, solver, memory);
}

void DefaultFormulation::reset() {
  arrival_.reset();
  suppression_.reset();
  if (end_) end_->reset();
  if (terminal_) terminal_->reset();
}

void DefaultFormulation::advance(Situation& /*now*/, Rows /*signals*/, int steps) {
  if (terminal_) terminal_->advance(steps);
  new_step_ = steps > 0;
}

bool DefaultFormulation::choose_start(Situation& now, int remaining, const Deadline& deadline) {
  if (!features::free_states) return true;
  if (!features::short_lookahead || remaining <= now.setup.lookahead)
    return Formulation::choose_start(now, remaining, deadline);
  Task whole = now.task(remaining, true);
  whole.free_states = now.setup.free_states;
  terminal_->refresh(whole, now.checker, deadline);
  if (!now.adopt_start(terminal_->planner())) return false;
  terminal_->reset();
  return true;
}

int DefaultFormulation::steps_to_arrival(Situation& now, int remaining) {
  constexpr int review_period = 3;  // steps: more often costs time, and less often reacts later
  const ModelTable& model = *now.setup.model;
  const bool may_hurry =
      features::signals && !now.setup.receding && model.path_rules > 0 && model.terminal_rules > 0;
  const int left = remaining - arrival_.spare();
  const bool beyond = left > now.setup.lookahead;
  const bool is_due = beyond ? terminal_->is_stale() : new_step_ && remaining % review_period == 0;
  if (may_hurry && (left < 1 || is_due)) {
    arrival_.review(now.task(remaining, false), beyond ? terminal_->planner() : now.planner,
                    now.forecast, now.checker);
  }
  return remaining - arrival_.spare();
}

// They last until the next call. While the samples bear out a model without noise, only the
// safety filter doubts it.
Lookahead DefaultFormulation::with_margins(Situation& now, Task task, const Replanner& planner) {
  const TrajectoryView still{one_row(task.start), task.guess_controls};
  const Rows radii = now.forecast.radii(now.setup.reaction);
  const bool has_tube = now.tube.is_open() && (now.setup.noisy || now.observer.has_erred());
  const bool any = now.checker.find_margins(
      task, planner.has_plan() ? planner.plan() : still,
      has_tube ? now.tube.uncertainty(radii, true) : Uncertainty{radii}, margins_);
  task.margins = any ? margins_.rows() : Rows();
  if (!has_tube) return {task, any};
  const Bounds bounds = now.tube.bounds(true);
  task.lower = bounds.lower;
  task.upper = bounds.upper;
  return {.task = task,
          .has_margins = any && !radii.empty(),
          .has_tube = true,
          .leeway = now.tube.bounds(false)};
}

// A lookahead that ends with the value of all that follows it.
Task DefaultFormulation::with_terminal_cost(Situation& now, int remaining,
                                            const Deadline& deadline) {
  Replanner& far = terminal_->planner();
  Task whole = now.task(remaining, true);
  if (terminal_->is_stale()) {
    if (end_) end_->apply(now, whole, far, deadline);
    const Lookahead posed = with_margins(now, whole, far);
    terminal_->refresh(posed.task, now.checker, deadline, posed.leeway);
    now.iterations += far.iterations();
  }
  if (far.violations().terminal) {
    whole.steps = far.plan().controls.rows;
    now.checker.check(whole, far.plan(), now.relaxed);
    std::fill_n(now.relaxed.begin(), now.setup.model->path_rules,
                0);  // the lookahead decides those
    std::fill(now.relaxed.begin() + now.setup.rule_count(), now.relaxed.end(), 0);
  }
  Task task = now.task(now.setup.lookahead, false);
  if (!now.planner.has_plan() && far.has_plan()) now.planner.suggest(far.plan(), task.steps);
  task.end_value = terminal_->end_value();
  task.terminal_scale = task.end_value.centre.empty() ? 1.0 : 0.0;
  return task;
}

Lookahead DefaultFormulation::pose(Situation& now, int remaining, const Deadline& deadline) {
  constexpr double terminal_cost_share = 0.5;  // of the budget; the lookahead needs the rest
  const int steps = steps_to_arrival(now, remaining);
  const bool beyond = features::short_lookahead && steps > now.setup.lookahead;
  const Deadline early = deadline.share(terminal_cost_share);
  Task task = beyond ? with_terminal_cost(now, steps, early) : now.task(steps, true);
  if (features::terminal_rules && end_ && !beyond) end_->apply(now, task, now.planner, early);
  suppression_.apply(now, task);
  Lookahead posed = with_margins(now, task, now.planner);
  posed.arrives = end_ && !beyond;
  posed.arrives_early = steps < remaining;
  return posed;
}

}  // namespace etude::realtime
