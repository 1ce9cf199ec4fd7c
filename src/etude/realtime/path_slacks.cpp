#include "etude/realtime/path_slacks.hpp"

#include <algorithm>
#include <array>

#include "etude/math/features.hpp"

namespace etude::realtime {
namespace {

int most_straying(const ModelTable& model) { return std::max(model.signals, model.states); }

/// For Blocks that take all but no memory unless there are `rules`.
int steps_if(int rules, int max_steps) { return rules > 0 ? max_steps + 1 : math::Blocks::alike; }

bool has_margin(const Task& task, const RuleInfo& info) {
  return info.rule >= 0 && !info.equality && task.rules[info.rule].penalty == infinity;
}

}  // namespace

PathSlacks::PathSlacks(const ModelTable& model, int max_steps, std::size_t parameters,
                       std::pmr::memory_resource* memory)
    : model_(&model),
      variables_(model.states + model.controls, steps_if(model.path.rules, max_steps), memory),
      context_(model.signals + 1, steps_if(model.path.rules, max_steps), memory),
      moved_variables_(variables_.rows(), steps_if(model.path_rules, max_steps), memory),
      moved_context_(context_.rows(), steps_if(model.path_rules, max_steps), memory),
      radii_(most_straying(model), steps_if(model.path_rules, max_steps), memory),
      costs_(1, steps_if(model.path.rules, max_steps), memory),
      slacks_(model.path.rules, steps_if(model.path.rules, max_steps), memory),
      moved_slacks_(model.path.rules, steps_if(model.path_rules, max_steps), memory),
      slopes_(model.path.rules * most_straying(model), steps_if(model.path_rules, max_steps),
              memory),
      margin_(1, steps_if(model.path_rules, max_steps), memory),
      sums_(model.path.rules, steps_if(model.path_rules, max_steps), memory),
      parameters_(model.path_rules > 0 ? parameters : 0, memory) {
  for (const math::Blocks* blocks : {&variables_, &context_, &radii_}) blocks->zero(max_steps + 1);
}

void PathSlacks::evaluate_at(const Task& task, const math::Blocks& variables,
                             const math::Blocks& context, const math::Blocks& slacks) const {
  const std::array<const Lanes*, 2> inputs{variables.data(), context.data()};
  const std::array outputs{costs_.data(), slacks.data()};
  model_->path.values(task.parameters.data(), task.steps + 1, inputs.data(), outputs.data());
}

void PathSlacks::evaluate_moved(const Task& task, const Input& input) {
  const bool signals = &input.planned == &context_;
  evaluate_at(task, signals ? variables_ : input.moved, signals ? input.moved : context_,
              moved_slacks_);
}

const math::Blocks& PathSlacks::evaluate(const Task& task, const TrajectoryView& trajectory) {
  if (!features::rules || model_->path.rules == 0) return slacks_;
  const int count = task.steps + 1;
  variables_.load(trajectory.states, count, 0, model_->states);
  variables_.load(trajectory.controls, count, model_->states, model_->controls);
  if (model_->signals > 0) context_.load(task.signals, count, 0, model_->signals);
  for (int k = 0; k < count; ++k) {
    context_(k, model_->signals) = task.start_time + k * task.parameters[0];
  }
  evaluate_at(task, variables_, context_, slacks_);
  return slacks_;
}

void PathSlacks::find_slopes(const Task& task, const Input& input, Rows radii) {
  // A forward difference, as a share of the radius: more is bent by curvature, less by rounding.
  constexpr double nudge = by_precision(1e-5, 1e-2);
  radii_.load(radii, task.steps + 1, 0, input.count);
  input.moved.copy(input.planned, task.steps + 1);
  slopes_.zero(task.steps + 1);
  for (int i = 0; i < input.count; ++i) {
    bool strays = false;
    for (int k = std::min(task.steps, radii.rows - 1); k >= 0 && !strays; --k)
      strays = radii[k][i] > 0.0;
    if (!strays) continue;
    for (int k = 0; k <= task.steps; k += math::simd_width)
      input.moved[k][i] += nudge * radii_[k][i];
    evaluate_moved(task, input);
    for (int k = 0; k <= task.steps; k += math::simd_width) {
      input.moved[k][i] = input.planned[k][i];
      for (int rule = 0; rule < model_->path.rules; ++rule) {
        slopes_[k][rule * input.count + i] =
            (moved_slacks_[k][rule] - slacks_[k][rule]) * (1 / nudge);
      }
    }
  }
}

// Along the inputs' best direction, with the radii as the unit, a slack is about
// f(s) = a + b s + c s^2. The margin is its value one unit past its root: sqrt(b^2 - 4 a c) + c.
// For a distance or its square that is exact, however far the trajectory is from the boundary.
void PathSlacks::find_margin(const Task& task, const Input& input, int rule) {
  const int first = rule * input.count;
  for (int k = 0; k <= task.steps; k += math::simd_width) {
    math::Simd b{};
    math::Simd squares =
        math::splat(1e-300);  // so that a slack that no input moves gives 0, not 0 / 0
    for (int i = 0; i < input.count; ++i) {
      b += math::abs(slopes_[k][first + i]);
      squares += slopes_[k][first + i] * slopes_[k][first + i];
    }
    const math::Simd stretch = b / squares;
    for (int i = 0; i < input.count; ++i) {
      input.moved[k][i] = input.planned[k][i] + radii_[k][i] * slopes_[k][first + i] * stretch;
    }
    margin_[k][0] = b;
  }
  evaluate_moved(task, input);
  for (int k = 0; k <= task.steps; k += math::simd_width) {
    const math::Simd a = slacks_[k][rule];
    const math::Simd b = margin_[k][0];
    const math::Simd c = moved_slacks_[k][rule] - a - b;
    margin_[k][0] = math::sqrt(b * b - 4.0 * a * c) + c;
  }
}

void PathSlacks::add_margin(const Task& task, int row) const {
  for (int k = 0; k <= task.steps; k += math::simd_width) {
    const math::Simd margin = margin_[k][0];
    sums_[k][row] += math::keep((margin > 0.0) & (margin < infinity), margin);
  }
}

void PathSlacks::add_margins(const Task& task, const Input& input, Rows radii) {
  if (radii.empty()) return;
  find_slopes(task, input, radii);
  for (int row = 0; row < model_->path.rules; ++row) {
    if (!has_margin(task, model_->path.rule_info[row])) continue;
    find_margin(task, input, row);
    add_margin(task, row);
  }
}

// What a slack loses at either end of the interval.
void PathSlacks::add_margins(const Task& task, const ParameterInterval& interval) {
  std::ranges::copy(task.parameters, parameters_.begin());
  Task moved = task;
  moved.parameters = parameters_;
  for (const double end : {interval.low, interval.high}) {
    if (end == task.parameters[interval.index]) continue;
    parameters_[interval.index] = end;
    evaluate_at(moved, variables_, context_, moved_slacks_);
    for (int row = 0; row < model_->path.rules; ++row) {
      if (!has_margin(task, model_->path.rule_info[row])) continue;
      for (int k = 0; k <= task.steps; k += math::simd_width) {
        margin_[k][0] = slacks_[k][row] - moved_slacks_[k][row];
      }
      add_margin(task, row);
    }
  }
}

bool PathSlacks::find_margins(const Task& task, const TrajectoryView& trajectory,
                              const Uncertainty& uncertainty, RowStore& margins) {
  const bool certain = uncertainty.signals.empty() && uncertainty.states.empty();
  const MutableRows rows = margins.resize(certain || model_->path_rules == 0 ? 0 : task.steps + 1);
  if (!features::path_rules || rows.empty()) return false;
  std::fill_n(rows.data, static_cast<std::size_t>(rows.rows) * rows.columns, 0.0);
  sums_.zero(rows.rows);
  evaluate(task, trajectory);
  add_margins(task, {context_, moved_context_, model_->signals}, uncertainty.signals);
  add_margins(task, {variables_, moved_variables_, uncertainty.states.columns}, uncertainty.states);
  for (const ParameterInterval& interval : uncertainty.parameters) add_margins(task, interval);
  bool found = false;
  for (int k = 1; k <= task.steps; ++k) std::ranges::copy(uncertainty.reserves, rows[k].begin());
  for (int row = 0; row < model_->path.rules; ++row) {
    const int rule = model_->path.rule_info[row].rule;
    for (int k = 0; rule >= 0 && k <= task.steps; ++k) {
      rows[k][rule] = std::max(rows[k][rule], sums_(k, row));
      found = found || rows[k][rule] > 0.0;
    }
  }
  return found;
}

}  // namespace etude::realtime
