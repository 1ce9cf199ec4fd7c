#include "etude/practice/anchor.hpp"

#include <algorithm>
#include <cmath>

#include "etude/compile/formulas.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs.hpp"
#include "etude/solve/stepper.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude {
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
  const Sensing sensing(model.problem());
  EstimatorSetup setup = sensing.setup();
  setup.covariance = log.states.hasNaN();
  Estimator estimator(model.table(), setup);
  const Rows measured = rows_of(log.states);
  Matrix states(measured.rows, expected.states.size());
  estimator.reset(span_of(expected.states), measured[0]);
  for (int step = 0; step < measured.rows; ++step) {
    if (step > 0) {
      estimator.predict(model.parameters(), rows_of(log.controls)[step - 1],
                        rows_of(log.signals)[step - 1], log.time[step - 1]);
      estimator.correct(measured[step]);
    }
    states.row(step) = vector_of(estimator.states());
  }
  auto visible = states.leftCols(measured.columns);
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
  // The machine may have stopped where the rules can no longer be kept.
  const std::vector<Rule> no_rules(task.rules.size(), {.enabled = false});
  Plan rest = planner.solve(task, {.solver = {.tolerance = 1e-3, .max_iterations = 200}});
  if (!rest.summary.usable) {
    task.rules = no_rules;
    task.state_bound_penalty = 1.0;
    rest = planner.solve(task, {.solver = {.tolerance = 1e-3, .max_iterations = 200}});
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
  Trajectory result = resample(layout_of(problem), log, problem.dt());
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
  anchor.time = Vector::LinSpaced(problem.steps + 1, 0.0, problem.steps) * problem.dt();
  anchor.states.conservativeResize(problem.steps + 1, Eigen::NoChange);
  anchor.controls.conservativeResize(problem.steps, Eigen::NoChange);
  anchor.signals.conservativeResize(problem.steps + 1, Eigen::NoChange);
  if (measured < problem.steps && !plan_the_rest(planner, anchor, measured)) return {};
  if (!anchor.states.allFinite() || !anchor.controls.allFinite()) return {};
  return anchor;
}

double violation_of(const Model& model, const Trajectory& trajectory) {
  const Problem& problem = model.problem();
  const Start start{trajectory.states.row(0), trajectory.signals.row(0)};
  const Task task = model.task(start);
  const auto breach = [](const Constraint& rule, double slack) {
    return std::isfinite(rule.penalty) ? 0.0 : rule.equality ? std::abs(slack) : -slack;
  };
  const std::vector<Constraint>& path = problem.path_constraints;
  std::vector<bool> on_controls(path.size());
  for (std::size_t i = 0; i < path.size(); ++i) {
    on_controls[i] = involves_controls(problem, path[i].slack);
  }
  Stepper stepper(model.table());
  double worst = 0.0;
  const int last = trajectory.steps();
  for (int step = 0; step <= last; ++step) {
    const auto states = rows_of(trajectory.states)[step];
    for (std::size_t i = 0; step > 0 && i < states.size(); ++i) {
      if (!task.lower.empty()) worst = std::max(worst, task.lower[step][i] - states[i]);
      if (!task.upper.empty()) worst = std::max(worst, states[i] - task.upper[step][i]);
    }
    if (task.rules.empty()) continue;
    const Point point{states, rows_of(trajectory.controls)[step], rows_of(trajectory.signals)[step],
                      trajectory.time[step]};
    const auto slacks = stepper.read(model.parameters(), point).slacks;
    for (std::size_t i = 0; i < path.size(); ++i) {
      if (step != (on_controls[i] ? last : 0)) worst = std::max(worst, breach(path[i], slacks[i]));
    }
    for (std::size_t i = 0; step == last && i < problem.terminal_constraints.size(); ++i) {
      worst = std::max(worst, breach(problem.terminal_constraints[i], slacks[path.size() + i]));
    }
  }
  return worst;
}

}  // namespace etude
