#include "etude/solve/workspace.hpp"

#include <cmath>

#include "etude/solve/culprit.hpp"
#include "etude/solve/knob.hpp"
#include "etude/solve/rollout.hpp"

namespace etude {

Solver::Workspace::Workspace(const ModelTable& model, int max_steps,
                             std::pmr::memory_resource* resource)
    : memory(resource),
      iterate(model, max_steps, memory),
      newton(iterate, max_steps, memory),
      sensitivity(iterate, newton, max_steps, memory),
      warm(model, max_steps, memory),
      plan_states(static_cast<std::size_t>(max_steps + 1) * model.states, memory),
      plan_controls(static_cast<std::size_t>(max_steps) * model.controls, memory) {}

void Solver::Workspace::publish(const Blocks& z) const {
  z.store(0, states());
  z.store(iterate.model.states, controls());
}

std::optional<Status> Solver::Workspace::watch(const Merit& merit) {
  if (deadline_ == infinity) return std::nullopt;
  const double violation = std::max(merit.defect, merit.violation);
  const double cost = merit.cost + merit.soft_cost;
  if (violation <= options_->max_violation && (!best_.usable || cost < best_.cost)) {
    best_ = {.status = Status::time_limit, .usable = true, .cost = cost, .violation = violation};
    publish(iterate.path.z);
  }
  return options_->clock() < deadline_ ? std::nullopt : std::optional(Status::time_limit);
}

void Solver::Workspace::guess(Guess kind, int shift) {
  const Task& task = iterate.task();
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  if (kind == Guess::warm) {
    warm.give(iterate, shift);
    const Inset inset{.controls = 1e-12, .states = -1.0};
    return place_start_and_controls(iterate, inset);
  }
  const Inset inset{.controls = knob("inset", 1e-2), .states = knob("inset", 1e-2)};
  const Rows controls = task.guess_controls.empty() ? task.anchor.controls : task.guess_controls;
  if (!controls.empty()) z.load(controls, task.steps, states, iterate.model.controls);
  const bool given = kind == Guess::given && !task.guess_states.empty();
  z.load(given ? task.guess_states : one_row(task.start), given ? task.steps + 1 : 1, 0, states);
  for (int k = 0; kind == Guess::shaken && k < task.steps; ++k) {
    for (int j = states; j < iterate.variables(); ++j) {
      const double phase = 1.0 + 2.4 * j + 5.0 * k / task.steps;
      z(k, j) += 0.1 * std::max(1.0, std::abs(z(k, j))) * std::sin(phase);
    }
  }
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
    summary.usable = summary.violation <= options_->max_violation;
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

Summary Solver::Workspace::attempt(const Task& task, Guess kind, int shift, int iterations_before) {
  iterate.begin(task);
  guess(kind, shift);
  InteriorPoint method(iterate, newton, *options_, *this);
  const Status status = method.run(kind == Guess::warm, iterations_before);
  maybe_saddle_ = status == Status::converged && kind != Guess::warm && !method.seen_convex();
  return finish(status, method, kind != Guess::warm || status != Status::converged);
}

// A guess can be stationary by symmetry, as a pendulum that hangs straight down is.
bool Solver::Workspace::at_saddle() {
  if (!maybe_saddle_) return false;
  iterate.differentiate();
  newton.assemble(true);
  newton.aim(0.0, false);
  return !newton.factorise(1e-6);
}

Summary Solver::Workspace::solve(const Task& task, std::optional<int> shift,
                                 const SolveOptions& options) {
  options_ = &options;
  const bool timed = options.time_limit < infinity && options.clock != nullptr;
  deadline_ = timed ? options.clock() + options.time_limit : infinity;
  best_ = {};
  solution_factorised_ = false;

  Summary result;
  int iterations = 0;
  bool published = false;
  bool latest = false;
  for (const Guess kind : {Guess::warm, Guess::given, Guess::held, Guess::shaken}) {
    if (kind == Guess::warm && !shift) continue;
    if (kind == Guess::held && result.status == Status::converged) continue;
    const Summary summary = attempt(task, kind, shift.value_or(0), iterations);
    iterations = summary.iterations;
    if (best_.usable) result = best_;
    const bool converged = summary.status == Status::converged;
    latest = result.usable ? summary.usable && (converged || summary.cost < result.cost)
                           : !published || summary.usable;
    if (latest) {
      result = summary;
      best_ = summary.usable ? summary : Summary{};
      publish(iterate.path.trial);
      published = true;
    }
    if (summary.status == Status::time_limit || summary.status == Status::iteration_limit ||
        summary.status == Status::unbounded) {
      result.status = summary.status;
      break;
    }
    if (converged && (kind == Guess::shaken || !at_saddle())) break;
    if (knob("retry", 1) == 0) break;
  }
  result.iterations = iterations;
  const bool resumable = result.status == Status::converged ||
                         result.status == Status::time_limit ||
                         result.status == Status::iteration_limit;
  kept = resumable ? Kept::in_iterate : Kept::nowhere;
  return result;
}

void Solver::Workspace::factorise_solution(const Task& task) {
  iterate.rebind(task);
  if (!solution_factorised_) sensitivity.factorise();
  solution_factorised_ = true;
}

}  // namespace etude
