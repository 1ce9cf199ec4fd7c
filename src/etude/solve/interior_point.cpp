#include "etude/solve/interior_point.hpp"

#include <cmath>

#include "etude/solve/culprit.hpp"
#include "etude/solve/rollout.hpp"

namespace etude {

InteriorPoint::InteriorPoint(Iterate& iterate, Newton& newton, const SolveOptions& options,
                             Manner manner)
    : iterate_(iterate),
      newton_(newton),
      options_(options),
      manner_(manner),
      curvature_(iterate, newton, !manner.bold),
      line_search_(iterate, newton),
      iterations_(manner.first_iteration) {}

Status InteriorPoint::run(Watcher& watcher) {
  if (!start()) return Status::not_finite;
  for (;; ++iterations_) {
    if (const auto status = judge()) return *status;
    if (const auto status = watcher.watch(merit_)) return *status;
    if (iterations_ >= manner_.last_iteration) return Status::iteration_limit;
    if (const auto status = advance()) return *status;
  }
}

bool InteriorPoint::start() {
  const bool finite = iterate_.evaluate();
  if (!finite) bad_number_ = first_bad_value(iterate_);
  iterate_.accept_variables();
  if (!finite) return false;
  iterate_.differentiate();
  iterate_.measure_scales();
  iterate_.fix_weights();
  first_size_ = std::ranges::max(iterate_.scale.span());

  // At first the barrier weighs about as much as the whole cost.
  const Magnitudes& scales = iterate_.scales;
  first_mu_ = std::max({scales.cost, 1e-2 * scales.stiffness, 0.3 * scales.box}) / iterate_.steps();
  mu_ = manner_.warm ? 1e-6 * scales.force : first_mu_;
  for (Barrier& barrier : iterate_.barriers) {
    if (manner_.warm) barrier.start_warm(mu_, scales.force);
    if (!manner_.warm) barrier.start_cold(mu_);
  }
  settle();
  if (!std::isfinite(merit_.infeasibility)) bad_number_ = first_bad_value(iterate_);
  return std::isfinite(merit_.infeasibility);
}

void InteriorPoint::settle() {
  merit_ = iterate_.measure(0.0);
  complementarity_ = iterate_.accept_multipliers(0.0, 0.0);
  line_search_.filter.reset(merit_.infeasibility, manner_.bold ? 1e4 : 10);
  pairs_ = iterate_.barriers[0].pairs() + iterate_.barriers[1].pairs();
  step_ = {};
  short_steps_ = 0;
  mu_held_ = false;
}

double InteriorPoint::cost_size() const {
  return std::max(std::abs(merit_.cost) + merit_.soft_cost, iterate_.scales.force);
}

double InteriorPoint::optimality() const {
  return std::max({error_, complementarity_.sum / cost_size(), complementarity_.undecided});
}

bool InteriorPoint::solved() const {
  if (merit_.defect > 0.1 * options_.max_violation) return false;
  if (merit_.elastic_gap > std::max(options_.tolerance, 1e-12)) return false;
  if (optimality() <= options_.tolerance) {
    const double uncounted = std::max(0.0, merit_.soft_cost - merit_.penalties);
    return iterate_.defect_cost() + uncounted <= options_.tolerance * cost_size();
  }
  // Round-off can keep a tight tolerance out of reach. Then a full Newton step changes nothing.
  return step_.alpha == 1.0 && curvature_.regularisation() == 0.0 && error_ > 0.5 * last_error_ &&
         optimality() <= std::min(1e3 * options_.tolerance, 1e-5) && iterate_.step_size() < 1e-11;
}

std::optional<Status> InteriorPoint::judge() {
  last_error_ = error_;
  error_ = iterate_.stationarity() / iterate_.scales.force;
  if (options_.log != nullptr) {
    options_.log({iterations_, merit_.cost + merit_.soft_cost,
                  std::max(merit_.defect, merit_.violation), optimality(), mu_, step_.alpha,
                  curvature_.regularisation(), curvature_.exact()});
  }
  if (!std::isfinite(error_)) {
    bad_number_ = first_bad_derivative(iterate_);
    return Status::not_finite;
  }
  const double size = std::ranges::max(iterate_.scale.span());
  if (size > 1e12 * first_size_) {
    const bool feasible = std::max(merit_.violation, merit_.defect) < 1e-9 * size;
    return feasible && merit_.cost < 0.0 ? Status::unbounded : Status::stalled;
  }
  return solved() ? conclude() : std::nullopt;
}

// The problem as posed to the barrier is solved. Elastic constraints may still be violated: then
// their price rises, until that brings nothing.
std::optional<Status> InteriorPoint::conclude() {
  if (merit_.violation <= 0.5 * options_.max_violation) return Status::converged;
  if (price_ == 0.0) return std::nullopt;
  fruitless_prices_ = merit_.violation < 0.9 * least_violation_ ? 0 : fruitless_prices_ + 1;
  least_violation_ = std::min(least_violation_, merit_.violation);
  if (fruitless_prices_ >= 2) return Status::infeasible;
  price_ *= 100.0;
  iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
  go_elastic();
  error_ = iterate_.stationarity() / iterate_.scales.force;
  return std::nullopt;
}

std::optional<Status> InteriorPoint::advance() {
  if (step_.alpha > 0.0) review();
  factorised_ = curvature_.factorise(mu_held_ ? mu_ : 0.0, error_);
  if (!factorised_) {
    bad_number_ = first_bad_derivative(iterate_);
    return bad_number_.kind == Culprit::Kind::none ? Status::stalled : Status::not_finite;
  }
  step_ = line_search_.search(choose_direction());
  // Equalities that contradict each other allow full steps, which lead nowhere.
  const double gap = merit_.elastic_gap;
  const bool stuck = gap > 1e-9 && std::abs(step_.merit.elastic_gap - gap) < 1e-3 * gap;
  short_steps_ = step_.alpha < 1e-2 || stuck ? short_steps_ + 1 : 0;
  if (step_.alpha == 0.0 || short_steps_ >= 8) {
    if (++restorations_ > 10) return Status::stalled;
    restore();
    return std::nullopt;
  }
  merit_ = step_.merit;
  iterate_.accept_variables();
  complementarity_ = iterate_.accept_multipliers(step_.alpha, step_.dual_alpha);
  iterate_.differentiate();
  iterate_.measure_scales();
  return std::nullopt;
}

void InteriorPoint::review() {
  curvature_.review(step_.alpha, step_.backtracked, error_);
  const bool poor = step_.backtracked || step_.alpha < 0.1;
  if (poor && !mu_held_ && pairs_ > 0) {
    mu_held_ = true;
    mu_ = std::max(mu_, complementarity_.sum / pairs_);
  } else if (std::min(step_.alpha, step_.dual_alpha) > 0.5) {
    mu_held_ = false;
  }
}

// Mehrotra's rule: see how far a step for mu = 0 would get, and centre by what it would leave.
LineSearch::Request InteriorPoint::choose_direction() {
  const double fraction = std::clamp(1.0 - optimality(), 0.99, 1.0 - 1e-6);
  const Reach probe = newton_.direction();
  if (pairs_ == 0 || mu_held_) return {merit_, probe, mu_, fraction, false};
  const double alpha = longest_step(probe.primal_rate, 1.0);
  const double dual_alpha = longest_step(probe.dual_rate, 1.0);
  const double sum = complementarity_.sum;
  const double left = std::clamp(1.0 + (alpha * probe.by_primal + dual_alpha * probe.by_dual +
                                        alpha * dual_alpha * probe.by_both) /
                                           sum,
                                 0.0, 1.0);
  const double least = 1e-2 * options_.tolerance * options_.tolerance * iterate_.scales.force;
  mu_ = std::max(left * left * sum / pairs_, least);
  const bool corrector = std::min(alpha, dual_alpha) > 0.1 && !step_.backtracked;
  newton_.aim(mu_, corrector);
  newton_.sweep(iterate_.dynamics.defects);
  return {merit_, newton_.direction(), mu_, fraction, corrector};
}

// A rollout meets the dynamics, and elastic constraints are met anywhere: so this is feasible.
void InteriorPoint::restore() {
  const Inset inset{.controls = 1e-3};
  const Magnitudes& scales = iterate_.scales;
  const double limit = 1e3 * (std::abs(merit_.cost) + scales.cost);
  track(iterate_, &newton_, inset);
  if (!iterate_.evaluate() || !(iterate_.measure(0.0).cost < limit)) {
    iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
    place_start_and_controls(iterate_, inset);
  }
  if (price_ == 0.0) price_ = 10 * std::max(scales.cost, scales.stiffness);
  go_elastic();
}

void InteriorPoint::go_elastic() {
  iterate_.evaluate();
  iterate_.accept_variables();
  iterate_.differentiate();
  iterate_.dynamics.costates.zero(iterate_.steps());
  iterate_.measure_scales();
  iterate_.fix_weights();
  mu_ = std::max(first_mu_, 1e-3 * price_ / iterate_.steps());
  for (Barrier& barrier : iterate_.barriers) barrier.make_elastic(mu_, price_, manner_.bold);
  settle();
}

}  // namespace etude
