#include "etude/imitate/imitate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "etude/base/error.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/imitate/ends.hpp"
#include "etude/imitate/findings.hpp"
#include "etude/imitate/incomplete.hpp"
#include "etude/imitate/search.hpp"
#include "etude/imitate/sgd.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/plain_task.hpp"

namespace etude {
namespace {

struct Split {
  imitation::Group all;
  imitation::Group training;
  imitation::Group held_out;
};

/// Every fifth demonstration is held out, and at least one of two, but no more than are of use.
Split split(int count) {
  constexpr std::size_t most_held_out = 20;  // enough for an rms error
  constexpr int held_out_stride = 5;
  Split result;
  result.all.resize(count);
  std::iota(result.all.begin(), result.all.end(), 0);
  for (int index = count - 1; index > 0; index -= held_out_stride) result.held_out.push_back(index);
  result.held_out = imitation::thinned(result.held_out, most_held_out);
  result.training = result.all;
  std::erase_if(result.training,
                [&](int index) { return std::ranges::count(result.held_out, index) > 0; });
  return result;
}

imitation::Group without_bad_ones(const imitation::Fitting& fit, imitation::Group group) {
  const imitation::Weighting weighting = fit.weighting(group);
  std::erase_if(group,
                [&](int index) { return weighting.stands_out(index, fit.replays()[index]); });
  return group;
}

/// The squared errors of the held-out demonstrations under values that have not seen them.
std::map<int, Vector> predict(imitation::Fitting& fit, const imitation::Group& held_out) {
  std::map<int, Vector> squares;
  if (held_out.empty()) return squares;
  fit.descend(held_out, imitation::Fitting::Moving::ends_only);
  for (const int index : held_out) {
    if (fit.replays()[index].solved) squares[index] = fit.replays()[index].squares;
  }
  return squares;
}

void conclude(imitation::Fitting& fit, imitation::FitOutcome& outcome) {
  if (outcome.used.empty()) {
    throw Error(
        "no demonstration's task could be solved: check that the problem solves from their starts, "
        "in their time, with the values in its file");
  }
  outcome.intervals = intervals_of(fit, outcome.used);
  outcome.values = fit.values();
  outcome.replays = fit.take_replays();
}

imitation::FitOutcome learn_by_gauss_newton(imitation::Demonstrator& demonstrator,
                                            const imitation::KktConditions& conditions,
                                            const Split& groups, const ImitateOptions& options) {
  imitation::FitOutcome outcome;
  imitation::Fitting fit = search(demonstrator, conditions, groups.training, options);
  // Most of the way is the same for a few as for many.
  constexpr std::size_t few = 50;
  if (groups.training.size() > 3 * few) fit.descend(imitation::thinned(groups.training, few));
  fit.descend(groups.training);
  outcome.held_out_squares = predict(fit, groups.held_out);
  outcome.converged = fit.descend(groups.all);
  // Only now, since a poor fit can look worst on the very demonstrations that would mend it.
  outcome.used = without_bad_ones(fit, groups.all);
  if (!outcome.used.empty() && outcome.used != groups.all)
    outcome.converged = fit.descend(outcome.used);
  outcome.history = fit.history();
  conclude(fit, outcome);
  return outcome;
}

imitation::FitOutcome learn_by_sgd(imitation::Demonstrator& demonstrator, const Split& groups,
                                   const ImitateOptions& options) {
  imitation::Training training = train_by_sgd(demonstrator, groups.training, options);
  imitation::Fitting fit(demonstrator, training.values, options.progress);
  imitation::FitOutcome outcome;
  outcome.history = std::move(training.history);
  outcome.converged = training.converged;
  outcome.held_out_squares = predict(fit, groups.held_out);
  fit.descend(groups.all, imitation::Fitting::Moving::ends_only);
  outcome.used = groups.all;
  std::erase_if(outcome.used, [&](int index) { return !fit.replays()[index].solved; });
  conclude(fit, outcome);
  return outcome;
}

void refuse_terminal_weights(const Problem& problem, std::span<const std::string> learn) {
  for (const CostTerm& term : problem.terminal_cost) {
    if (std::ranges::count(learn, term.name) > 0) {
      throw InputError(
          fmt::format("cannot learn '{}': fixed ends replace the terminal cost", term.name));
    }
  }
}

}  // namespace

Imitation imitate(const Problem& problem, std::span<const Log> demonstrations,
                  const ImitateOptions& options) {
  problem::require_one_step_length(problem, "imitation");
  if (options.fixed_ends) refuse_terminal_weights(problem, options.learn);
  const std::vector<int> ends =
      options.fixed_ends ? imitation::steerable_states(problem) : std::vector<int>{};
  Problem posed = options.fixed_ends ? imitation::with_fixed_ends(problem, ends) : problem;
  const imitation::Unknowns unknowns(problem::with_plain_task(posed), options.learn);

  const base::Stopwatch reading;
  const imitation::Evidence evidence(problem, demonstrations);
  const double seconds_reading = reading.seconds();
  std::vector<Trajectory> shown;
  for (const Log& log : demonstrations) shown.push_back(log.trajectory);
  posed.refinement = refined_for(problem, shown).refinement;
  imitation::Demonstrator demonstrator(posed, ends, unknowns, evidence);
  std::optional<imitation::KktConditions> conditions;
  if (options.method == ImitateMethod::automatic) conditions.emplace(demonstrator);

  const base::Stopwatch learning;
  const Split groups = split(static_cast<int>(demonstrations.size()));
  imitation::FitOutcome outcome =
      conditions ? learn_by_gauss_newton(demonstrator, *conditions, groups, options)
                 : learn_by_sgd(demonstrator, groups, options);
  // Gradient descent may stop anywhere, so its errors say nothing of the cost.
  const imitation::Discrepancy discrepancy =
      conditions ? imitation::Weighting(evidence, outcome.replays, outcome.used).discrepancy()
                 : imitation::Discrepancy{};
  outcome.intervals.widen(discrepancy);
  const bool refits = discrepancy.notable || (conditions && lacks_minimum(demonstrator, outcome));
  Imitation result = refits ? imitate_incomplete(problem, posed, demonstrator, outcome, options)
                            : findings(problem, demonstrator, outcome);
  result.incomplete = refits || discrepancy.chi_squared > 0.0;
  result.seconds = seconds_reading + learning.seconds();
  return result;
}

}  // namespace etude
