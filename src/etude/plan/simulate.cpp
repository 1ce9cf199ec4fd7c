#include "etude/plan/simulate.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "etude/compile/formulas.hpp"
#include "etude/math/blocks.hpp"
#include "etude/plan/simulator.hpp"
#include "etude/plan/step_cost.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/plain_task.hpp"

namespace etude {
namespace {

/// The trajectory's states, with the hidden ones that it lacks simulated beside them.
Matrix every_state(const Model& model, const Trajectory& trajectory) {
  if (trajectory.states.cols() >= model.table().states) return trajectory.states;
  const Vector first = trajectory.states.row(0);
  const Start start{first.array().isNaN().select(0.0, first), trajectory.signals.row(0)};
  Trajectory whole = trajectory;
  whole.time = problem::solver_times(model.problem(), trajectory);
  const Start timed = problem::with_durations(model.problem(), model.complete(start), trajectory);
  simulate_states(model, timed.states, static_cast<int>(first.size()), whole);
  return std::move(whole.states);
}

/// Calls `visit(moment, readings)` at each moment of a trajectory. `states` has its every state.
template <class Visit>
void each_moment(const Model& model, const Trajectory& trajectory, const Matrix& states,
                 const Visit& visit) {
  Stepper stepper(model.table());
  const Vector no_controls = Vector::Zero(model.table().controls);
  const int steps = trajectory.steps();
  const Vector time = problem::solver_times(model.problem(), trajectory);
  for (int k = 0; k <= steps; ++k) {
    const Point point{rows_of(states)[k],
                      k < steps ? rows_of(trajectory.controls)[k] : span_of(no_controls),
                      rows_of(trajectory.signals)[k], time[k]};
    const Stepper::Readings read = stepper.read(model.parameters(), point);
    for (const solve::Moment moment :
         {solve::Moment::departure, solve::Moment::arrival, solve::Moment::end}) {
      const auto [first, last] = steps_of(moment, steps);
      if (k >= first && k <= last) visit(moment, read);
    }
  }
}

}  // namespace

Trajectory timeline(const Model& model, int steps, Rows signals, double start_time) {
  Trajectory trajectory{.time = Vector(steps + 1),
                        .signals = Matrix(steps + 1, model.table().signals)};
  const double dt = model.problem().dt();
  for (int k = 0; k <= steps; ++k) {
    trajectory.time[k] = start_time + k * dt;
    if (model.table().signals > 0) trajectory.signals.row(k) = vector_of(signals[k]);
  }
  return trajectory;
}

Trajectory simulate(const Model& model, const Start& start, Rows controls, Rows signals) {
  return plan::Simulator(model).run(start, controls, signals);
}

void simulate_states(const Model& model, const Vector& start, int known, Trajectory& trajectory) {
  Matrix& states = trajectory.states;
  states.conservativeResize(trajectory.steps() + 1, model.table().states);
  states.row(0).tail(states.cols() - known) = start.tail(states.cols() - known);
  const auto point_at = [&](int k) { return point_of(trajectory, k); };
  Stepper(model.table()).roll_out(model.parameters(), mutable_rows_of(states), point_at, {}, known);
}

Matrix expected_states(const Model& model, const Trajectory& trajectory) {
  const ModelTable& table = model.table();
  const int steps = trajectory.steps();
  auto* const memory = std::pmr::get_default_resource();
  const math::Blocks variables(table.states + table.controls, steps, memory);
  const math::Blocks context(table.signals + 1, steps, memory);
  const math::Blocks next(table.states, steps, memory);
  variables.zero(steps);
  variables.load(rows_of(trajectory.states), steps, 0, table.states);
  variables.load(rows_of(trajectory.controls), steps, table.states, table.controls);
  context.zero(steps);
  if (table.signals > 0) context.load(rows_of(trajectory.signals), steps, 0, table.signals);
  context.load({trajectory.time.data(), steps, 1}, steps, table.signals, 1);
  const std::array<const Lanes*, 2> inputs{variables.data(), context.data()};
  Lanes* const output = next.data();
  table.dynamics.values(model.parameters().data(), steps, inputs.data(), &output);
  Matrix result(steps, table.states);
  next.store(0, mutable_rows_of(result));
  return result;
}

Cost cost_of(const Model& model, const Trajectory& trajectory) {
  const ModelTable& table = model.table();
  const int terms = table.running_terms + table.terminal_terms;
  Cost cost{.terms = std::vector(terms + table.path_rules + table.terminal_rules, 0.0)};
  const std::vector<plan::TimedRule> soft = plan::timed_rules(model, false);
  const auto pay = [&](std::size_t term, double amount) { cost.terms[term] += amount; };
  each_moment(model, trajectory, every_state(model, trajectory),
              [&](solve::Moment moment, const auto& read) { charge(moment, read, soft, pay); });
  cost.total = std::accumulate(cost.terms.begin(), cost.terms.end(), 0.0);
  return cost;
}

double violation_of(const Model& model, const Trajectory& trajectory) {
  const Task task = model.task({});  // only its bounds are read
  double worst = 0.0;
  const auto [first, last] = steps_of(solve::Moment::arrival, trajectory.steps());
  for (int k = first; k <= last; ++k) {
    for (int i = 0; i < trajectory.states.cols(); ++i) {
      const double state = trajectory.states(k, i);
      worst = std::max({worst, task.lower[k][i] - state, state - task.upper[k][i]});
    }
  }
  const std::vector<plan::TimedRule> hard = plan::timed_rules(model, true);
  if (hard.empty()) return worst;
  each_moment(model, trajectory, trajectory.states, [&](solve::Moment moment, const auto& read) {
    for (const auto& [due, info, penalty] : hard) {
      if (due == moment)
        worst = std::max(worst, solve::violation(read.slacks[info.rule], info.equality));
    }
  });
  return worst;
}

}  // namespace etude

namespace etude::plan {

std::vector<plan::TimedRule> timed_rules(const Model& model, bool hard) {
  const Problem& problem = model.problem();
  const int path = model.table().path_rules;
  std::vector<plan::TimedRule> result;
  for (int i = 0; i < path + model.table().terminal_rules; ++i) {
    const Constraint& rule =
        i < path ? problem.path_constraints[i] : problem.terminal_constraints[i - path];
    if (std::isfinite(rule.penalty) == hard) continue;
    const RuleInfo info{i, rule.equality,
                        i >= path || !compile::involves_controls(problem, rule.slack)};
    result.push_back({solve::moment_of(model.table(), info), info, rule.penalty});
  }
  return result;
}

}  // namespace etude::plan
