#include "etude/realtime/safety_filter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/math/features.hpp"

namespace etude::realtime {

// Later controls only have to exist. A slight pull towards `[safe]` makes them unique.
constexpr double continuation_weight = by_precision(1e-9, 1e-6);

/// A state joins the plan within this share of its tolerance. The rest is left for the plan's own
/// violations, and for the gap to grow.
constexpr double joining_share = 0.1;

/// What it costs to end at a speed that crosses the states' sizes within the continuation, beside
/// a change of the request by a control's size.
constexpr double gentle_pull = by_precision(1e-3, 1e-2);
constexpr double firm_pull = 1e3;

/// A state's size says little of how slow is slow enough, so a firm pull grows until it is.
constexpr double pull_growth = 1e2;
constexpr double firmest_pull = 1e7;

/// The pull is linear about the last end. It is made anew while it leaves under this share of that
/// end's squared motion.
constexpr double calming_share = 0.25;

SafetyFilter::SafetyFilter(SharedSolver& solver, int max_steps, std::pmr::memory_resource* memory)
    : setup_(&solver.setup),
      planner_(solver, max_steps, {.least_cost = 1.0}, memory),
      trial_(max_steps, setup_->model->controls, memory),
      backup_(max_steps, setup_->model->controls, memory),
      margins_(max_steps + 1, setup_->rule_count(), memory),
      weights_(2, static_cast<int>(setup_->lower.size()), memory),
      targets_(2, static_cast<int>(setup_->lower.size()), memory),
      wanted_(setup_->model->controls, memory),
      max_steps_(max_steps),
      reach_(max_steps) {
  if (features::foresight && setup_->foresight > 0) pull_.emplace(*setup_, memory);
  const int states = setup_->model->states;
  std::ranges::fill(weights_.resize(2)[0].subspan(states), 1.0);
  std::ranges::fill(weights_.resize(2)[1].subspan(states), continuation_weight);
  std::ranges::copy(setup_->safe, targets_.resize(2)[1].begin() + states);
}

void SafetyFilter::reset() {
  planner_.reset();
  backup_.clear();
  steps_ = 0;
  reach_ = max_steps_;
  pulls_ = Pull::none;
}

void SafetyFilter::advance(int steps) {
  planner_.advance(steps);
  backup_.assign(backup_.rows().from(steps));
  if (settled_) steps_ = std::max(steps_ - steps, 0);
  reach_ = std::min(reach_ + steps, max_steps_);
}

void SafetyFilter::roll_out(std::span<const double> first, Rows rest, ConstraintChecker& checker) {
  const MutableRows controls = trial_.resize(task_.steps);
  std::ranges::transform(first, task_.lower[0].last(first.size()), controls[0].begin(),
                         std::ranges::max);
  std::ranges::transform(controls[0], task_.upper[0].last(first.size()), controls[0].begin(),
                         std::ranges::min);
  for (int k = 1; k < task_.steps; ++k) {
    const auto lower = task_.lower[k].last(wanted_.size());
    const auto upper = task_.upper[k].last(wanted_.size());
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      controls[k][i] = std::clamp(rest[k - 1][i], lower[i], upper[i]);
    }
  }
  trajectory_ = checker.roll_out(task_, controls);
}

// Whether the wanted control is safe for the task's steps when `rest` follows it.
bool SafetyFilter::continues(Rows rest, ConstraintChecker& checker) {
  roll_out(wanted_, rest, checker);
  checker.find_margins(task_, trajectory_, uncertainty_, margins_);
  task_.margins = margins_.rows();
  return !checker.check(task_, trajectory_).any();
}

// Whether the trajectory needs no more steps. One that settles early is followed for fewer.
bool SafetyFilter::lasts(ConstraintChecker& checker) {
  const auto is_settled = [&](int step) {
    return step > 0 && checker.is_settled(task_, trajectory_, step, setup_->foresight);
  };
  steps_ = task_.steps;
  settled_ = is_settled(steps_);
  if (settled_ && is_settled(steps_ / 2)) steps_ /= 2;
  return settled_ || (task_.steps >= most_steps_ && !must_settle_);
}

// Whether the solved continuation is settled in one more step, under controls that hold it still.
bool SafetyFilter::rests(ConstraintChecker& checker) {
  calms_ = false;
  if (!features::foresight || pulls_ == Pull::none || planner_.violations().safety ||
      !planner_.has_plan())
    return false;
  const double before = motion_;
  motion_ = pull_->measure(task_, planner_.plan().states[task_.steps], checker);
  calms_ = motion_ < calming_share * before;
  if (!(motion_ < infinity)) return false;
  settled_ = checker.stays_settled(task_, planner_.plan(), pull_->controls(), setup_->foresight);
  return settled_;
}

// Left to itself, a continuation coasts until its last step, however many it has.
void SafetyFilter::pull_to_rest(Task& task, const ConstraintChecker& checker) {
  if (!features::foresight || pulls_ == Pull::none) return;
  motion_ = pull_->measure(task, planner_.plan().states[task.steps], checker);
  if (!(motion_ < infinity)) return;
  double size = infinity;
  for (int j = setup_->model->states; j < std::ssize(setup_->lower); ++j) {
    const double half = (setup_->upper[j] - setup_->lower[j]) / 2;
    size = std::min(size, half > 0.0 && half < infinity ? half : checker.variable_size(j));
  }
  const double unit = size * task.steps;
  task.end_value = pull_->value((pulls_ == Pull::firm ? firmness_ : gentle_pull) * unit * unit);
}

// Whether the wanted control is safe for the most steps, with `hint` and then the safe controls.
bool SafetyFilter::coasts(Rows hint, ConstraintChecker& checker) {
  task_.steps = most_steps_;
  const MutableRows controls = trial_.resize(most_steps_);
  for (int k = 1; k < most_steps_; ++k)
    std::ranges::copy(k <= hint.rows ? hint[k - 1] : setup_->safe, controls[k].begin());
  if (!continues(Rows(controls).from(1), checker)) return false;
  backup_.assign(trial_.rows());
  steps_ = most_steps_;
  settled_ = false;
  return true;
}

// An unstable machine strays from any controls that are replayed without feedback. So the wanted
// control also passes if it leads to the plan's next state, as closely as the solver's own do.
bool SafetyFilter::joins_plan(ConstraintChecker& checker) {
  Task task = task_;
  task.steps = 1;
  const TrajectoryView first = checker.roll_out(task, one_row(wanted_));
  for (int i = 0; i < setup_->model->states; ++i) {
    const double gap = std::abs(first.states[1][i] - planner_.plan().states[1][i]);
    if (!(gap <= joining_share * checker.variable_tolerance(i))) return false;
  }
  return !checker.check(task, first).any();
}

bool SafetyFilter::passes(ConstraintChecker& checker) {
  if (!planner_.violations().any() && joins_plan(checker)) {
    trial_.assign(planner_.plan().controls);
    std::ranges::copy(wanted_, trial_.resize(task_.steps)[0].begin());
  } else if (!continues(planner_.plan().controls.from(1), checker)) {
    return false;
  }
  backup_.assign(trial_.rows());
  trajectory_ = {planner_.plan().states, backup_.rows()};
  return true;
}

// The search is local and may run out of time, so the last safe trajectory may still be the better.
void SafetyFilter::choose(bool usable, ConstraintChecker& checker) {
  if (!usable || planner_.violations().safety) {
    roll_out(backup_.rows()[0], backup_.rows().from(1), checker);
    if (!usable || checker.check(task_, trajectory_).total < planner_.violations().total) return;
  }
  trajectory_ = planner_.plan();
  backup_.assign(trajectory_.controls);
}

Summary SafetyFilter::solve(ConstraintChecker& checker, const Deadline& deadline) {
  checker.find_margins(task_, planner_.plan(), uncertainty_, margins_);
  task_.margins = margins_.rows();
  Task solved = task_;
  pull_to_rest(solved, checker);
  const Summary summary = planner_.solve(solved, checker, deadline);
  iterations_ += planner_.iterations();
  if (!summary.usable || pulls_ == Pull::firm || !passes(checker)) {
    choose(summary.usable, checker);
    return summary;
  }
  return {.status = Status::converged, .usable = true};
}

// Turns to the next means of settling, if there is one.
bool SafetyFilter::insist() {
  if (pulls_ == Pull::firm) return (firmness_ *= pull_growth) <= firmest_pull;
  firmness_ = firm_pull;
  if (pulls_ != Pull::none && task_.steps < most_steps_) {
    task_.steps = std::min(2 * task_.steps, most_steps_);
  } else {
    pulls_ = pulls_ == Pull::none ? Pull::gentle : Pull::firm;
  }
  return true;
}

// Doubles the steps until the answer settles. Where no way lasts for the most steps, as when fuel
// runs out, the half must do.
Status SafetyFilter::search(const Escape& escape, ConstraintChecker& checker,
                            const Deadline& deadline) {
  const int least_steps = escape.task.steps;
  // A plan with less than half the steps left is a worse guess than the last safe controls.
  if (!planner_.has_plan() || planner_.plan().controls.rows < task_.steps / 2) {
    planner_.suggest(checker.roll_out(task_, backup_.rows()), task_.steps);
  }
  Summary summary = solve(checker, deadline);
  while (summary.usable) {
    Task first = task_;
    first.steps = least_steps;
    const bool is_lost = !escape.seeks_return && planner_.violations().safety &&
                         checker.check(first, trajectory_).safety;
    if (is_lost || summary.status != Status::converged) {
      steps_ = least_steps;  // more would mend neither
      break;
    }
    if (!lasts(checker) && !rests(checker)) {
      if (!calms_ && !insist()) break;
    } else if (task_.steps > least_steps && !checker.is_within(task_, trajectory_, task_.steps)) {
      task_.steps = most_steps_ = reach_ = std::max(task_.steps / 2, least_steps);
    } else {
      break;
    }
    planner_.cool();
    summary = solve(checker, deadline);
  }
  if (pulls_ == Pull::firm) pulls_ = Pull::gentle;
  // The controls that it fell back on are finite, whatever the model does further on.
  const bool failed = summary.status == Status::not_finite || summary.status == Status::unbounded;
  return failed && task_.steps > least_steps ? Status::stalled : summary.status;
}

bool SafetyFilter::breaks_another_limit(ConstraintChecker& checker) const {
  Task first = task_;
  first.steps = 1;
  if (iterations_ == 0 || !checker.check(first, trajectory_).safety) return false;
  const bool needless = !checker.check(first, checker.roll_out(first, one_row(wanted_))).safety;
  checker.roll_out(first, trajectory_.controls);  // which the trajectory may view
  return needless;
}

// Each control that is at the edge of its reserve goes on to its bound.
void SafetyFilter::flag_violations(ConstraintChecker& checker, std::span<std::uint8_t> broken) {
  constexpr double at_edge = 0.1;  // of the reserve
  if (iterations_ == 0 || !checker.check(task_, trajectory_).safety) return;
  trial_.assign(trajectory_.controls);
  const MutableRows controls = trial_.resize(trajectory_.controls.rows);
  bool spent = false;
  for (int k = 1; k < controls.rows; ++k) {
    for (int j = setup_->model->states; double& control : controls[k]) {
      for (const Rows bounds : {task_.lower, task_.upper}) {
        if (!(std::abs(control - bounds[k][j]) < at_edge * std::abs(bounds[0][j] - bounds[k][j])))
          continue;
        control = bounds[0][j];
        spent = true;
      }
      ++j;
    }
  }
  checker.check(task_, spent ? checker.roll_out(task_, controls) : trajectory_, broken);
}

Status SafetyFilter::filter(const Escape& escape, std::span<const double> request, Rows hint,
                            ConstraintChecker& checker, const Deadline& deadline) {
  const int states = setup_->model->states;
  const int least_steps = escape.task.steps;
  task_ = escape.task;
  uncertainty_ = escape.uncertainty;
  most_steps_ = std::max(std::min(escape.most_steps, reach_), least_steps);
  must_settle_ = escape.most_steps > max_steps_ && reach_ == max_steps_;
  iterations_ = 0;
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    wanted_[i] = std::clamp(request[i], task_.lower[0][states + i], task_.upper[0][states + i]);
  }
  const int last_steps = std::clamp(steps_, least_steps, most_steps_);
  for (const auto& [rest, steps] :
       {std::pair(hint, least_steps), std::pair(backup_.rows().from(1), last_steps),
        std::pair(one_row(setup_->safe), least_steps)}) {
    task_.steps = steps;
    if (rest.empty() || !continues(rest, checker) || !lasts(checker)) continue;
    backup_.assign(trial_.rows());
    return Status::converged;
  }

  // A machine that swings never settles, but it may coast within its limits for all the foresight.
  if (most_steps_ > least_steps && !must_settle_ && coasts(hint, checker)) return Status::converged;

  if (backup_.empty()) {
    task_.steps = least_steps;
    roll_out(hint.empty() ? setup_->safe : wanted_, hint.empty() ? one_row(setup_->safe) : hint,
             checker);
    backup_.assign(trial_.rows());
  }
  std::ranges::copy(request, targets_.resize(2)[0].begin() + states);
  task_.steps = last_steps;
  task_.running_scale = 0.0;
  task_.terminal_scale = 0.0;
  task_.tracking_weights = weights_.rows();
  task_.tracking_targets = targets_.rows();
  return search(escape, checker, deadline);
}

}  // namespace etude::realtime
