#include "etude/realtime/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/realtime/idle_controls.hpp"
#include "etude/solve/obstacles.hpp"

namespace etude {
namespace {

/// In the order in which they are tried, until a run converges.
constexpr std::array cold_guesses{FirstGuess::given,     FirstGuess::detour,  FirstGuess::detour,
                                  FirstGuess::detour,    FirstGuess::sampled, FirstGuess::straight,
                                  FirstGuess::perturbed, FirstGuess::held};

/// Those that then look for a better minimum.
constexpr std::array second_guesses{FirstGuess::straight, FirstGuess::held, FirstGuess::sampled};

// A cold run gets a share of the iterations, so that one that wanders leaves some to the others,
// but no fewer than the hardest swing-ups take.
constexpr int cold_run_parts = 3;
constexpr int least_cold_budget = 1000;

/// For a run that is one of many alike: a detour, or a random restart.
constexpr int restart_budget = 300;

/// More find a few more plans at the edge of what is feasible, and slow each solve that has none.
constexpr int most_random_restarts = 16;

/// A run in search of another minimum may take twice the first's iterations, and a few more after a
/// very short one. More finds a few more minima, and slows every solve that has none to find.
constexpr int second_opinion_budget(int first) { return 2 * first + 10; }

/// Each run that engages idle controls may leave others idle.
constexpr int most_engagements = 3;

/// Costs that differ by less than this share are one optimum's.
constexpr double same_cost = by_precision(1e-7, 1e-4);

/// A second run confirms a minimum within this share, which is what its tolerance leaves.
constexpr double confirming_cost = by_precision(1e-5, 1e-3);

/// A plan that did not converge is kept over one that did, if it is cheaper by this share. That is
/// more than its tolerated violations can save.
constexpr double clearly_cheaper = 1e-3;

}  // namespace

Multistart::Search::Search(const ModelTable& model, int max_steps,
                           std::pmr::memory_resource* memory)
    : model_(model),
      solver_(model, max_steps, memory),
      guesser_(model, solver_, budget_, memory),
      snapshot_(memory) {}

void Multistart::Search::reserve(int max_steps) {
  if (has_one_minimum()) return;
  snapshot_.reserve(solver_.snapshot_capacity(max_steps));
  guesser_.reserve(max_steps);
}

bool Multistart::Search::improves(const Summary& summary, FirstGuess guess) const {
  if (!best_ || has_one_minimum() || summary.status == Status::unbounded) return true;
  if (summary.usable != best_->usable) return summary.usable;
  // Of two failures, the first is the user's own guess, and `infeasible` says the most.
  if (!summary.usable) {
    if (best_->status == Status::not_finite) return summary.status != Status::not_finite;
    return summary.status == Status::infeasible && best_->status != Status::infeasible;
  }
  const bool converged = summary.status == Status::converged;
  const bool had_converged = best_->status == Status::converged;
  if (had_converged && !converged) {  // but a run converges on a flat for no good reason
    return guess == FirstGuess::engaged &&
           summary.cost < best_->cost - clearly_cheaper * std::abs(best_->cost);
  }
  const double margin = converged && !had_converged ? clearly_cheaper : -same_cost;
  return summary.cost < best_->cost + margin * std::abs(best_->cost) ||
         (margin > 0.0 && summary.cost <= best_->cost);
}

void Multistart::Search::record(Summary summary, FirstGuess guess) {
  budget_.spent = summary.iterations;
  last_ = summary;
  if (summary.status == Status::time_limit || summary.status == Status::unbounded) {
    limit_ = summary.status;
  } else if (budget_.left() <= 0) {
    limit_ = Status::iteration_limit;
  } else if (summary.status == Status::iteration_limit) {
    summary.status = Status::stalled;  // its own budget is no limit of the user's
  }
  solver_has_best_ = improves(summary, guess);
  if (!solver_has_best_) return;
  best_ = summary;
  winner_ = guess;
}

bool Multistart::Search::attempt(const Task& task, FirstGuess guess, int iterations, int shift) {
  if (limit_ || !guesser_.offers(task, guess)) return false;
  if (std::exchange(solver_has_best_, false) && !has_one_minimum()) solver_.save(snapshot_);
  auto outset = guesser_.make(task, guess);
  if (!outset) return false;
  started_ = outset->task;
  outset->strategy.first_iteration = budget_.spent;
  SolveOptions options = budget_.part(iterations);
  Summary summary;
  if (outset->resumes) {  // which counts its iterations from zero
    options.max_iterations -= budget_.spent;
    summary = solver_.resolve(started_, shift, options);
    summary.iterations += budget_.spent;
  } else {
    summary = solver_.solve(started_, options, outset->strategy);
  }
  record(summary, guess);
  return solver_has_best_ && best_->status == Status::converged;
}

// A gradient can be zero by accident: where a control has no effect, or on an axis of symmetry,
// which may be a ridge. Returns whether the solver is left at a minimum, the best so far.
bool Multistart::Search::escape(const Task& task) {
  if (limit_ || has_one_minimum()) return false;
  for (int round = 0; round < most_engagements && task.anchor.states.empty() &&
                      has_wasted_control(solver_.iterate(), guesser_.probe());
       ++round) {
    if (!attempt(task, FirstGuess::engaged, least_cold_budget)) return false;
  }
  if (!solver_.is_at_saddle()) {
    return !realtime::is_cut_off(solver_.iterate()) ||
           attempt(task, FirstGuess::sampled, restart_budget);
  }
  best_->status = Status::stalled;
  return attempt(task, FirstGuess::perturbed, least_cold_budget);
}

// A plan that leans on an obstacle may have passed it on the wrong side, or have stopped at it.
// Else a quick run, of `first` iterations, is made again in another way. After a long one, other
// guesses are tried until one leads to the best minimum a second time.
void Multistart::Search::seek_other_minima(const Task& task, int first) {
  const int iterations = second_opinion_budget(first);
  const solve::Iterate& solution = solver_.iterate();
  const bool is_doubtful = solver_.may_have_other_minima();
  if (task.guess_states.empty() && solution.end.table.curvature &&
      (presses_on_obstacle(solution, solution.end) ||
       (is_doubtful && presses_on_obstacle(solution, solution.path)))) {
    attempt(task, FirstGuess::detour, std::max(iterations, realtime::quick_iterations));
    return;
  }
  if (!is_doubtful) return;
  if (first <= most_repeated_iterations) {
    attempt(task, FirstGuess::permissive, iterations);
    return;
  }
  for (const FirstGuess guess : second_guesses) {
    if (!guesser_.offers(task, guess)) continue;
    const double best = best_->cost;
    attempt(task, guess, iterations);
    const bool confirms = std::abs(last_.cost - best) <= confirming_cost * std::abs(best);
    // A task that was quick to solve is not worth more runs after one that failed.
    if (last_.status == Status::converged ? confirms : iterations < realtime::quick_iterations)
      return;
  }
}

void Multistart::Search::try_cold_guesses(const Task& task) {
  const int iterations =
      std::max(least_cold_budget, budget_.options.max_iterations / cold_run_parts);
  if (has_one_minimum()) {
    attempt(task, FirstGuess::given, iterations);
    return;
  }
  for (const FirstGuess guess : cold_guesses) {
    const int before = budget_.spent;
    if (!attempt(task, guess, guess == FirstGuess::detour ? restart_budget : iterations)) continue;
    if (escape(task) && guess == FirstGuess::given) {
      seek_other_minima(task, budget_.spent - before);
    }
    return;
  }
  for (int i = 0; i < most_random_restarts && !best_->usable && budget_.left() > iterations; ++i) {
    attempt(task, FirstGuess::perturbed, restart_budget);
  }
}

Summary Multistart::Search::run(const Task& task, std::optional<int> shift,
                                const SolveOptions& options) {
  const bool timed = options.time_limit < infinity && options.clock != nullptr;
  budget_ = {options, timed ? options.clock() + options.time_limit : infinity};
  guesser_.reset();
  limit_.reset();
  best_.reset();
  solver_has_best_ = false;

  if (shift && attempt(task, FirstGuess::warm, realtime::quick_iterations, *shift)) {
    escape(task);
  } else {
    try_cold_guesses(task);
  }
  if (!solver_has_best_) solver_.restore(snapshot_);
  Summary summary = best_.value_or(Summary{});
  if (limit_ && summary.status != Status::converged) summary.status = *limit_;
  summary.iterations = budget_.spent;
  return summary;
}

}  // namespace etude
