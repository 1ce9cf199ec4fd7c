#include "etude/solve/iterate.hpp"

#include <cmath>

namespace etude::solve {
namespace {

/// Near a plan that costs nothing, gradients vanish, and only the curvature tells what is small:
/// they count as no less than at this share of a variable's scale from its minimum.
constexpr double least_gradient = by_precision(1e-8, 1e-3);

/// Redundant constraints can make costates of any size. They count up to this multiple of the cost.
constexpr double most_costate = 100.0;

/// Bounds further off than this many scales are not expected to be reached.
constexpr double farthest_box = 1e3;

/// Weights are fixed anew when a variable outgrows them by this factor. That empties the filter, so
/// less lets a run wander, and more holds back a variable whose size was underestimated.
constexpr double most_growth = 100.0;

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
      path(table, table.path, max_steps, memory),
      end(table, table.end, 1, memory),
      dynamics(table, path, max_steps, memory),
      barriers{Barrier(table, path, max_steps, memory), Barrier(table, end, 1, memory)},
      scaling(table, memory),
      scale(table.path.variables, memory),
      spare_scale_(table.path.variables, memory),
      fixed_scale_(table.path.variables, memory),
      defect_weights_(table.states, memory),
      defect_tolerances_(table.states, memory),
      recorded_(table.path.variables + table.path_rules + table.terminal_rules, memory) {
  std::ranges::fill(recorded_.span(), 0.0);
}

void Iterate::begin(const Task& task) {
  task_ = &task;
  path.begin(task, 0, task.steps);
  end.begin(task, task.steps, 1);
  dynamics.begin(task);
  for (Barrier& barrier : barriers) barrier.rows.begin(task);
  scaling.forget();
  std::ranges::fill(scale.span(), 0.0);
  std::ranges::fill(defect_tolerances_.span(), 1.0);
  std::ranges::fill(fixed_scale_.span(), 0.0);
  std::ranges::fill(defect_weights_.span(), 1.0);
  scales = {};
  smooths_all_kinks = false;
  measured_ = {};
}

void Iterate::rebind(const Task& task) {
  task_ = &task;
  path.rebind(task);
  end.rebind(task);
  dynamics.rebind(task);
}

void Iterate::share_last_states() const {
  for (int i = 0; i < model.states; ++i) end.trial(0, i) = path.trial(steps(), i);
}

bool Iterate::evaluate() {
  share_last_states();
  trial_cost_ = path.evaluate() + end.evaluate();
  trial_defect_ = dynamics.evaluate(defect_weights_.data(), defect_tolerances_.data());
  for (const Barrier& barrier : barriers) barrier.rows.read_values();
  return std::isfinite(trial_cost_ + trial_defect_.sum);
}

Merit Iterate::measure(double alpha) {
  Merit merit{.cost = trial_cost_,
              .infeasibility = trial_defect_.sum,
              .defect = trial_defect_.most,
              .relative_defect = trial_defect_.most_relative};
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
  scales.gap = measured_.row_residual;
  Complementarity result;
  for (Barrier& barrier : barriers) barrier.accept(alpha, dual_alpha, scales.gradient, result);
  return result;
}

void Iterate::differentiate() {
  path.differentiate();
  end.differentiate();
  dynamics.differentiate();
}

double Iterate::largest(const Stage& stage, const Blocks& values, int row, int state) const {
  const bool given = !stage.is_end() && state >= 0 && state < model.states && !is_free(state);
  if constexpr (simd_width == 1) {
    // Magnitudes are in the order of their bits, with NaN above all.
    Mask most{};
    const double* value = &values(given ? 1 : 0, row);
    for (int k = given ? 1 : 0; k < stage.count; ++k, value += values.stride()) {
      most[0] = std::max(most[0], (bits(splat(*value)) & ~bits(splat(-0.0)))[0]);
    }
    return from_bits(most)[0] + 0.0 * from_bits(most)[0];
  }
  const int last = (stage.count - 1) / simd_width * simd_width;
  const Mask opening = before(stage.count, 0) & ~before(given ? 1 : 0, 0);
  const Simd edge = keep(opening, values[0][row]);
  const Simd tail = last > 0 ? keep(before(stage.count, last), values[last][row]) : Simd{};
  // A maximum drops NaN, so a sum goes beside it.
  Simd most = max(abs(edge), abs(tail));
  Simd sum = edge + tail;
  const auto include = [&](Simd a, Simd b) {
    most = max(most, max(abs(a), abs(b)));
    sum += a + b;
  };
  if (last > simd_width) include(values[simd_width][row], Simd{});
  int k = 2 * simd_width;
  for (; k + simd_width < last; k += 2 * simd_width)
    include(values[k][row], values[k + simd_width][row]);
  if (k < last) include(values[k][row], Simd{});
  return max_of(most) + 0.0 * sum_of(sum);
}

double Iterate::magnitude(int variable) const {
  const double last = variable < model.states ? std::abs(end.z(0, variable)) : 0.0;
  return std::max(last, largest(path, path.z, variable));
}

void Iterate::measure_scales() {
  double running = 0.0;
  double terminal = 0.0;
  double costate = 0.0;
  moved_unknown_ = false;
  for (int j = 0; j < variables(); ++j) {
    const double seen = magnitude(j);
    scale[j] = std::max(scaling.size(j), seen);
    if (!scaling.is_known(j)) {
      const double defect = j < model.states ? largest(path, dynamics.defects, j) : 0.0;
      moved_unknown_ = moved_unknown_ || std::max(seen, defect) > negligible_size;
    }
    if (j < model.states) {
      defect_tolerances_[j] = 1.0 / violation_unit(scale[j]);
      terminal = std::max(terminal, scale[j] * std::abs(end.gradient(0, j)));
      costate = std::max(costate, scale[j] * largest(path, dynamics.costates, j));
    }
    running = std::max(running, scale[j] * largest(path, path.gradient, j, j));
  }
  const double floor = least_gradient * scales.curvature;
  scales.cost = std::max({running * steps(), terminal, floor});
  costate = std::min(costate, most_costate * std::max(scales.cost, measured_.penalties));
  scales.gradient = std::max({running, terminal, costate, floor});
}

void Iterate::estimate_scales() {
  scaling.raise(*this);
  measure_scales();
}

bool Iterate::has_outgrown_weights() const {
  for (int j = 0; j < variables(); ++j) {
    if (scale[j] > most_growth * (fixed_scale_[j] > 0.0 ? fixed_scale_[j] : scaling.size(j))) {
      return true;
    }
  }
  return moved_unknown_;
}

void Iterate::measure_curvature() {
  if (path.kinks.is_sharp() || end.kinks.is_sharp()) return;
  const Task& task = *task_;
  const double known = std::exchange(scales.curvature, 0.0);
  scales.box = 0.0;
  for (const Stage* stage : {&path, &end}) {
    for (int j = 0; j < stage->table.variables; ++j) {
      const double bend = largest(*stage, stage->hessian, stage->diagonal[j], j);
      scales.curvature = std::max(scales.curvature, bend * scale[j] * scale[j]);
      if (j < model.states) continue;
      const bool boxed = task.lower.rows == 1 && task.upper.rows == 1;
      const double half = boxed ? 0.5 * (task.upper[0][j] - task.lower[0][j]) : infinity;
      const double size = half < remote_bound ? std::min(half, farthest_box * scale[j]) : scale[j];
      scales.box = std::max(scales.box, bend * size * size * stage->count);
    }
  }
  if (scales.curvature == 0.0) scales.curvature = known > 0.0 ? known : scales.cost;
  if (scales.curvature > 0.0) return;
  for (const Barrier& barrier : barriers) {
    for (const Row& row : barrier.rows) {
      if (!row.hard) scales.curvature = std::max(scales.curvature, row.penalty * row.size);
    }
  }
  if (scales.curvature == 0.0) scales.curvature = 1.0;  // there is no cost at all: any unit serves
}

void Iterate::fix_weights() {
  std::ranges::copy(scale.span(), fixed_scale_.data());
  for (const Barrier& barrier : barriers) barrier.rows.measure_scales(scale.data());
  measure_curvature();
  scales.gradient = std::max(scales.gradient, least_gradient * scales.curvature);
  scales.cost = std::max(scales.cost, least_gradient * scales.curvature);

  trial_defect_ = {.most = trial_defect_.most};
  for (int i = 0; i < model.states; ++i) {
    defect_weights_[i] = scaling.is_known(i) ? 1.0 / scale[i] : 0.0;
    Simd sum{};
    Simd most{};
    for (int k = 0; k < steps(); k += simd_width) {
      sum += abs(dynamics.defects[k][i]);
      most = max(most, abs(dynamics.defects[k][i]));
    }
    trial_defect_.sum += sum_of(sum) * defect_weights_[i];
    trial_defect_.most_relative =
        std::max(trial_defect_.most_relative, max_of(most) * defect_tolerances_[i]);
  }
}

void Iterate::record_sizes() {
  const std::span<double> rules = recorded_.span().subspan(variables());
  std::ranges::copy(scale.span(), recorded_.data());
  std::ranges::fill(rules, 0.0);
  for (const Stage* stage : {&path, &end}) {
    for (const Row& row : barriers[stage->is_end() ? 1 : 0].rows) {
      const int rule = row.is_rule() ? stage->table.rule_info[row.index].rule : -1;
      if (rule < 0) continue;
      double& size = rules[rule];
      if (size == 0.0 || violation_of(row) > 0.0) size = std::max(size, row.size);
    }
  }
  recorded_curvature_ = scales.curvature;
}

Sizes Iterate::recorded_sizes() const {
  return {recorded_.span().first(variables()), recorded_.span().subspan(variables()),
          recorded_curvature_};
}

double Iterate::growth() const {
  double most = 0.0;
  for (int j = 0; j < variables(); ++j) {
    if ((j < model.states && !is_free(j)) || width_of(*task_, j) < infinity) continue;
    most = std::max(most, scale[j] / recorded_[j]);
  }
  return most;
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

double Iterate::costate_step_size() const {
  double most = 0.0;
  for (int i = 0; i < model.states; ++i) {
    most = std::max(most, scale[i] * largest(path, dynamics.costate_step, i));
  }
  return most;
}

double Iterate::step_size() const {
  double most = 0.0;
  for (int j = 0; j < variables(); ++j) {
    const double last = j < model.states ? std::abs(end.step(0, j)) : 0.0;
    most = std::max(most, std::max(largest(path, path.step, j), last) / scale[j]);
  }
  return most;
}

}  // namespace etude::solve
