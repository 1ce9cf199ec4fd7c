#include "etude/solve/workspace.hpp"

#include <cmath>

#include "etude/math/features.hpp"
#include "etude/solve/culprit.hpp"
#include "etude/solve/rollout.hpp"

namespace etude {
namespace {

/// A warm start keeps its active bounds, and only has to be strictly inside them.
constexpr solve::BoundPush warm_push{.controls = by_precision(1e-12, 3e-7)};

/// A solution that is restored is solved again, to centre its slacks. That takes one or two.
constexpr int recentring_iterations = 100;

/// A snapshot begins with the status and the number of steps.
constexpr std::size_t snapshot_header = 2;

}  // namespace

Solver::Workspace::Workspace(const ModelTable& model, int max_steps,
                             std::pmr::memory_resource* resource)
    : memory(resource),
      iterate(model, max_steps, memory),
      newton(iterate, max_steps, memory),
      sensitivity(iterate, newton, max_steps, memory),
      trim_(model, memory),
      best_(model.path.variables, max_steps, memory),
      plan_(static_cast<std::size_t>(max_steps + 1) * model.path.variables, memory),
      warm_(model, max_steps, memory) {}

std::optional<Status> Solver::Workspace::watch(const solve::Merit& merit) {
  const bool usable = merit.is_within(options_.max_violation);
  // Costs under two smoothings do not compare, and the later is the truer.
  const bool smoothed = iterate.path.kinks.is_smoothed() || iterate.end.kinks.is_smoothed();
  if (usable && (smoothed || merit.cost + merit.soft_cost < best_cost_)) {
    best_cost_ = merit.cost + merit.soft_cost;
    best_.copy(iterate.path.z, iterate.steps());
  }
  if (options_.cancelled != nullptr && options_.cancelled()) return Status::time_limit;
  if (deadline_ == infinity || options_.clock() < deadline_) return std::nullopt;
  return Status::time_limit;
}

void Solver::Workspace::load_warm_start(int shift) {
  warm_.give(iterate, shift);
  place_start_and_controls(iterate, warm_push);
}

void Solver::Workspace::keep_iterate() {
  if (!std::exchange(kept_, true)) warm_.take(iterate);
}

// Judges the trial point. With `rescale`, the run's sizes have grown with iterates that may have
// run away, and so would excuse any violation: the point is then held to sizes of its own.
bool Solver::Workspace::judge(Summary& summary, bool rescale) {
  place_start_and_controls(iterate, {});
  const bool finite = iterate.evaluate();
  if (finite && rescale) {
    iterate.accept_variables();
    iterate.differentiate();
    iterate.scaling.forget();
    iterate.estimate_scales();
    iterate.fix_weights();
    iterate.accept_variables();  // and back
    iterate.evaluate();
  }
  const solve::Merit merit = iterate.measure(0.0);
  summary.cost = merit.cost + merit.soft_cost;
  summary.violation = finite ? std::max(merit.defect, merit.violation) : infinity;
  summary.usable = finite && merit.is_within(options_.max_violation);
  return summary.usable;
}

// The plan reported is a rollout, so that simulating its controls gives its states and cost. On an
// unstable machine, the iterate may be usable where its rollout is not.
void Solver::Workspace::judge_rollout(Summary& summary, const solve::Newton* feedback,
                                      bool rescale) {
  track(iterate, feedback, {});
  if (judge(summary, rescale)) return;
  if (summary.status != Status::converged && best_cost_ == infinity &&
      std::isfinite(summary.violation)) {
    return;
  }
  iterate.path.trial.copy(iterate.path.z, iterate.steps());
  judge(summary, rescale);
}

Summary Solver::Workspace::finish(Status status, const solve::InteriorPoint& method, bool warm) {
  Summary summary{.status = status, .iterations = method.iterations()};
  const bool converged = status == Status::converged;
  const bool rescale = !converged && method.has_outgrown_sizes();
  if (!converged) keep_iterate();
  if (status == Status::not_finite || (warm && converged)) {
    iterate.path.trial.copy(iterate.path.z, iterate.steps());
    judge(summary, false);
  } else {
    judge_rollout(summary, method.factorised() ? &newton : nullptr, rescale);
  }
  if (status == Status::not_finite || status == Status::unbounded) summary.usable = false;

  const bool has_better = !summary.usable || (!converged && best_cost_ < summary.cost);
  if (has_better && best_cost_ < infinity && status != Status::unbounded) {
    keep_iterate();
    if (!can_resume()) warm_.clear_multipliers();  // they belong to another point
    iterate.path.z.copy(best_, iterate.steps());
    judge_rollout(summary, nullptr, rescale);
    if (converged || (summary.usable && !can_resume())) summary.status = Status::stalled;
  }
  if (summary.usable ? status == Status::infeasible : converged) summary.status = Status::stalled;
  if (features::offline && !summary.usable) {
    summary.culprit = status == Status::not_finite ? method.bad_number() : worst_violation(iterate);
  }
  return summary;
}

Summary Solver::Workspace::run(const Task& task, std::optional<int> shift,
                               const SolveOptions& options, const Strategy& strategy) {
  options_ = options;
  const bool timed = options.time_limit < infinity && options.clock != nullptr;
  deadline_ = timed ? options.clock() + options.time_limit : infinity;
  best_cost_ = infinity;
  factorised_steps_ = 0.0;

  if (shift) keep_iterate();
  if (!shift) newton.forget_factors();
  iterate.begin(task);
  if (shift) load_warm_start(*shift);
  const auto first = shift ? solve::FirstPoint::warm : load_guess(iterate, trim_, strategy.states);
  solve::InteriorPoint method(iterate, newton, options_, strategy, first);
  status_ = method.run(*this);
  kept_ = false;
  may_have_other_minima = method.may_have_other_minima();
  seen_convex_ = method.seen_convex();

  iterate.suspend_smoothing(true);
  const Summary summary = finish(status_, method, shift.has_value());
  iterate.suspend_smoothing(false);
  status_ = summary.status;
  steps_ = task.steps;
  displaced_ = status_ != Status::converged;
  iterate.path.trial.store(0, states());
  iterate.path.trial.store(iterate.model.states, controls());
  return summary;
}

bool Solver::Workspace::can_resume() const {
  return status_ == Status::converged || status_ == Status::time_limit ||
         status_ == Status::iteration_limit;
}

bool Solver::Workspace::is_at_saddle() {
  constexpr double flat =
      by_precision(1e-6, 1e-3);  // a scaled curvature above minus this is no saddle
  if (seen_convex_) return false;
  iterate.differentiate();
  newton.assemble(true);
  newton.set_right_side(0.0, false);
  return iterate.test_at_reach([&] { return !newton.factorise(flat); });
}

std::span<double> Solver::Workspace::plan() const {
  return plan_.span().first(static_cast<std::size_t>(steps_ + 1) * iterate.variables());
}

std::size_t Solver::Workspace::snapshot_capacity(int steps) const {
  return snapshot_header + static_cast<std::size_t>(steps + 1) * iterate.variables() +
         warm_.size_for(steps);
}

void Solver::Workspace::save(std::pmr::vector<double>& snapshot) {
  snapshot.clear();
  if (steps_ == 0) return;
  keep_iterate();
  const auto iterate_numbers = warm_.numbers();
  snapshot.reserve(snapshot_header + plan().size() + iterate_numbers.size());
  snapshot.assign({static_cast<double>(status_), static_cast<double>(steps_)});
  snapshot.insert(snapshot.end(), plan().begin(), plan().end());
  snapshot.insert(snapshot.end(), iterate_numbers.begin(), iterate_numbers.end());
}

void Solver::Workspace::restore(std::span<const double> snapshot) {
  newton.forget_factors();
  kept_ = true;
  seen_convex_ = true;
  factorised_steps_ = 0.0;
  status_ = snapshot.empty() ? Status::stalled : static_cast<Status>(static_cast<int>(snapshot[0]));
  steps_ = snapshot.empty() ? 0 : static_cast<int>(snapshot[1]);
  if (snapshot.empty()) return;
  std::ranges::copy(snapshot.subspan(snapshot_header, plan().size()), plan_.data());
  warm_.assign(snapshot.subspan(snapshot_header + plan().size()));
  displaced_ = true;
}

void Solver::Workspace::factorise_solution(const Task& task, double response_steps) {
  iterate.rebind(task);
  if (std::exchange(factorised_steps_, response_steps) == response_steps) return;
  if (std::exchange(displaced_, false)) {
    const SolveOptions options{
        .tolerance = options_.tolerance,
        .max_violation = options_.max_violation,
        .max_iterations = status_ == Status::converged ? recentring_iterations : 0};
    deadline_ = infinity;
    iterate.begin(task);
    warm_.give(iterate, 0);
    iterate.path.trial.load(states(), steps_ + 1, 0, iterate.model.states);
    iterate.path.trial.load(controls(), steps_, iterate.model.states, iterate.model.controls);
    place_start_and_controls(iterate, warm_push);
    solve::InteriorPoint(iterate, newton, options, {}, solve::FirstPoint::warm).run(*this);
  }
  sensitivity.factorise(response_steps);
}

}  // namespace etude
