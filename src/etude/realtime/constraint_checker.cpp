#include "etude/realtime/constraint_checker.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"
#include "etude/solve/constraints.hpp"
#include "etude/solve/options.hpp"

namespace etude::realtime {
namespace {

double tolerance_for(double size) { return SolveOptions().max_violation * violation_unit(size); }

Point point_of(const Task& task, const TrajectoryView& trajectory, int step) {
  return {trajectory.states[step], trajectory.controls[step],
          task.signals.empty() ? std::span<const double>() : task.signals[step],
          task.start_time + step * task.parameters[0]};
}

/// The violation, if it is more than is tolerated. NaN breaks every rule.
double untolerated(double slack, bool equality, double tolerance) {
  const double amount = solve::violation(slack, equality);
  return amount <= tolerance ? 0.0 : std::isnan(amount) ? infinity : amount;
}

bool is_hard(const Rule& rule) { return rule.enabled && rule.penalty == infinity; }

}  // namespace

ConstraintChecker::ConstraintChecker(const ModelTable& model, int max_steps, std::size_t parameters,
                                     std::pmr::memory_resource* memory)
    : model_(&model),
      stepper_(model, memory, false),
      path_(model, max_steps, parameters, memory),
      kinds_(model.path_rules + model.terminal_rules, memory),
      state_extents_(model.states, memory),
      rule_extents_(model.path_rules, memory),
      broken_at_start_(model.path_rules, memory),
      variable_sizes_(model.states + model.controls, memory),
      rule_sizes_(kinds_.size(), memory),
      earlier_slacks_(model.path_rules, memory),
      states_(max_steps + 1, model.states, memory),
      beyond_(2, model.states, memory) {
  for (const StageTable* stage : {&model.end, &model.path}) {
    for (const RuleInfo& info : std::span(stage->rule_info, stage->rules)) {
      if (info.rule >= 0 && !kinds_[info.rule].on_states_alone) kinds_[info.rule] = info;
    }
  }
}

void ConstraintChecker::adopt(const Sizes& sizes) {
  const auto newer = [](double given, double last) { return given > 0.0 ? given : last; };
  std::ranges::transform(sizes.variables, variable_sizes_, variable_sizes_.begin(), newer);
  std::ranges::transform(sizes.rules, rule_sizes_, rule_sizes_.begin(), newer);
}

void ConstraintChecker::reset() {
  std::ranges::fill(variable_sizes_, 0.0);
  std::ranges::fill(rule_sizes_, 0.0);
}

double ConstraintChecker::variable_tolerance(int variable) const {
  return tolerance_for(variable_sizes_[variable]);
}

double ConstraintChecker::rule_tolerance(int rule) const {
  return tolerance_for(rule_sizes_[rule]);
}

double ConstraintChecker::variable_size(int variable) const {
  return variable_sizes_[variable] > 0.0 ? variable_sizes_[variable] : 1.0;
}

double ConstraintChecker::rule_size(int rule) const {
  return rule_sizes_[rule] > 0.0 ? rule_sizes_[rule] : 1.0;
}

Stepper::Readings ConstraintChecker::read(const Task& task, const TrajectoryView& trajectory,
                                          int step) {
  return stepper_.read(task.parameters, point_of(task, trajectory, step));
}

TrajectoryView ConstraintChecker::roll_out(const Task& task, Rows controls) {
  const MutableRows states = states_.resize(task.steps + 1);
  const TrajectoryView trajectory{states, controls};
  std::ranges::copy(task.start, states[0].begin());
  const auto point_at = [&](int k) { return point_of(task, trajectory, k); };
  stepper_.roll_out(task.parameters, states, point_at, task.offsets);
  return trajectory;
}

double ConstraintChecker::bound_violation(const Task& task, const TrajectoryView& trajectory,
                                          int state) {
  const double low = task.lower[0][state];
  const double high = task.upper[0][state];
  const auto [first, last] = steps_of(solve::Moment::arrival, task.steps);
  Extent extent;
  for (int k = first; k <= last; ++k) extent.add(trajectory.states[k][state]);
  state_extents_[state] = extent;
  if (extent.least > low && extent.most < high) return 0.0;
  double sum = 0.0;
  for (int k = first; k <= last; ++k) {
    const double value = trajectory.states[k][state];
    sum += untolerated(std::min(value - low, high - value), false, variable_tolerance(state));
  }
  return sum / variable_size(state);
}

bool ConstraintChecker::keeps_bound_margins(const Task& task,
                                            const TrajectoryView& trajectory) const {
  for (int i = 0; task.lower.rows > 1 && i < model_->states; ++i) {
    if (task.lower[0][i] == -infinity && task.upper[0][i] == infinity) continue;
    const double tolerance = variable_tolerance(i);
    for (int k = 1; k <= task.steps; ++k) {
      const double value = trajectory.states[k][i];
      if (std::max(task.lower[k][i] - value, value - task.upper[k][i]) > tolerance) return false;
    }
  }
  return true;
}

bool ConstraintChecker::is_settled(const Task& task, const TrajectoryView& trajectory, int step,
                                   int foresight) {
  const auto lasts = [&](double before, double slack, double tolerance) {
    return slack == infinity ||
           slack + tolerance >= foresight * std::max(before - slack - tolerance, 0.0);
  };
  for (int i = 0; i < model_->states; ++i) {
    const double before = trajectory.states[step - 1][i];
    const double value = trajectory.states[step][i];
    const double low = task.lower[0][i];
    const double high = task.upper[0][i];
    if (!lasts(before - low, value - low, variable_tolerance(i))) return false;
    if (!lasts(high - before, high - value, variable_tolerance(i))) return false;
  }
  if (!features::path_rules || model_->path_rules == 0) return true;
  std::copy_n(read(task, trajectory, step - 1).slacks.begin(), model_->path_rules,
              earlier_slacks_.begin());
  const auto slacks = read(task, trajectory, step).slacks;
  for (int rule = 0; rule < model_->path_rules; ++rule) {
    if (!kinds_[rule].on_states_alone || is_equality(rule) || !is_hard(task.rules[rule])) continue;
    if (!lasts(earlier_slacks_[rule], slacks[rule], rule_tolerance(rule))) return false;
  }
  return true;
}

bool ConstraintChecker::stays_settled(Task task, const TrajectoryView& trajectory,
                                      std::span<const double> controls, int foresight) {
  const MutableRows states = beyond_.resize(2);
  const TrajectoryView step{states, one_row(controls)};
  std::ranges::copy(trajectory.states[task.steps], states[0].begin());
  task.start_time += task.steps * task.parameters[0];
  task.signals = task.signals.from(task.steps);
  const auto point_at = [&](int k) { return point_of(task, step, k); };
  stepper_.roll_out(task.parameters, states, point_at, task.offsets.from(task.steps));
  return is_settled(task, step, 1, foresight);
}

double ConstraintChecker::rule_violation(const Task& task, const math::Blocks& slacks, int row) {
  const RuleInfo& info = model_->path.rule_info[row];
  const double tolerance = rule_tolerance(info.rule);
  auto [first, last] = steps_of(solve::moment_of(*model_, info), task.steps);
  if (broken_at_start_[info.rule] != 0) first = 1;
  Extent& extent = rule_extents_[info.rule];
  double sum = 0.0;
  for (int k = first; k <= last; ++k) {
    extent.add(slacks(k, row) - solve::margin_of(task, k, info.rule));
    sum += untolerated(slacks(k, row), info.equality, tolerance);
  }
  return sum / rule_size(info.rule);
}

double ConstraintChecker::inner_bound_violation(const Task& task, const math::Blocks& slacks,
                                                int row) {
  const RuleInfo& info = model_->path.rule_info[row];
  double sum = 0.0;
  const double bound = solve::bound_within(info, one_row(task.lower[0]), one_row(task.upper[0]), 0);
  for (int k = solve::starts_outside(info, task) ? 1 : 0; k < task.steps; ++k) {
    state_extents_[info.state].add(info.upper ? -slacks(k, row) : slacks(k, row));
    sum += untolerated(slacks(k, row) - bound, false, variable_tolerance(info.state));
  }
  return sum / variable_size(info.state);
}

Violations ConstraintChecker::check(const Task& task, const TrajectoryView& trajectory,
                                    std::span<std::uint8_t> broken) {
  Violations found;
  const int rules = static_cast<int>(kinds_.size());
  const auto note = [&](double amount, int index) {
    if (amount > 0.0 && !broken.empty()) broken[index] = 1;
    return amount;
  };
  for (int i = 0; i < model_->states; ++i) {
    found.total += note(bound_violation(task, trajectory, i), rules + i);
  }
  const math::Blocks& slacks = path_.evaluate(task, trajectory);
  std::ranges::fill(rule_extents_, Extent{});
  std::ranges::fill(broken_at_start_, 0);
  for (int row = 0; features::rules && row < model_->path.rules; ++row) {
    const RuleInfo& info = model_->path.rule_info[row];
    const int rule = info.rule;
    if (rule < 0) found.total += note(inner_bound_violation(task, slacks, row), rules + info.state);
    if (rule < 0 || !is_hard(task.rules[rule])) continue;
    if (info.on_states_alone && slacks(0, row) < 0.0) broken_at_start_[rule] = 1;
    found.total += note(rule_violation(task, slacks, row), rule);
    found.margin =
        found.margin || untolerated(rule_extents_[rule].least, false, rule_tolerance(rule)) > 0.0;
  }
  found.safety = found.total > 0.0;
  found.margin = found.margin || found.safety || !keeps_bound_margins(task, trajectory);

  if (!features::terminal_rules ||
      std::ranges::none_of(task.rules.subspan(model_->path_rules), is_hard))
    return found;
  const auto last = read(task, trajectory, task.steps).slacks;
  for (int rule = model_->path_rules; rule < rules; ++rule) {
    const double amount = untolerated(last[rule] - solve::margin_of(task, task.steps, rule),
                                      is_equality(rule), rule_tolerance(rule));
    if (is_hard(task.rules[rule]) && note(amount, rule) > 0.0) found.terminal = true;
  }
  return found;
}

}  // namespace etude::realtime
