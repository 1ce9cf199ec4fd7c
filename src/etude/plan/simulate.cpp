#include "etude/plan/simulate.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "etude/compile/formulas.hpp"
#include "etude/plan/views.hpp"
#include "etude/solve/blocks.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

Point point_of(const Trajectory& trajectory, int k) {
  return {rows_of(trajectory.states)[k], rows_of(trajectory.controls)[k],
          rows_of(trajectory.signals)[k], trajectory.time[k]};
}

/// The trajectory's states, with the hidden ones that it lacks simulated beside them.
Matrix every_state(const Model& model, const Trajectory& trajectory) {
  if (trajectory.states.cols() >= model.table().states) return trajectory.states;
  const Vector first = trajectory.states.row(0);
  const Start start{first.array().isNaN().select(0.0, first), trajectory.signals.row(0)};
  Trajectory whole = trajectory;
  add_hidden_states(model, model.complete(start).states, first.size(), whole);
  return std::move(whole.states);
}

/// For each of the problem's constraints, whether it holds at steps 1..N rather than 0..N-1.
std::vector<bool> on_states_alone(const Model& model) {
  const Problem& problem = model.problem();
  std::vector<bool> result;
  for (const Constraint& rule : problem.path_constraints) {
    result.push_back(std::isfinite(rule.penalty) && !involves_controls(problem, rule.slack));
  }
  return result;
}

}  // namespace

double charge(const Constraint& rule, double slack) {
  if (!std::isfinite(rule.penalty)) return 0.0;
  return rule.penalty * (rule.equality ? std::abs(slack) : std::max(0.0, -slack));
}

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
  const Start whole = model.complete(start);
  Trajectory trajectory =
      timeline(model, controls.rows, signals.empty() ? one_row(span_of(whole.signals)) : signals);
  trajectory.controls = matrix_of(controls);
  Matrix& states = trajectory.states;
  states.resize(controls.rows + 1, whole.states.size());
  states.row(0) = whole.states;
  Stepper stepper(model.table());
  for (int k = 0; k < controls.rows; ++k) {
    states.row(k + 1) = vector_of(stepper.next(model.parameters(), point_of(trajectory, k)));
  }
  return trajectory;
}

void add_hidden_states(const Model& model, const Vector& start, Eigen::Index known,
                       Trajectory& trajectory) {
  const Eigen::Index hidden = model.table().states - known;
  Matrix& states = trajectory.states;
  states.conservativeResize(Eigen::NoChange, known + hidden);
  states.row(0).tail(hidden) = start.tail(hidden);
  Stepper stepper(model.table());
  for (int k = 0; k < trajectory.steps(); ++k) {
    const auto next = stepper.next(model.parameters(), point_of(trajectory, k));
    states.row(k + 1).tail(hidden) = vector_of(next).tail(hidden);
  }
}

Matrix expected_states(const Model& model, const Trajectory& trajectory) {
  const ModelTable& table = model.table();
  const int steps = trajectory.steps();
  auto* const memory = std::pmr::get_default_resource();
  const Blocks variables(table.states + table.controls, steps, memory);
  const Blocks context(table.signals + 1, steps, memory);
  const Blocks next(table.states, steps, memory);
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
  const Problem& problem = model.problem();
  const std::size_t running = problem.running_cost.size();
  const std::size_t terms = running + problem.terminal_cost.size();
  const std::size_t path = problem.path_constraints.size();
  Cost cost{.terms = std::vector(terms + path + problem.terminal_constraints.size(), 0.0)};

  Stepper stepper(model.table());
  const Matrix states = every_state(model, trajectory);
  const std::vector<bool> late = on_states_alone(model);
  const Vector no_controls = Vector::Zero(model.table().controls);
  const int last = trajectory.steps();
  for (int k = 0; k <= last; ++k) {
    const Point point{rows_of(states)[k],
                      k < last ? rows_of(trajectory.controls)[k] : span_of(no_controls),
                      rows_of(trajectory.signals)[k], trajectory.time[k]};
    const Stepper::Readings read = stepper.read(model.parameters(), point);
    for (std::size_t i = 0; k < last && i < running; ++i) cost.terms[i] += read.running_cost[i];
    for (std::size_t i = 0; i < path; ++i) {
      if (late[i] ? k == 0 : k == last) continue;
      cost.terms[terms + i] += charge(problem.path_constraints[i], read.slacks[i]);
    }
    if (k < last) continue;
    std::ranges::copy(read.terminal_cost, cost.terms.data() + running);
    for (std::size_t i = 0; i < problem.terminal_constraints.size(); ++i) {
      cost.terms[terms + path + i] = charge(problem.terminal_constraints[i], read.slacks[path + i]);
    }
  }
  cost.total = std::accumulate(cost.terms.begin(), cost.terms.end(), 0.0);
  return cost;
}

}  // namespace etude
