#include "etude/solve/line_search.hpp"

#include <cmath>

namespace etude::solve {
namespace {

constexpr int most_corrections = 4;  ///< p_max in Wächter and Biegler (2006), section 2.4

/// Corrections go on while each leaves less than this of the infeasibility. The paper's 0.99 wastes
/// sweeps, which cost more here beside a factorisation than they do in Ipopt.
constexpr double correction_rate = 0.9;

/// A corrected step must remove this share of the infeasibility that it promised to.
constexpr double least_correction_gain = 0.01;

constexpr int most_halvings = 20;  ///< a step of 1e-6 gains less than restoration does

}  // namespace

double LineSearch::slope(const SlackStep& slacks, double mu) const {
  return iterate_.path.slope() + iterate_.end.slope() + slacks.penalty_slope -
         mu * slacks.log_slope;
}

// A straight step along a concave rule leaves it, which costs, yet shows as no infeasibility. That
// is the Maratos effect too, and a correction brings the step back.
bool LineSearch::slides(const Merit& present) const {
  constexpr double nearly_feasible = 1e-4;
  return iterate_.path.table.curvature && present.infeasibility < nearly_feasible;
}

LineSearch::Step LineSearch::search(const Request& request) {
  const auto& [present, slacks, mu, fraction, corrector] = request;
  filter.rebase(present, mu);
  const double descent = slope(slacks, mu);
  const double longest = longest_step(slacks.primal_rate, fraction);
  const Merit trial = iterate_.try_step(longest);
  const bool finite = std::isfinite(trial.objective(mu) + trial.infeasibility);
  // What a very small step gains is lost in round-off.
  if (filter.accepts(present, trial, mu, longest, descent) ||
      (finite && iterate_.step_size() < tiny_step)) {
    return {trial, longest, longest_step(slacks.dual_rate, fraction)};
  }
  const bool bent =
      finite &&
      (trial.infeasibility > (1.0 - 0.5 * longest) * present.infeasibility || slides(present));
  if (bent) {
    if (const Step step = correct(request, trial, longest, descent); step.alpha > 0.0) return step;
  }
  return backtrack(request, bent || corrector);
}

LineSearch::Step LineSearch::correct(const Request& request, Merit trial, double longest,
                                     double slope) {
  double alpha = longest;
  for (int tries = 0; tries < most_corrections; ++tries) {
    const double before = trial.infeasibility;
    const SlackStep slacks = newton_.correct(alpha, tries > 0, slides(request.present));
    alpha = longest_step(slacks.primal_rate, request.fraction);
    trial = iterate_.try_step(alpha);
    // Corrections can cancel the step, and the filter alone would let that go on for ever.
    const double gain = request.present.objective(request.mu) - trial.objective(request.mu);
    const bool progress = trial.infeasibility < (1.0 - least_correction_gain * alpha) *
                                                    request.present.infeasibility ||
                          (slope < 0.0 && gain > -armijo_share * longest * slope);
    if (progress && filter.accepts(request.present, trial, request.mu, longest, slope)) {
      return {trial, alpha, longest_step(slacks.dual_rate, request.fraction)};
    }
    if (!(trial.infeasibility < correction_rate * before)) break;
  }
  return {};
}

LineSearch::Step LineSearch::backtrack(const Request& request, bool direction_spoilt) {
  SlackStep slacks = request.slacks;
  if (direction_spoilt) {
    newton_.set_right_side(request.mu, false);
    newton_.sweep(iterate_.dynamics.defects);
    slacks = newton_.direction();
  }
  const double descent = slope(slacks, request.mu);
  double alpha =
      longest_step(slacks.primal_rate, request.fraction) * (request.corrector ? 1.0 : 0.5);
  for (int tries = 0; tries < most_halvings; ++tries, alpha *= 0.5) {
    const Merit trial = iterate_.try_step(alpha);
    const bool forced = must_move && tries == most_halvings - 1 &&
                        std::isfinite(trial.objective(request.mu) + trial.infeasibility);
    if (forced || filter.accepts(request.present, trial, request.mu, alpha, descent)) {
      return {trial, alpha, longest_step(slacks.dual_rate, request.fraction), true};
    }
  }
  return {.backtracked = true};
}

}  // namespace etude::solve
