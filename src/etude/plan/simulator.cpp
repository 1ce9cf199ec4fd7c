#include "etude/plan/simulator.hpp"

#include "etude/plan/accuracy.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/problem/clock.hpp"

namespace etude::plan {

Simulator::Level& Simulator::level(const Refinement& refinement) {
  for (Level& level : levels_) {
    if (level.model.problem().refinement == refinement) return level;
  }
  Model model = refinement == model_->problem().refinement
                    ? *model_
                    : with_refinement(*model_, refinement, {.solver = false});
  Stepper stepper(model.table());
  return levels_.emplace_back(Level{std::move(model), std::move(stepper)});
}

Trajectory Simulator::run(const Start& start, Rows controls, Rows signals) {
  const Start whole = model_->complete(start);
  const Task task = model_->task(whole);
  Trajectory trajectory =
      timeline(*model_, controls.rows, signals.empty() ? task.signals : signals);
  trajectory.controls = matrix_of(controls);
  Refinement refinement = model_->problem().refinement;
  while (true) {
    simulate_states(level(refinement).model, whole.states, 0, trajectory);
    // A run that blows up is judged by its steps up to there.
    Eigen::Index steps = 0;
    while (steps < controls.rows && trajectory.states.row(steps).allFinite()) ++steps;
    if (steps == 0 || !check_.can_refine()) break;
    const auto first = [&](Eigen::Index count) {
      return Trajectory{trajectory.time, trajectory.states, trajectory.controls.topRows(count),
                        trajectory.signals};
    };
    Refinement needed = check_.stable(task, first(1), refinement);
    if (needed == refinement) needed = check_.integration(task, first(steps), refinement).needed;
    if (needed == std::exchange(refinement, needed)) break;
  }
  add_outputs(level(refinement).model, trajectory);
  problem::stamp(model_->problem(), trajectory);
  return trajectory;
}

std::span<const double> Simulator::next(const Point& point) {
  const std::span<const double> parameters = model_->parameters();
  const Refinement& given = model_->problem().refinement;
  if (!check_.can_refine() || !vector_of(point.states).allFinite())
    return level(given).stepper.next(parameters, point);

  step_.time = Vector::Constant(1, point.time);
  step_.states = vector_of(point.states).transpose();
  step_.controls = vector_of(point.controls).transpose();
  step_.signals = vector_of(point.signals).transpose();
  if (low_.size() == 0) low_ = high_ = vector_of(point.states);
  low_ = low_.cwiseMin(vector_of(point.states));
  high_ = high_.cwiseMax(vector_of(point.states));

  const Task task{.parameters = parameters};
  const double steps = model_->problem().steps;
  const Verdict verdict =
      check_.integration(task, step_, check_.stable(task, step_, given), steps, high_ - low_);
  return level(verdict.needed).stepper.next(parameters, point);
}

}  // namespace etude::plan
