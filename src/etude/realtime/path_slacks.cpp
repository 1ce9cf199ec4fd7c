#include "etude/realtime/path_slacks.hpp"

#include <algorithm>
#include <array>

namespace etude::realtime {

PathSlacks::PathSlacks(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : model_(&model),
      variables_(model.states + model.controls, max_steps + 1, memory),
      context_(model.signals + 1, max_steps + 1, memory),
      moved_(model.signals + 1, max_steps + 1, memory),
      radii_(model.signals, max_steps + 1, memory),
      costs_(1, max_steps + 1, memory),
      slacks_(model.path.rules, max_steps + 1, memory),
      moved_slacks_(model.path.rules, max_steps + 1, memory),
      slopes_(model.path.rules * model.signals, max_steps + 1, memory),
      margin_(1, max_steps + 1, memory) {
  for (const math::Blocks* blocks : {&variables_, &context_, &radii_}) blocks->zero(max_steps + 1);
}

void PathSlacks::evaluate_at(const Task& task, const math::Blocks& context,
                             const math::Blocks& slacks) const {
  const std::array<const Lanes*, 2> inputs{variables_.data(), context.data()};
  const std::array outputs{costs_.data(), slacks.data()};
  model_->path.values(task.parameters.data(), task.steps + 1, inputs.data(), outputs.data());
}

const math::Blocks& PathSlacks::evaluate(const Task& task, const TrajectoryView& trajectory) {
  if (model_->path.rules == 0) return slacks_;
  const int count = task.steps + 1;
  variables_.load(trajectory.states, count, 0, model_->states);
  variables_.load(trajectory.controls, count, model_->states, model_->controls);
  if (model_->signals > 0) context_.load(task.signals, count, 0, model_->signals);
  for (int k = 0; k < count; ++k) {
    context_(k, model_->signals) = task.start_time + k * task.parameters[0];
  }
  evaluate_at(task, context_, slacks_);
  return slacks_;
}

void PathSlacks::find_slopes(const Task& task, Rows radii) {
  // A forward difference, as a share of the radius: more is bent by curvature, less by rounding.
  constexpr double nudge = 1e-5;
  radii_.load(radii, task.steps + 1, 0, model_->signals);
  moved_.copy(context_, task.steps + 1);
  slopes_.zero(task.steps + 1);
  for (int i = 0; i < model_->signals; ++i) {
    if (radii[task.steps][i] == 0.0) continue;  // a radius never shrinks
    for (int k = 0; k <= task.steps; k += math::simd_width) moved_[k][i] += nudge * radii_[k][i];
    evaluate_at(task, moved_, moved_slacks_);
    for (int k = 0; k <= task.steps; k += math::simd_width) {
      moved_[k][i] = context_[k][i];
      for (int rule = 0; rule < model_->path.rules; ++rule) {
        slopes_[k][rule * model_->signals + i] =
            (moved_slacks_[k][rule] - slacks_[k][rule]) * (1 / nudge);
      }
    }
  }
}

// Along the signals' best direction, with the radii as the unit, a slack is about
// f(s) = a + b s + c s^2. The margin is its value one unit past its root: sqrt(b^2 - 4 a c) + c.
// For a distance or its square that is exact, however far the trajectory is from the boundary.
void PathSlacks::find_margin(const Task& task, int rule) {
  const int first = rule * model_->signals;
  for (int k = 0; k <= task.steps; k += math::simd_width) {
    math::Simd b{};
    math::Simd squares =
        math::splat(1e-300);  // so that a slack that no signal moves gives 0, not 0 / 0
    for (int i = 0; i < model_->signals; ++i) {
      b += math::abs(slopes_[k][first + i]);
      squares += slopes_[k][first + i] * slopes_[k][first + i];
    }
    const math::Simd stretch = b / squares;
    for (int i = 0; i < model_->signals; ++i) {
      moved_[k][i] = context_[k][i] + radii_[k][i] * slopes_[k][first + i] * stretch;
    }
    margin_[k][0] = b;
  }
  evaluate_at(task, moved_, moved_slacks_);
  for (int k = 0; k <= task.steps; k += math::simd_width) {
    const math::Simd a = slacks_[k][rule];
    const math::Simd b = margin_[k][0];
    const math::Simd c = moved_slacks_[k][rule] - a - b;
    margin_[k][0] = math::sqrt(b * b - 4.0 * a * c) + c;
  }
}

bool PathSlacks::find_margins(const Task& task, const TrajectoryView& trajectory, Rows radii,
                              RowStore& margins) {
  const MutableRows rows = margins.resize(task.steps + 1);
  std::fill_n(rows.data, static_cast<std::size_t>(rows.rows) * rows.columns, 0.0);
  if (radii.empty() || model_->path.rules == 0) return false;
  evaluate(task, trajectory);
  find_slopes(task, radii);
  bool found = false;
  for (int row = 0; row < model_->path.rules; ++row) {
    const RuleInfo& info = model_->path.rule_info[row];
    if (info.rule < 0 || info.equality || task.rules[info.rule].penalty < infinity) continue;
    find_margin(task, row);
    for (int k = 1; k <= task.steps; ++k) {
      const double margin = margin_(k, 0);
      if (!(margin > 0.0 && margin < infinity)) continue;
      rows[k][info.rule] = std::max(rows[k][info.rule], margin);
      found = true;
    }
  }
  return found;
}

}  // namespace etude::realtime
