#include "etude/realtime/replanner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/math/features.hpp"
#include "etude/realtime/relaxation.hpp"

namespace etude::realtime {
namespace {

// Budgets of iterations. More solves harder tasks, and makes a step that fails take longer.
constexpr int cold_iterations = 300;
constexpr int warm_iterations = 20;           // past these, a warm solve is most likely infeasible
constexpr int unobstructed_iterations = 100;  // without path constraints, for a guess only

// Penalties for a violation as large as a constraint's size, in units of the task's own cost. Each
// is a hundred times what it must outrank: the cost, the terminal constraints, and then all else.
// Wider gaps keep the priorities more strictly, and condition the solve worse.
constexpr double terminal_penalty = 1e2;
constexpr double safety_penalty = 1e4;
constexpr double safety_first_factor = 1e2;

/// The task is abandoned only for a plan that leaves at most this share of the violation.
constexpr double worthwhile_violation_share = 0.9;

/// The cost's scale is its recent peak, and fades by this factor at each solve. So the penalties do
/// not vanish with the cost as the task nears its end, yet forget a bad start in some 100 solves.
constexpr double cost_scale_decay = 0.99;

bool has_failed(const Summary& summary) {
  return summary.status == Status::not_finite || summary.status == Status::unbounded;
}

ModelTable fitted_model(const ControllerSetup& setup) {
  ModelTable model = *setup.model;
  model.linear_quadratic = setup.linear_quadratic;
  model.bounded_state_sides = 0;
  for (int i = 0; i < model.states; ++i) {
    model.bounded_state_sides +=
        (setup.lower[i] > -infinity ? 1 : 0) + (setup.upper[i] < infinity ? 1 : 0);
  }
  for (const int place : setup.limit_places) {  // these may become finite
    const int variables = model.states + model.controls;
    const bool of_state = place < 2 * variables && place % variables < model.states;
    const auto ends = place < variables ? setup.lower : setup.upper;
    if (of_state && std::isinf(ends[place % variables])) ++model.bounded_state_sides;
  }
  return model;
}

}  // namespace

SharedSolver::SharedSolver(const ControllerSetup& given, std::pmr::memory_resource* memory)
    : setup(given),
      model(fitted_model(setup)),
      search(model, setup.max_steps(), memory),
      screened{{setup.max_steps() + 1, model.path.variables, memory},
               {setup.max_steps() + 1, model.path.variables, memory}} {
  search.reserve(setup.max_steps());
}

Replanner::Replanner(SharedSolver& shared, int max_steps, const ReplanOptions& options,
                     std::pmr::memory_resource* memory)
    : model_(&shared.model),
      options_(options),
      shared_(shared),
      snapshot_(memory),
      screen_(*model_, memory),
      states_(max_steps + 1, model_->states, memory),
      controls_(max_steps, model_->controls, memory),
      yielded_margins_(max_steps + 1, shared.setup.rule_count(), memory),
      relaxed_rules_(shared.setup.rule_count(), memory),
      firm_(relaxed_rules_.size(), memory),
      state_units_(model_->states, memory) {
  find_command_limits(*model_, shared.setup.visible_states(), firm_);
  snapshot_.reserve(solver().snapshot_capacity(max_steps));
}

void Replanner::take_solver() {
  Replanner* const last = std::exchange(shared_.user, this);
  if (last == this) return;
  if (last != nullptr && last->warm_) solver().save(last->snapshot_);
  if (warm_) solver().restore(snapshot_);
}

void Replanner::reset() {
  states_.clear();
  controls_.clear();
  violations_ = {};
  age_ = 0;
  solver_age_ = 0;
  warm_ = false;
  yielded_ = was_met_ = false;
  cost_scale_ = 0.0;
}

void Replanner::advance(int steps) {
  age_ = std::min(age_ + steps, states_.rows().rows);
  solver_age_ = std::min(solver_age_ + steps, states_.rows().rows);
  warm_ = warm_ && solver_age_ < controls_.rows().rows;
}

void Replanner::suggest(const TrajectoryView& trajectory, int steps) {
  const auto first = [](Rows rows, int count) {
    return Rows{rows.data, std::min(rows.rows, count), rows.columns};
  };
  states_.assign(first(trajectory.states, steps + 1));
  controls_.assign(first(trajectory.controls, steps));
  violations_ = {};
  age_ = 0;
  warm_ = false;
}

TrajectoryView Replanner::solved() const {
  return {search_.solver().states(), search_.solver().controls()};
}

void Replanner::keep_plan() {
  states_.assign(solved().states);
  controls_.assign(solved().controls);
  age_ = 0;
}

Summary Replanner::attempt(Task& task, int max_iterations, const Deadline& deadline) {
  if (has_plan()) {
    task.guess_states = plan().states;
    task.guess_controls = plan().controls;
  }
  take_solver();
  const SolveOptions options{.tolerance = options_.tolerance,
                             .max_iterations = max_iterations,
                             .time_limit = std::max(deadline.remaining(), 0.0),
                             .clock = deadline.clock};
  const Summary summary =
      warm_ ? search_.resolve(task, solver_age_, options) : search_.solve(task, options);
  iterations_ += summary.iterations;
  cost_size_ = solver().sizes().cost;
  solver_age_ = 0;
  warm_ = summary.status == Status::converged || summary.status == Status::time_limit;
  return summary;
}

Summary Replanner::solve_hard(Task& task, ConstraintChecker& checker, const Deadline& deadline) {
  Task narrow = task;
  if (warm_ && screened_ && screen_.narrow(narrow, shared_.screened)) {
    const Summary summary = attempt(narrow, warm_iterations, deadline);
    checker.adopt(solver().sizes());
    const bool obeys = screen_.check(task, solved(), checker);
    if (obeys && warm_) {
      keep_plan();
      task = narrow;
      return summary;
    }
    if (summary.status != Status::converged && !has_failed(summary)) {
      return {.status = summary.status, .cost = summary.cost};
    }
  }
  const Summary summary = attempt(task, warm_ ? warm_iterations : cold_iterations, deadline);
  checker.adopt(solver().sizes());
  if (summary.usable || summary.status == Status::time_limit) keep_plan();
  screened_ = summary.status == Status::converged;
  if (screened_) screen_.check(task, solved(), checker);
  return summary;
}

// A plan that goes through the obstacles keeps the cost, and stays as the one to relax from if the
// whole task cannot be met.
Summary Replanner::solve_through_obstacles(Task& task, ConstraintChecker& checker,
                                           const Deadline& deadline) {
  Task open = task;
  drop_path_rules(open, relaxed_rules_, *model_);
  warm_ = false;
  const Status status = attempt(open, unobstructed_iterations, deadline).status;
  warm_ = false;
  if (status != Status::converged) return {};
  keep_plan();
  return solve_hard(task, checker, deadline);
}

void Replanner::soften(Task& task, const Task& hard, double path_price, double terminal_price,
                       const ConstraintChecker& checker) {
  task.rules = hard.rules;
  soften_rules(task, relaxed_rules_, [&](int rule) {
    const double price = rule < model_->path_rules ? path_price : terminal_price;
    const bool stays = hard.rules[rule].penalty < infinity || (keeps_firm_ && firm_[rule] != 0);
    return stays ? infinity : price / checker.rule_size(rule);
  });
  task.state_bound_penalty = path_price;
  for (int i = 0; i < std::ssize(state_units_); ++i) state_units_[i] = checker.variable_size(i);
  task.state_bound_units = state_units_;
}

Summary Replanner::relax(Task& task, ConstraintChecker& checker, const Deadline& deadline) {
  const Task hard = task;
  const double scale = cost_scale();
  screened_ = false;
  soften(task, hard, scale * safety_penalty, scale * terminal_penalty, checker);
  Summary summary = attempt(task, cold_iterations, deadline);
  // A limit such as a slew rate is the actuator's, and gives way only if no command can meet it.
  if (features::path_rules && summary.status == Status::infeasible &&
      std::ranges::count(firm_, 1) > 0) {
    keeps_firm_ = false;
    soften(task, hard, scale * safety_penalty, scale * terminal_penalty, checker);
    summary = attempt(task, cold_iterations, deadline);
  }
  if (has_failed(summary)) return summary;
  keep_plan();
  violations_ = checker.check(hard, plan());
  if (!violations_.safety || !options_.safety_first || summary.status == Status::time_limit) {
    return summary;
  }

  // A penalty trades safety against the task, so only a plan that all but ignores the task shows
  // what is lost.
  soften(task, hard, scale * safety_first_factor * safety_penalty, infinity, checker);
  drop_rules(task, relaxed_rules_, [&](int rule) { return rule >= model_->path_rules; });
  task.end_value = {};
  const Summary second = attempt(task, cold_iterations, deadline);
  const Violations left = checker.check(hard, solved());
  if (!second.usable || left.total > worthwhile_violation_share * violations_.total) return summary;
  keep_plan();
  violations_ = left;
  return second;
}

// The two penalties change places. The plan counts only if it breaks no constraint itself.
std::optional<Summary> Replanner::yield_margins(Task& task, const Bounds& leeway,
                                                ConstraintChecker& checker,
                                                const Deadline& deadline) {
  Task soft = task;
  soft.lower = leeway.lower;
  soft.upper = leeway.upper;
  if (!task.margins.empty()) {  // a limit on the commands stays hard, so its reserve must go
    yielded_margins_.assign(task.margins);
    const MutableRows margins = yielded_margins_.resize(task.margins.rows);
    for (int k = 0; k < margins.rows; ++k) {
      for (int rule = 0; rule < model_->path_rules; ++rule) {
        if (firm_[rule] != 0) margins[k][rule] = 0.0;
      }
    }
    soft.margins = margins;
  }
  soften(soft, task, cost_scale() * terminal_penalty, cost_scale() * safety_penalty, checker);
  screened_ = false;
  const Summary summary = attempt(soft, cold_iterations, deadline);
  const Violations left = checker.check(task, solved());
  if (!summary.usable || left.safety || left.terminal) return std::nullopt;
  keep_plan();
  violations_ = left;
  task = soft;
  return summary;
}

Summary Replanner::solve(Task& task, ConstraintChecker& checker, const Deadline& deadline,
                         const Bounds& leeway) {
  iterations_ = 0;
  keeps_firm_ = true;
  const bool may_yield = features::terminal_rules && !leeway.lower.empty();
  if (std::exchange(yielded_, false) && may_yield) {
    const auto yielding = yield_margins(task, leeway, checker, deadline);
    yielded_ = yielding.has_value();
    return yielding ? *yielding : solve_by_priority(task, checker, deadline);
  }
  Task hard = task;
  const Summary summary = solve_by_priority(task, checker, deadline);
  if (!may_yield || !violations_.terminal || summary.status == Status::time_limit) return summary;
  const auto yielding = yield_margins(hard, leeway, checker, deadline);
  yielded_ = yielding.has_value();
  if (yielded_) task = hard;
  return yielding.value_or(summary);
}

Summary Replanner::solve_by_priority(Task& task, ConstraintChecker& checker,
                                     const Deadline& deadline) {
  if (!violations_.any()) {
    Summary summary = solve_hard(task, checker, deadline);
    if (!has_failed(summary) && std::isfinite(summary.cost)) {
      cost_scale_ = std::max(cost_scale_decay * cost_scale_, std::abs(summary.cost));
    }
    was_met_ = was_met_ || summary.usable;
    if (features::path_rules && !has_plan() && model_->path_rules > 0 && !has_failed(summary)) {
      summary = solve_through_obstacles(task, checker, deadline);
    }
    if (summary.status == Status::converged || summary.status == Status::time_limit) return summary;
  }
  const Summary summary = relax(task, checker, deadline);
  if (has_failed(summary)) reset();
  return summary;
}

}  // namespace etude::realtime
