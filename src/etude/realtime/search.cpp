#include "etude/realtime/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/realtime/relaxation.hpp"

namespace etude {
namespace {

constexpr std::array cold_guesses{FirstGuess::given, FirstGuess::arriving, FirstGuess::held,
                                  FirstGuess::permissive, FirstGuess::perturbed};

// A cold run gets a share of the iterations, so that one that wanders leaves some to the others,
// but no fewer than the hardest swing-ups take.
constexpr int cold_run_parts = 3;
constexpr int least_cold_budget = 1000;

/// For a run that is quick if it succeeds at all: a warm one, or one that only has to arrive.
constexpr int quick_budget = 100;

/// A run in search of another minimum may take twice the first's iterations, and a few more after a
/// very short one. More finds a few more minima, and slows every solve that has none to find.
constexpr int second_opinion_budget(int first) { return 2 * first + 10; }

/// Of a variable's size: enough to break a symmetry, and little enough to keep the guess's shape.
constexpr double control_perturbation = 0.1;
constexpr double state_perturbation = 0.01;

/// A guess only has to arrive roughly.
constexpr double arrival_violation = 1e-4;

/// Costs that differ by less than this share are one optimum's.
constexpr double same_cost = 1e-7;

/// A plan that did not converge is kept over one that did, if it is cheaper by this share. That is
/// more than its tolerated violations can save.
constexpr double clearly_cheaper = 1e-3;

}  // namespace

Multistart::Search::Search(const ModelTable& model, int max_steps,
                           std::pmr::memory_resource* memory)
    : model_(&model),
      solver_(model, max_steps, memory),
      snapshot_(memory),
      states_(memory),
      controls_(memory),
      rules_(model.path_rules + model.terminal_rules, memory) {}

void Multistart::Search::reserve(int max_steps) {
  snapshot_.reserve(solver_.snapshot_capacity());
  states_.reserve(static_cast<std::size_t>(max_steps + 1) * model_->states);
  controls_.reserve(static_cast<std::size_t>(max_steps) * model_->controls);
}

SolveOptions Multistart::Search::limited(int budget) const {
  SolveOptions options = options_;
  options.max_iterations = iterations_ + std::min(budget, options_.max_iterations - iterations_);
  if (deadline_ < infinity && best_) options.time_limit = deadline_ - options_.clock();
  return options;
}

// Adds a slow wave, whose phase differs between variables by the golden angle. Empty values are 0.
Rows Multistart::Search::perturbed(Rows values, int rows, int first_variable, double share,
                                   std::pmr::vector<double>& room) {
  constexpr double golden_angle = 2.4;
  constexpr double sweep = 5.0;  // radians over the horizon: it changes sign, and its mean is not 0
  const int columns = first_variable == 0 ? model_->states : model_->controls;
  room.resize(static_cast<std::size_t>(rows) * columns);
  const MutableRows result{room.data(), rows, columns};
  const auto sizes = solver_.sizes().variables.subspan(first_variable);
  for (int k = 0; k < rows; ++k) {
    for (int j = 0; j < columns; ++j) {
      const double value = values.empty() ? 0.0 : values[k][j];
      const double phase = 1.0 + golden_angle * (first_variable + j) + sweep * k / rows;
      result[k][j] = value + share * std::max(sizes[j], std::abs(value)) * std::sin(phase);
    }
  }
  return result;
}

void Multistart::Search::arrive(Task task) {
  realtime::drop_path_rules(task, rules_, *model_);
  task.running_scale = task.terminal_scale = 0.0;
  task.tracking_weights = {};
  task.end_value = {};
  SolveOptions options = limited(quick_budget);
  options.max_violation = std::max(options.max_violation, arrival_violation);
  const Strategy strategy{
      .permissive = true, .until_feasible = true, .first_iteration = iterations_};
  iterations_ =
      solver_.solve(with_guess(task, FirstGuess::perturbed), options, strategy).iterations;
}

Task Multistart::Search::with_guess(Task task, FirstGuess guess) {
  if (guess == FirstGuess::held) task.guess_states = one_row(task.start);
  if (guess == FirstGuess::perturbed) {
    const Rows given = task.guess_controls.empty() ? task.anchor.controls : task.guess_controls;
    task.guess_controls =
        perturbed(given, task.steps, model_->states, control_perturbation, controls_);
    task.guess_states = {};
  }
  if (guess == FirstGuess::arriving) {
    arrive(task);
    task.guess_states = perturbed(solver_.states(), task.steps + 1, 0, state_perturbation, states_);
    task.guess_controls = perturbed(solver_.controls(), task.steps, model_->states, 0.0, controls_);
  }
  return task;
}

bool Multistart::Search::improves(const Summary& summary) const {
  if (!best_ || summary.status == Status::unbounded) return true;
  if (summary.usable != best_->usable) return summary.usable;
  // Of two failures, the first is the user's own guess, and `infeasible` says the most.
  if (!summary.usable) {
    if (best_->status == Status::not_finite) return summary.status != Status::not_finite;
    return summary.status == Status::infeasible && best_->status != Status::infeasible;
  }
  const bool converged = summary.status == Status::converged;
  const bool had_converged = best_->status == Status::converged;
  if (had_converged && !converged) return false;
  const double margin = converged && !had_converged ? clearly_cheaper : -same_cost;
  return summary.cost < best_->cost + margin * std::abs(best_->cost) ||
         (margin > 0.0 && summary.cost <= best_->cost);
}

Status Multistart::Search::attempt(const Task& task, FirstGuess guess, int budget, int shift) {
  if (solver_has_best_) solver_.save(snapshot_);
  started_ = with_guess(task, guess);
  const Strategy strategy{.permissive = guess == FirstGuess::permissive,
                          .first_iteration = iterations_};
  Summary summary = guess == FirstGuess::warm ? solver_.resolve(started_, shift, limited(budget))
                                              : solver_.solve(started_, limited(budget), strategy);
  iterations_ = summary.iterations;
  const bool spent = iterations_ >= options_.max_iterations;
  if (summary.status == Status::time_limit || summary.status == Status::unbounded) {
    limit_ = summary.status;
  } else if (summary.status == Status::iteration_limit && !spent) {
    summary.status = Status::stalled;  // its own budget is no limit of the user's
  } else if (spent) {
    limit_ = Status::iteration_limit;
  }
  solver_has_best_ = improves(summary);
  if (solver_has_best_) {
    best_ = summary;
    winner_ = guess;
  }
  return summary.status;
}

// A run that sets out on an axis of symmetry stays on it, also where that is a ridge.
bool Multistart::Search::leave_saddle(const Task& task, int budget) {
  if (!solver_.is_at_saddle()) return false;
  best_->status = Status::stalled;
  attempt(task, FirstGuess::perturbed, budget);
  return true;
}

void Multistart::Search::try_cold_guesses(const Task& task) {
  const int budget = std::max(least_cold_budget, options_.max_iterations / cold_run_parts);
  for (const FirstGuess guess : cold_guesses) {
    const int before = iterations_;
    const bool converged = attempt(task, guess, budget) == Status::converged;
    if (limit_) return;
    if (!converged || !solver_has_best_) continue;
    if (!leave_saddle(task, budget) && solver_.may_have_other_minima() &&
        guess == FirstGuess::given) {
      attempt(task, FirstGuess::permissive, second_opinion_budget(iterations_ - before));
    }
    return;
  }
}

Summary Multistart::Search::run(const Task& task, std::optional<int> shift,
                                const SolveOptions& options) {
  options_ = options;
  const bool timed = options.time_limit < infinity && options.clock != nullptr;
  deadline_ = timed ? options.clock() + options.time_limit : infinity;
  iterations_ = 0;
  limit_.reset();
  best_.reset();
  solver_has_best_ = false;

  const bool done =
      shift && attempt(task, FirstGuess::warm, quick_budget, *shift) == Status::converged;
  if (done && !limit_) leave_saddle(task, least_cold_budget);
  if (!done && !limit_) try_cold_guesses(task);
  if (!solver_has_best_) solver_.restore(snapshot_);
  Summary summary = best_.value_or(Summary{});
  if (limit_ && summary.status != Status::converged) summary.status = *limit_;
  summary.iterations = iterations_;
  return summary;
}

}  // namespace etude
