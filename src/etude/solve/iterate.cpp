#include "etude/solve/iterate.hpp"

#include <cmath>

namespace etude {
namespace {

/// to = from + alpha * step, over steps 0..steps.
void move_along(const Blocks& to, const Blocks& from, double alpha, const Blocks& step, int steps) {
  for (int k = 0; k <= steps; k += simd_width) {
    const Slice target = to[k];
    const Slice origin = from[k];
    const Slice change = step[k];
    for (int j = 0; j < to.rows(); ++j) target[j] = origin[j] + alpha * change[j];
  }
}

}  // namespace

Iterate::Iterate(const ModelTable& table, int max_steps, std::pmr::memory_resource* memory)
    : model(table),
      path(table.path, table.signals, max_steps, memory),
      end(table.end, table.signals, 1, memory),
      dynamics(table, path, max_steps, memory),
      barriers{Barrier(table, path, max_steps, memory), Barrier(table, end, 1, memory)},
      scale(table.path.variables, memory),
      defect_weights_(table.states, memory) {}

void Iterate::begin(const Task& task) {
  task_ = &task;
  path.begin(task, 0, task.steps);
  end.begin(task, task.steps, 1);
  dynamics.begin(task);
  for (Barrier& barrier : barriers) barrier.rows.begin(task);
  std::ranges::fill(scale.span(), 1.0);
  std::ranges::fill(defect_weights_.span(), 1.0);
  scales = {};
  measured_ = {};
}

void Iterate::rebind(const Task& task) {
  task_ = &task;
  path.rebind(task);
  end.rebind(task);
  dynamics.rebind(task);
}

bool Iterate::is_free(int state) const {
  return std::ranges::find(task_->free_states, state) != task_->free_states.end();
}

bool Iterate::evaluate() {
  for (int i = 0; i < model.states; ++i) end.trial(0, i) = path.trial(steps(), i);
  trial_cost_ = path.evaluate() + end.evaluate();
  trial_defect_ = dynamics.evaluate(defect_weights_.data());
  for (const Barrier& barrier : barriers) barrier.rows.read_values();
  return std::isfinite(trial_cost_ + trial_defect_.sum);
}

Merit Iterate::measure(double alpha) {
  Merit merit{
      .cost = trial_cost_, .infeasibility = trial_defect_.sum, .defect = trial_defect_.most};
  for (Barrier& barrier : barriers) barrier.try_step(alpha, merit);
  measured_ = merit;
  return merit;
}

Merit Iterate::try_step(double alpha) {
  move_along(path.trial, path.z, alpha, path.step, steps());
  evaluate();
  return measure(alpha);
}

void Iterate::accept_variables() {
  path.z.swap(path.trial);
  end.z.swap(end.trial);
  dynamics.defects.swap(dynamics.trial_defects);
}

Complementarity Iterate::accept_multipliers(double alpha, double dual_alpha) {
  move_along(dynamics.costates, dynamics.costates, alpha, dynamics.costate_step, steps() - 1);
  scales.gap = measured_.elastic_gap;
  Complementarity result;
  for (Barrier& barrier : barriers) barrier.accept(alpha, dual_alpha, scales.force, result);
  return result;
}

void Iterate::differentiate() {
  path.differentiate();
  end.differentiate();
  dynamics.differentiate();
}

double Iterate::largest(const Stage& stage, const Blocks& values, int row, int state) const {
  const bool given = !stage.is_end() && state >= 0 && state < model.states && !is_free(state);
  const int last = (stage.count - 1) / simd_width * simd_width;
  const Mask opening = before(stage.count, 0) & ~before(given ? 1 : 0, 0);
  const Simd edge = keep(opening, values[0][row]);
  const Simd tail = last > 0 ? keep(before(stage.count, last), values[last][row]) : Simd{};
  // A maximum drops NaN, so a sum goes beside it.
  Simd most = max(abs(edge), abs(tail));
  Simd sum = edge + tail;
  for (int k = simd_width; k < last; k += simd_width) {
    const Simd value = values[k][row];
    most = max(most, abs(value));
    sum += value;
  }
  return max_of(most) + 0.0 * sum_of(sum);
}

void Iterate::measure_scales() {
  const Task& task = *task_;
  double running = 0.0;
  double terminal = 0.0;
  double costate = 0.0;
  for (int j = 0; j < variables(); ++j) {
    const bool boxed = task.lower.rows == 1 && task.upper.rows == 1;
    const double width = boxed ? task.upper[0][j] - task.lower[0][j] : 1.0;
    scale[j] = std::max(largest(path, path.z, j, -1), width > 0.0 ? std::min(1.0, width) : 1.0);
    if (j < model.states) {
      scale[j] = std::max(scale[j], std::abs(end.z(0, j)));
      terminal = std::max(terminal, scale[j] * std::abs(end.gradient(0, j)));
      costate = std::max(costate, scale[j] * largest(path, dynamics.costates, j, -1));
    }
    running = std::max(running, scale[j] * largest(path, path.gradient, j, j));
  }
  // Near a plan that costs nothing, gradients vanish, and only the stiffness tells what is small.
  const double floor = 1e-8 * scales.stiffness;
  scales.cost = std::max({running * steps(), terminal, floor});
  // Redundant constraints can make costates of any size, which must not loosen the tolerance.
  costate = std::min(costate, 100.0 * std::max(scales.cost, measured_.penalties));
  scales.force = std::max({running, terminal, costate, floor});
}

void Iterate::fix_weights() {
  const double known = std::exchange(scales.stiffness, 0.0);
  scales.box = 0.0;
  for (const Stage* stage : {&path, &end}) {
    for (int j = 0; j < stage->table.variables; ++j) {
      const double bend = largest(*stage, stage->hessian, stage->diagonal[j], j);
      scales.stiffness = std::max(scales.stiffness, bend * scale[j] * scale[j]);
      const Task& task = *task_;
      const bool boxed = j >= model.states && task.lower.rows == 1 && task.upper.rows == 1;
      const double half = boxed ? 0.5 * (task.upper[0][j] - task.lower[0][j]) : infinity;
      const double size = half < infinity ? std::min(half, 1e3 * scale[j]) : scale[j];
      if (j >= model.states) scales.box = std::max(scales.box, bend * size * size * stage->count);
    }
  }
  if (scales.stiffness == 0.0) scales.stiffness = known > 0.0 ? known : scales.cost;
  if (scales.stiffness == 0.0) scales.stiffness = 1.0;  // there is no cost at all
  scales.force = std::max(scales.force, 1e-8 * scales.stiffness);
  scales.cost = std::max(scales.cost, 1e-8 * scales.stiffness);

  trial_defect_.sum = 0.0;
  for (int i = 0; i < model.states; ++i) {
    defect_weights_[i] = 1.0 / scale[i];
    Simd sum{};
    for (int k = 0; k < steps(); k += simd_width) sum += abs(dynamics.defects[k][i]);
    trial_defect_.sum += sum_of(sum) * defect_weights_[i];
  }
  for (const Barrier& barrier : barriers) barrier.rows.measure_scales(scale.data());
}

double Iterate::stationarity() {
  dynamics.start_residual();
  end.residual.copy(end.gradient, 1);
  for (int i = 0; i < model.states; ++i) end.residual(0, i) -= dynamics.costates(steps() - 1, i);
  for (Barrier& barrier : barriers) barrier.add_to_residual();
  double most = 0.0;
  for (const Stage* stage : {&path, &end}) {
    for (int j = 0; j < stage->table.variables; ++j) {
      const double error = scale[j] * largest(*stage, stage->residual, j, j);
      if (std::isnan(error)) return error;
      most = std::max(most, error);
    }
  }
  return most;
}

double Iterate::defect_cost() const {
  Simd sum{};
  for (int k = 0; k < steps(); k += simd_width) {
    for (int i = 0; i < model.states; ++i) {
      sum += abs(dynamics.costates[k][i] * dynamics.defects[k][i]);
    }
  }
  return sum_of(sum);
}

double Iterate::step_size() const {
  double most = 0.0;
  for (int j = 0; j < variables(); ++j) {
    const double last = j < model.states ? std::abs(end.step(0, j)) : 0.0;
    most = std::max(most, std::max(largest(path, path.step, j, -1), last) / scale[j]);
  }
  return most;
}

}  // namespace etude
