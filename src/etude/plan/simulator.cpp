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

Verdict Simulator::judge(const Trajectory& run, const Refinement& refinement) {
  const Task task{.parameters = model_->parameters()};
  const auto first = [&](Eigen::Index steps) {
    return Trajectory{run.time, run.states, run.controls.topRows(steps), run.signals};
  };
  const Refinement stable = check_.stable(task, first(1), refinement);
  if (stable != refinement) return {.needed = stable, .is_far_off = true};
  int finite = 1;
  while (finite < run.steps() && run.states.row(finite).allFinite()) ++finite;
  // After a step that is far off, the states mean nothing. So it is judged by what came before.
  if (check_.is_far_off(task, first(finite), refinement)) {
    for (int steps = 1; steps < finite; steps += 1 + steps / 4) {
      if (!check_.is_far_off(task, first(steps), refinement)) continue;
      Verdict verdict = check_.integration(task, first(steps), refinement);
      if (verdict.needed != refinement) return verdict;
    }
  }
  return check_.integration(task, first(finite), refinement);
}

Refinement Simulator::roll_out(const Vector& start, Trajectory& run, Refinement refinement,
                               bool roughly) {
  while (true) {
    simulate_states(level(refinement).model, start, 0, run);
    if (run.steps() == 0 || !start.allFinite() || !check_.can_refine()) return refinement;
    const Verdict verdict = judge(run, refinement);
    if (verdict.needed == refinement || (roughly && !verdict.is_far_off)) return refinement;
    refinement = verdict.needed;
  }
}

Trajectory Simulator::run(const Start& start, Rows controls, Rows signals) {
  const Start whole = model_->complete(start);
  Trajectory trajectory =
      timeline(*model_, controls.rows, signals.empty() ? one_row(span_of(whole.signals)) : signals);
  trajectory.controls = matrix_of(controls);
  const Refinement refinement = roll_out(whole.states, trajectory, model_->problem().refinement);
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
