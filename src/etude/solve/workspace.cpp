#include "etude/solve/workspace.hpp"

#include <cmath>

#include "etude/solve/culprit.hpp"
#include "etude/solve/rollout.hpp"

namespace etude {

Solver::Workspace::Workspace(const ModelTable& model, int max_steps,
                             std::pmr::memory_resource* resource)
    : memory(resource),
      iterate(model, max_steps, memory),
      newton(iterate, max_steps, memory),
      sensitivity(iterate, newton, max_steps, memory),
      warm_(model, max_steps, memory),
      states_(static_cast<std::size_t>(max_steps + 1) * model.states, memory),
      controls_(static_cast<std::size_t>(max_steps) * model.controls, memory),
      scout_rules_(model.path_rules + model.terminal_rules, memory) {}

void Solver::Workspace::publish(const Summary& summary, const Blocks& z) {
  result_ = summary;
  z.store(0, states());
  z.store(iterate.model.states, controls());
}

bool Solver::Workspace::improves(const Summary& summary) const {
  if (!result_ || summary.usable != result_->usable) return !result_ || summary.usable;
  const bool converged = summary.status == Status::converged;
  if (converged != (result_->status == Status::converged)) return converged;
  if (summary.usable) return summary.cost < result_->cost - 1e-7 * std::abs(result_->cost);
  // Of two failures, the first is the user's own guess, and `infeasible` says the most.
  return summary.status == Status::infeasible && result_->status != Status::infeasible;
}

std::optional<Status> Solver::Workspace::watch(const Merit& merit) {
  if (scouting_ && std::max(merit.defect, merit.violation) < 1e-4) return Status::converged;
  if (deadline_ == infinity) return std::nullopt;
  const Summary summary{.status = Status::time_limit,
                        .usable = true,
                        .cost = merit.cost + merit.soft_cost,
                        .violation = std::max(merit.defect, merit.violation)};
  if (!scouting_ && summary.violation <= options_.max_violation && improves(summary))
    publish(summary, iterate.path.z);
  return options_.clock() < deadline_ ? std::nullopt : std::optional(Status::time_limit);
}

void Solver::Workspace::disturb(int first, int last, int first_step, double amount) const {
  for (int k = first_step; k < iterate.steps(); ++k) {
    for (int j = first; j < last; ++j) {
      double& value = iterate.path.trial(k, j);
      const double phase = 1.0 + 2.4 * j + 5.0 * k / iterate.steps();
      value += amount * std::max(1.0, std::abs(value)) * std::sin(phase);
    }
  }
}

// Any plan that arrives, heedless of cost and path constraints. From it, an obstacle is something
// to be pushed off, and no longer a wall to stop at.
void Solver::Workspace::scout(const Task& task) {
  for (int i = 0; i < std::ssize(scout_rules_.span()); ++i) {
    scout_rules_[i] = task.rules.empty() ? Rule{} : task.rules[i];
    scout_rules_[i].enabled = scout_rules_[i].enabled && i >= iterate.model.path_rules;
  }
  Task free = task;
  free.rules = scout_rules_.span();
  free.running_scale = free.terminal_scale = 0.0;
  free.tracking_weights = {};
  free.end_value = {};
  iterate.begin(free);
  guess(Guess::shaken, 0);
  const int last = std::min(iterations_ + 100, options_.max_iterations);
  InteriorPoint method(iterate, newton, options_,
                       {.bold = true, .first_iteration = iterations_, .last_iteration = last});
  scouting_ = true;
  method.run(*this);
  scouting_ = false;
  iterations_ = method.iterations();
  warm_.take(iterate);
  kept_ = Kept::nowhere;
}

void Solver::Workspace::guess(Guess kind, int shift) {
  const Task& task = iterate.task();
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  if (kind == Guess::warm) {
    warm_.give(iterate, shift);
    const Inset inset{.controls = 1e-12, .states = -1.0};
    return place_start_and_controls(iterate, inset);
  }
  const Inset inset{.controls = 1e-2, .states = 1e-2};
  if (kind == Guess::scouted) {
    warm_.give_variables(iterate, 0);
    disturb(0, states, 1, 0.01);
    place_start_and_controls(iterate, inset);
    return place_states(iterate, inset);
  }
  const Rows controls = task.guess_controls.empty() ? task.anchor.controls : task.guess_controls;
  if (!controls.empty()) z.load(controls, task.steps, states, iterate.model.controls);
  const bool given = (kind == Guess::given || kind == Guess::bold) && !task.guess_states.empty();
  z.load(given ? task.guess_states : one_row(task.start), given ? task.steps + 1 : 1, 0, states);
  if (kind == Guess::shaken) disturb(states, iterate.variables(), 0, 0.1);
  place_start_and_controls(iterate, inset);
  if (given) return place_states(iterate, inset);
  if (kind == Guess::held || !roll_out(iterate, inset)) hold_start(iterate, inset);
}

// The plan reported is a rollout, so that simulating its controls gives its states and cost.
Summary Solver::Workspace::finish(Status status, const InteriorPoint& method, bool simulate) {
  Summary summary{.status = status, .iterations = method.iterations()};
  const auto judge = [&] {
    place_start_and_controls(iterate, {});
    const bool finite = iterate.evaluate();
    const Merit merit = iterate.measure(0.0);
    summary.cost = merit.cost + merit.soft_cost;
    summary.violation = finite ? std::max(merit.defect, merit.violation) : infinity;
    summary.usable = summary.violation <= options_.max_violation;
    return summary.usable;
  };
  bool done = false;
  if (simulate && status != Status::not_finite) {
    track(iterate, method.factorised() ? &newton : nullptr, {});
    done = judge() || (status != Status::converged && std::isfinite(summary.violation));
  }
  if (!done) {
    iterate.path.trial.copy(iterate.path.z, iterate.steps());
    judge();
  }
  if (status == Status::not_finite || status == Status::unbounded) summary.usable = false;
  if (status == Status::converged && !summary.usable) summary.status = Status::stalled;
  if (!summary.usable) {
    summary.culprit = status == Status::not_finite ? method.bad_number() : worst_violation(iterate);
  }
  return summary;
}

Solver::Workspace::Outcome Solver::Workspace::attempt(const Task& task, Guess kind, int budget,
                                                      int shift) {
  if (kept_ == Kept::in_iterate) {  // this attempt may not be better
    warm_.take(iterate);
    kept_ = Kept::in_memory;
  }
  iterate.begin(task);
  guess(kind, shift);
  InteriorPoint method(iterate, newton, options_,
                       {.warm = kind == Guess::warm,
                        .bold = kind == Guess::bold,
                        .first_iteration = iterations_,
                        .last_iteration = std::min(iterations_ + budget, options_.max_iterations)});
  const Status status = method.run(*this);
  iterations_ = method.iterations();
  const Summary summary =
      finish(status, method, kind != Guess::warm || status != Status::converged);
  const bool first = kept_ == Kept::nowhere;
  const bool better = improves(summary);
  if (better) publish(summary, iterate.path.trial);
  const bool cut_short = status == Status::time_limit || status == Status::iteration_limit;
  if ((better && status == Status::converged) || (cut_short && (better || first)))
    kept_ = Kept::in_iterate;
  return {summary, method.doubtful(), method.seen_convex()};
}

// A guess can be stationary by symmetry, as a pendulum that hangs straight down is.
bool Solver::Workspace::at_saddle() {
  iterate.differentiate();
  newton.assemble(true);
  newton.aim(0.0, false);
  return !newton.factorise(1e-6);
}

void Solver::Workspace::search(const Task& task, std::optional<int> shift) {
  constexpr int patience = 1000;
  const auto ends = [this](const Outcome& outcome) {
    const Status status = outcome.summary.status;
    const bool out = status == Status::time_limit || status == Status::unbounded ||
                     iterations_ >= options_.max_iterations;
    if (out && result_->status != Status::converged) result_->status = status;
    if (status == Status::unbounded) result_->usable = false;
    return out;
  };
  if (shift) {
    const Outcome outcome = attempt(task, Guess::warm, 100, *shift);
    if (ends(outcome) || outcome.summary.status == Status::converged) return;
  }
  for (const Guess kind : {Guess::given, Guess::scouted, Guess::held, Guess::bold, Guess::shaken}) {
    if (kind == Guess::scouted) scout(task);
    const int before = iterations_;
    const Outcome outcome = attempt(task, kind, patience);
    if (ends(outcome)) return;
    if (outcome.summary.status != Status::converged) continue;
    const int budget = 2 * (iterations_ - before) + 10;
    if (!outcome.seen_convex && at_saddle()) {
      result_->status = Status::stalled;
      ends(attempt(task, Guess::shaken, patience));
    } else if (outcome.doubtful && kind == Guess::given) {
      attempt(task, Guess::bold, budget);  // where there may be other minima, a second opinion
    }
    return;
  }
}

Summary Solver::Workspace::solve(const Task& task, std::optional<int> shift,
                                 const SolveOptions& options) {
  options_ = options;
  const bool timed = options.time_limit < infinity && options.clock != nullptr;
  deadline_ = timed ? options.clock() + options.time_limit : infinity;
  if (shift && kept().empty()) shift.reset();
  kept_ = Kept::nowhere;
  result_.reset();
  iterations_ = 0;
  factorised_patience_ = 0.0;
  search(task, shift);
  result_->iterations = iterations_;
  return *result_;
}

std::span<const double> Solver::Workspace::kept() {
  if (kept_ == Kept::nowhere) return {};
  if (kept_ == Kept::in_iterate) warm_.take(iterate);
  return warm_.numbers();
}

void Solver::Workspace::keep(std::span<const double> numbers) {
  warm_.assign(numbers);
  kept_ = numbers.empty() ? Kept::nowhere : Kept::in_memory;
}

void Solver::Workspace::factorise_solution(const Task& task, double patience) {
  iterate.rebind(task);
  const double before = std::exchange(factorised_patience_, patience);
  if (before == patience) return;
  if (before == 0.0 && kept_ == Kept::in_memory) {  // a later attempt has overwritten the iterate
    deadline_ = infinity;
    iterate.begin(task);
    guess(Guess::warm, 0);
    InteriorPoint(iterate, newton, options_, {.warm = true, .last_iteration = 100}).run(*this);
  }
  sensitivity.factorise(patience);
}

}  // namespace etude
