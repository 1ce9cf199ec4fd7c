#include "etude/experience/anchor.hpp"

#include <algorithm>
#include <cmath>

#include "etude/estimate/smoother.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs.hpp"
#include "etude/realtime/relaxation.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude::experience {
namespace {

/// A gap in a signal or a control holds the value before it.
void hold_over_gaps(Matrix& samples, std::span<const double> first) {
  for (Eigen::Index row = 0; row < samples.rows(); ++row) {
    for (Eigen::Index column = 0; column < samples.cols(); ++column) {
      double& value = samples(row, column);
      if (std::isnan(value)) value = row == 0 ? first[column] : samples(row - 1, column);
    }
  }
}

Matrix estimated_states(const Model& model, const Start& expected, const Trajectory& log) {
  const plan::Sensing sensing(model.problem());
  estimate::KalmanSetup setup = sensing.setup();
  setup.covariance = log.states.hasNaN();
  Matrix states(log.states.rows(), expected.states.size());
  const estimate::Samples samples{span_of(expected.states), span_of(log.time),
                                  rows_of(log.states),      rows_of(log.controls),
                                  rows_of(log.signals),     rows_of(log.outputs)};
  estimate::estimate_states(model.table(), model.parameters(), setup, samples, 0,
                            mutable_rows_of(states));
  auto visible = states.leftCols(log.states.cols());
  visible = log.states.array().isNaN().select(visible, log.states);
  return states;
}

/// Replaces the rows from `step` on with the model's best plan from there.
bool plan_the_rest(Planner& planner, Trajectory& anchor, int step) {
  const Start start{anchor.states.row(step), anchor.signals.row(step)};
  Task task = planner.model().task(start);
  task.steps -= step;
  task.start_time = anchor.time[step];
  task.free_states = {};
  // It is only an anchor to linearise about, so a loose and brief solve serves.
  const PlanOptions rough{.solver = {.tolerance = 1e-3, .max_iterations = 200}};
  std::vector<Rule> room(task.rules.size());
  Plan rest = planner.solve(task, rough);
  if (!rest.summary.usable) {  // the machine may have stopped where the rules can no longer be kept
    realtime::drop_rules(task, room, [](int) { return true; });
    task.state_bound_penalty = 1.0;
    rest = planner.solve(task, rough);
  }
  if (!rest.summary.usable) return false;
  anchor.states.bottomRows(task.steps + 1) = rest.trajectory.states;
  anchor.controls.bottomRows(task.steps) = rest.trajectory.controls;
  anchor.signals.bottomRows(task.steps + 1).rowwise() = start.signals.transpose();
  return true;
}

}  // namespace

Trajectory with_every_state(const Model& model, const Trajectory& log) {
  const Problem& problem = model.problem();
  Trajectory result = trajectory::resample(layout_of(problem), log, problem.dt());
  if (result.steps() == 0) return result;
  result.signals.conservativeResize(result.time.size(), std::ssize(problem.signals));
  if (problem.hidden_states == 0 && !result.states.hasNaN() && !result.controls.hasNaN() &&
      !result.signals.hasNaN()) {
    return result;
  }
  const Start expected = make_start(problem);
  hold_over_gaps(result.signals, span_of(expected.signals));
  hold_over_gaps(result.controls, model.task(expected).guess_controls[0]);
  result.states = estimated_states(model, expected, result);
  return result;
}

std::optional<Trajectory> anchor_of(Planner& planner, const Trajectory& log) {
  const Problem& problem = planner.model().problem();
  Trajectory anchor = with_every_state(planner.model(), log);
  const int measured = anchor.steps();
  if (measured == 0 || std::abs(anchor.time[0]) > problem.dt() / 2) return {};
  anchor.outputs = {};
  anchor.time = Vector::LinSpaced(problem.steps + 1, 0.0, problem.steps) * problem.dt();
  anchor.states.conservativeResize(problem.steps + 1, Eigen::NoChange);
  anchor.controls.conservativeResize(problem.steps, Eigen::NoChange);
  anchor.signals.conservativeResize(problem.steps + 1, Eigen::NoChange);
  if (measured < problem.steps && !plan_the_rest(planner, anchor, measured)) return {};
  if (!anchor.states.allFinite() || !anchor.controls.allFinite()) return {};
  return anchor;
}

}  // namespace etude::experience
