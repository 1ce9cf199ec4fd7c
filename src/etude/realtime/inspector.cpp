#include "etude/realtime/inspector.hpp"

#include <algorithm>
#include <cmath>

namespace etude {
namespace {

/// As the solver's `max_violation`.
constexpr double allowed_violation = 1e-6;

Point point_of(const Task& task, const Course& course, int step) {
  return {course.states[step], course.controls[step],
          task.signals.empty() ? std::span<const double>() : task.signals[step],
          task.start_time + step * task.parameters[0]};
}

/// NaN breaks every rule.
bool holds(double slack, bool equality) {
  return (equality ? std::abs(slack) : -slack) <= allowed_violation;
}

}  // namespace

Inspector::Inspector(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : model_(&model),
      stepper_(model, memory),
      kinds_(model.path_rules + model.terminal_rules, memory),
      states_(max_steps + 1, model.states, memory),
      moved_(model.signals, memory),
      slacks_(model.path_rules, memory),
      slopes_(model.signals, model.path_rules, memory) {
  for (const StageTable* stage : {&model.end, &model.path}) {
    for (const RuleInfo& info : std::span(stage->rule_info, stage->rules)) kinds_[info.rule] = info;
  }
}

Stepper::Readings Inspector::read(const Task& task, const Course& course, int step) {
  return stepper_.read(task.parameters, point_of(task, course, step));
}

Course Inspector::roll_out(const Task& task, Rows controls) {
  const MutableRows states = states_.resize(task.steps + 1);
  const Course course{states, controls};
  std::ranges::copy(task.start, states[0].begin());
  for (int k = 0; k < task.steps; ++k) {
    const auto next = stepper_.next(task.parameters, point_of(task, course, k));
    for (int i = 0; i < model_->states; ++i) {
      states[k + 1][i] = next[i] + (task.offsets.empty() ? 0.0 : task.offsets[k][i]);
    }
  }
  return course;
}

bool Inspector::applies(const Task& task, int rule, int step) const {
  if (!task.rules[rule].enabled || task.rules[rule].penalty < infinity) return false;
  if (rule >= model_->path_rules) return step == task.steps;
  return kinds_[rule].on_states_alone ? step > 0 : step < task.steps;
}

Breaches Inspector::inspect(const Task& task, const Course& course,
                            std::span<std::uint8_t> broken) {
  Breaches found;
  const int rules = static_cast<int>(kinds_.size());
  const auto note = [&](bool& kind, int index) {
    kind = true;
    if (!broken.empty()) broken[index] = 1;
  };
  for (int k = 0; k <= task.steps; ++k) {
    for (int i = 0; k > 0 && i < model_->states; ++i) {
      const double state = course.states[k][i];
      const double slack = std::min(state - task.lower[k][i], task.upper[k][i] - state);
      if (!holds(slack, false)) note(found.safety, rules + i);
    }
    if (model_->path_rules == 0 && k < task.steps) continue;
    const auto slacks = read(task, course, k).slacks;
    for (int rule = 0; rule < rules; ++rule) {
      if (!applies(task, rule, k)) continue;
      const double margin = task.margins.empty() ? 0.0 : task.margins[k][rule];
      if (holds(slacks[rule] - margin, is_equality(rule))) continue;
      if (rule >= model_->path_rules) {
        note(found.terminal, rule);
      } else if (holds(slacks[rule], is_equality(rule))) {
        found.margin = true;
      } else {
        note(found.safety, rule);
      }
    }
  }
  found.margin = found.margin || found.safety;
  return found;
}

// Along the signals' best direction, with the radii as the unit, a slack is about
// f(s) = a + b s + c s^2. The margin is its value one unit past its root: sqrt(b^2 - 4 a c) + c.
// For a distance or its square that is exact, however far the course is from the boundary.
void Inspector::margins_at(const Task& task, Point point, std::span<const double> radii,
                           std::span<double> margins) {
  constexpr double nudge = 1e-5;
  const std::span<const double> signals = point.signals;
  const MutableRows slopes = slopes_.resize(model_->signals);
  std::copy_n(stepper_.read(task.parameters, point).slacks.begin(), slacks_.size(),
              slacks_.begin());
  point.signals = moved_;
  for (int i = 0; i < model_->signals; ++i) {
    std::ranges::copy(signals, moved_.begin());
    moved_[i] += nudge * radii[i];
    const auto slacks = radii[i] > 0.0 ? stepper_.read(task.parameters, point).slacks : slacks_;
    for (int rule = 0; rule < model_->path_rules; ++rule) {
      slopes[i][rule] = (slacks[rule] - slacks_[rule]) / nudge;
    }
  }
  for (int rule = 0; rule < model_->path_rules; ++rule) {
    double b = 0.0;
    double squares = 0.0;
    for (int i = 0; i < model_->signals; ++i) {
      b += std::abs(slopes[i][rule]);
      squares += slopes[i][rule] * slopes[i][rule];
    }
    if (!(squares > 0.0) || is_equality(rule) || task.rules[rule].penalty < infinity) continue;
    for (int i = 0; i < model_->signals; ++i) {
      moved_[i] = signals[i] + radii[i] * slopes[i][rule] * b / squares;
    }
    const double a = slacks_[rule];
    const double c = stepper_.read(task.parameters, point).slacks[rule] - a - b;
    const double margin = std::sqrt(b * b - 4 * a * c) + c;
    if (margin > 0.0 && margin < infinity) margins[rule] = margin;
  }
}

bool Inspector::find_margins(const Task& task, const Course& course, Rows radii,
                             RowStore& margins) {
  const MutableRows rows = margins.resize(task.steps + 1);
  const std::span all(rows.data, static_cast<std::size_t>(rows.rows) * rows.columns);
  std::ranges::fill(all, 0.0);
  if (radii.empty() || model_->path_rules == 0) return false;
  for (int k = 1; k <= task.steps; ++k)
    margins_at(task, point_of(task, course, k), radii[k], rows[k]);
  return std::ranges::any_of(all, [](double margin) { return margin > 0.0; });
}

}  // namespace etude
