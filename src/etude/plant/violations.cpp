#include "etude/plant/violations.hpp"

#include <algorithm>
#include <cmath>

#include "etude/plan/simulate.hpp"
#include "etude/plan/step_cost.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/values.hpp"
#include "etude/solve/options.hpp"

namespace etude {
namespace {

template <class Values>
double largest_finite(const Values& values) {
  return values.size() == 0 ? 0.0
                            : values.array().isFinite().select(values.array().abs(), 0).maxCoeff();
}

/// Gathers the slacks of one trajectory.
class SlackList {
 public:
  explicit SlackList(const Trajectory& trajectory)
      : steps_(trajectory.steps()), least_size_(std::min(largest_finite(trajectory.states), 1.0)) {}

  /// `values` begins at sample 0. It tolerates what the solver does of a quantity of its size.
  void add(const std::string& name, const Vector& values, solve::StepRange due,
           bool terminal = false) {
    const double size = std::max(largest_finite(values), least_size_);
    Slack slack{name, Vector::Constant(steps_ + 1, NAN), SolveOptions().max_violation * size,
                terminal};
    for (int k = due.first; k <= std::min(due.last, steps_); ++k) slack.values[k] = values[k];
    slacks_.push_back(std::move(slack));
  }

  void add_bounds(const std::string& name, const Vector& values, const Range& bounds,
                  solve::Moment moment) {
    const auto is_bound = [](double end) { return std::isfinite(end * end); };  // not 1e300
    if (!is_bound(bounds.low) && !is_bound(bounds.high)) return;
    add(name, (values.array() - bounds.low).min(bounds.high - values.array()),
        solve::steps_of(moment, steps_));
  }

  std::vector<Slack> take() { return std::move(slacks_); }

 private:
  int steps_;
  double least_size_;
  std::vector<Slack> slacks_;
};

/// A row for each sample, and a column for each constraint.
Matrix rule_slacks(const Model& model, Trajectory& trajectory) {
  const ModelTable& table = model.table();
  if (const auto known = static_cast<int>(trajectory.states.cols()); known < table.states) {
    const Vector first = trajectory.states.row(0);
    const Start start{first.array().isNaN().select(0.0, first), trajectory.signals.row(0)};
    simulate_states(model, model.complete(start).states, known, trajectory);
  }
  Stepper stepper(table);
  Matrix slacks(trajectory.steps() + 1, table.path_rules + table.terminal_rules);
  for (int k = 0; k < slacks.rows(); ++k) {
    slacks.row(k) = vector_of(stepper.read(model.parameters(), point_of(trajectory, k)).slacks);
  }
  return slacks;
}

}  // namespace

std::vector<Slack> slacks_of(const Model& model, Trajectory trajectory) {
  if (trajectory.steps() == 0) return {};
  const Problem& problem = model.problem();
  trajectory.time = problem::solver_times(problem, trajectory);
  SlackList list(trajectory);
  const std::vector<Range> bounds = problem::bounds_of(problem);
  for (int i = 0; i < problem::visible_count(problem); ++i) {
    list.add_bounds(problem.states[i], trajectory.states.col(i), bounds[i], solve::Moment::arrival);
  }
  for (int j = 0; j < std::ssize(problem.controls); ++j) {
    list.add_bounds(problem.controls[j], trajectory.controls.col(j),
                    bounds[problem.states.size() + j], solve::Moment::departure);
  }
  const std::vector<plan::TimedRule> rules = plan::timed_rules(model, true);
  if (rules.empty()) return list.take();
  const Matrix slacks = rule_slacks(model, trajectory);
  const int path = model.table().path_rules;
  for (const auto& [moment, info, penalty] : rules) {
    Vector values = slacks.col(info.rule);
    if (info.equality) values = -values.cwiseAbs();
    if (moment != solve::Moment::end) {
      list.add(problem.path_constraints[info.rule].name, values,
               solve::steps_of(moment, trajectory.steps()));
    } else if (!problem.receding) {
      list.add(problem.terminal_constraints[info.rule - path].name, values,
               solve::steps_of(moment, problem.steps), true);
    }
  }
  return list.take();
}

std::vector<Violation> violations_of(const std::vector<Slack>& slacks) {
  std::vector<Violation> violations;
  for (const Slack& slack : slacks) {
    const double amount = -slack.values.array().isNaN().select(0.0, slack.values).minCoeff();
    if (amount <= slack.tolerance) continue;
    const auto same = std::ranges::find(violations, slack.name, &Violation::name);
    if (same == violations.end()) {
      violations.push_back({slack.name, amount});
    } else {
      same->amount = std::max(same->amount, amount);
    }
  }
  return violations;
}

}  // namespace etude
