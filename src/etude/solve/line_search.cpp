#include "etude/solve/line_search.hpp"

#include <cmath>

namespace etude {

double LineSearch::slope(const Reach& reach, double mu) const {
  return iterate_.path.slope() + iterate_.end.slope() + reach.penalty_slope - mu * reach.log_slope;
}

LineSearch::Step LineSearch::search(const Request& request) {
  const auto& [present, reach, mu, fraction, corrector] = request;
  filter.rebase(present, mu);
  const double descent = slope(reach, mu);
  const double longest = longest_step(reach.primal_rate, fraction);
  const Merit trial = iterate_.try_step(longest);
  const bool finite = std::isfinite(trial.objective(mu) + trial.infeasibility);
  // What a very small step gains is lost in round-off.
  if (filter.accepts(present, trial, mu, longest, descent) ||
      (finite && iterate_.step_size() < 1e-7)) {
    return {trial, longest, longest_step(reach.dual_rate, fraction)};
  }
  const bool bent = finite && trial.infeasibility > (1.0 - 0.5 * longest) * present.infeasibility;
  if (bent) {
    if (const Step step = correct(request, trial, longest, descent); step.alpha > 0.0) return step;
  }
  return backtrack(request, bent || corrector);
}

LineSearch::Step LineSearch::correct(const Request& request, Merit trial, double longest,
                                     double slope) {
  double alpha = longest;
  for (int tries = 0; tries < 4; ++tries) {
    const double before = trial.infeasibility;
    const Reach reach = newton_.correct(alpha, tries > 0);
    alpha = longest_step(reach.primal_rate, request.fraction);
    trial = iterate_.try_step(alpha);
    // Corrections can cancel the step, and the filter alone would let that go on for ever.
    const double gain = request.present.objective(request.mu) - trial.objective(request.mu);
    const bool progress =
        trial.infeasibility < (1.0 - 0.01 * alpha) * request.present.infeasibility ||
        (slope < 0.0 && gain > -1e-4 * longest * slope);
    if (progress && filter.accepts(request.present, trial, request.mu, longest, slope)) {
      return {trial, alpha, longest_step(reach.dual_rate, request.fraction)};
    }
    if (!(trial.infeasibility < 0.9 * before)) break;
  }
  return {};
}

LineSearch::Step LineSearch::backtrack(const Request& request, bool direction_spoilt) {
  Reach reach = request.reach;
  if (direction_spoilt) {
    newton_.aim(request.mu, false);
    newton_.sweep(iterate_.dynamics.defects);
    reach = newton_.direction();
  }
  const double descent = slope(reach, request.mu);
  double alpha =
      longest_step(reach.primal_rate, request.fraction) * (request.corrector ? 1.0 : 0.5);
  for (int tries = 0; tries < 20; ++tries, alpha *= 0.5) {
    const Merit trial = iterate_.try_step(alpha);
    if (filter.accepts(request.present, trial, request.mu, alpha, descent)) {
      return {trial, alpha, longest_step(reach.dual_rate, request.fraction), true};
    }
  }
  return {.backtracked = true};
}

}  // namespace etude
