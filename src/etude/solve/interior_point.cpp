#include "etude/solve/interior_point.hpp"

#include <cmath>

#include "etude/math/features.hpp"
#include "etude/solve/culprit.hpp"
#include "etude/solve/obstacles.hpp"
#include "etude/solve/rollout.hpp"

namespace etude::solve {

namespace {

// The barrier parameter. At first the barrier weighs about as much as the whole cost: as its
// gradient, or these shares of its curvature and of its value with the controls at their bounds.
// More costs an iteration or two, and less lets early steps jam against a bound.
constexpr double mu_per_curvature = 1e-2;
constexpr double mu_per_box = 0.3;
constexpr double warm_mu =
    by_precision(1e-6, 1e-5);      ///< of the gradient's scale: where a solution leaves it
constexpr double least_mu = 1e-2;  ///< times the tolerance squared, which decides a degenerate pair
constexpr double good_step = 0.5;  ///< after which a held mu is set free

// After some poor steps, mu falls no lower than a share of the error, as under Ipopt's
// `adaptive_mu_safeguard_factor`. Else a run that is not convex crawls along its bounds. Sooner
// slows the runs that recover by themselves.
constexpr int safeguarded_after = 8;
constexpr double mu_per_error = 0.1;

// The fraction to the boundary: tau_min of Wächter and Biegler (2006), equation 8, and a most that
// keeps slacks clear of round-off.
constexpr double least_fraction = 0.99;
constexpr double most_fraction = by_precision(1.0 - 1e-6, 1.0 - 1e-3);

// The filter's theta_max, over the first infeasibility. The paper's 1e4 crosses ridges, but takes
// more iterations on most problems.
constexpr double usual_ceiling = 2.0;
constexpr double permissive_ceiling = 1e4;

// Convergence. These shares of `max_violation` leave the rest for the final rollout.
constexpr double defect_share = 0.1;
constexpr double violation_share = 0.5;
constexpr double row_round_off = by_precision(1e-12, 1e-6);
/// A guess's violation falls by this factor even if it is within tolerance, or a move that is small
/// beside its start would be left undone.
constexpr double least_violation_fall = 1e-3;
// Where round-off stops progress, an error within this factor of the tolerance is accepted, as
// under Ipopt's `acceptable_tol`.
constexpr double acceptable_factor = 1e3;
constexpr double acceptable_error = by_precision(1e-5, 1e-2);
constexpr double round_off_step = by_precision(1e-11, 1e-5);

/// A control that grows by this factor, while the cost falls by as much, shows that it is
/// unbounded.
constexpr double unbounded_growth = by_precision(1e12, 1e6);
/// Without that fall it has diverged. That takes more, since its first size may have been
/// round-off.
constexpr double diverged_growth = by_precision(1e30, 1e12);
constexpr double diverged_infeasibility =
    by_precision(1e-6, 1e-4);  ///< for each step, scaled: no more is feasible

// Restoration begins after this many steps that are short, or that change the rows' residual by
// less than a share of it. Sooner abandons runs that would recover, and later wastes iterations.
constexpr int most_short_steps = 8;
constexpr double short_step = 1e-2;
constexpr double stuck_change = 1e-3;
constexpr double stuck_residual = by_precision(1e-9, 1e-4);
constexpr int most_restorations = 10;
constexpr BoundPush restoration_push{.controls = 1e-3};  ///< less than a guess's, to keep progress
constexpr double most_rollout_cost = 1e3;  ///< times the cost's size: a dearer rollout has run away

/// A run that may give way does so after this many poor steps at an obstacle.
constexpr int most_obstructed_steps = 3;

// A run that needs restoring this often at a feasible point is at a kink. Secant damping then gets
// enough steps to bisect to round-off, and the run ends.
constexpr int kink_restorations = 2;
constexpr double kink_infeasibility = 1e-4;  ///< relative
constexpr int kink_steps = 100;

// The penalty of elastic rows starts at a multiple of the cost's size, where most are exact. It
// rises until a number of rises each leave over a share of the violation.
constexpr double first_penalty = 10.0;
constexpr double penalty_rise = 100.0;
constexpr int most_fruitless_rises = 2;
constexpr double fruitless_share = 0.9;
constexpr double mu_per_penalty = 1e-3;  ///< rounds the penalty's corner over this share of a row

}  // namespace

InteriorPoint::InteriorPoint(Iterate& iterate, Newton& newton, const SolveOptions& options,
                             const Strategy& strategy, FirstPoint first)
    : iterate_(iterate),
      newton_(newton),
      options_(options),
      permissive_(strategy.permissive),
      gives_way_(strategy.gives_way),
      trusts_guess_(strategy.trusts_guess),
      first_(first),
      warm_(first == FirstPoint::warm),
      curvature_(iterate, newton, !strategy.permissive),
      line_search_(iterate, newton),
      continuation_(iterate, options, warm_),
      iterations_(strategy.first_iteration) {
  // Newton's first steps from rest would wind an arm past its nearest solution.
  if (first == FirstPoint::trimmed && !permissive_) curvature_.begin_damped();
  if (is_local()) curvature_.stay_local();
  if (warm_) curvature_.begin_warm();
}

// A large machine that is held at its start, such as an arm, has many minima of much the same cost,
// and each further run is dear. Damping keeps this one near the start, so the filter need not.
bool InteriorPoint::is_local() const {
  return first_ == FirstPoint::trimmed && !permissive_ && iterate_.model.dynamics.costly_curvature;
}

bool InteriorPoint::may_have_other_minima() const {
  if (restorations_ > 0) return curvature_.met_saddle();
  if (is_local() && !presses_on_obstacle(iterate_, iterate_.path)) return false;
  const bool chose =
      curvature_.ever_fell_back() || (curvature_.met_saddle() && line_search_.filter.hit_ceiling());
  return chose && (!trusts_guess_ || iterations_ <= most_repeated_iterations);
}

Status InteriorPoint::run(Monitor& monitor) {
  if (!start()) return Status::not_finite;
  const Status status = iterate_until_done(monitor);
  newton_.damp_kinks(false);
  return status;
}

Status InteriorPoint::iterate_until_done(Monitor& monitor) {
  for (;; ++iterations_) {
    if (const auto status = judge()) return *status;
    if (const auto status = monitor.watch(merit_)) return *status;
    if (iterations_ >= options_.max_iterations) return Status::iteration_limit;
    if (const auto status = advance()) return *status;
  }
}

// A warm run sets out from a minimum, and is doubted only if it met a saddle itself. But the last
// Hessian was weighted by the costates before its step, and says nothing if they were others.
bool InteriorPoint::seen_convex() const {
  const bool is_exact = warm_ ? !curvature_.fell_back() : factorised_ && curvature_.exact();
  if (!is_exact || kink_steps_ > 0 || curvature_.regularisation() > 0.0) return false;
  return step_.alpha == 0.0 || !iterate_.dynamics.curved() ||
         iterate_.costate_step_size() < 0.5 * iterate_.scales.gradient;
}

bool InteriorPoint::evaluate_guess() {
  const bool finite = iterate_.evaluate();
  bad_number_ = finite || !features::offline ? Culprit{} : first_bad_value(iterate_);
  iterate_.accept_variables();
  if (!finite) return false;
  for (const Barrier& barrier : iterate_.barriers) barrier.rows.drop_remote();
  iterate_.differentiate();
  if (warm_) iterate_.measure_scales();
  if (!warm_ || iterate_.has_outgrown_weights()) iterate_.estimate_scales();
  return true;
}

bool InteriorPoint::start() {
  continuation_.prepare();
  bool finite = evaluate_guess();
  if (!finite && !warm_) {  // the guess may lie on a bound, where a formula such as log ends
    iterate_.scaling.assume(iterate_);
    std::ranges::copy(iterate_.scaling.assumed.span(), iterate_.scale.data());
  }
  if (!warm_ && push_inside(iterate_, cold_push.controls)) {
    iterate_.scaling.forget();
    finite = evaluate_guess();
  }
  if (finite) iterate_.fix_weights();
  if (finite) continuation_.start();
  iterate_.record_sizes();
  if (!finite) return false;

  const CostScales& scales = iterate_.scales;
  first_mu_ =
      std::max({scales.cost, mu_per_curvature * scales.curvature, mu_per_box * scales.box}) /
      iterate_.steps();
  mu_ = warm_ ? warm_mu * scales.gradient : first_mu_;
  for (Barrier& barrier : iterate_.barriers) {
    if (warm_) barrier.start_warm(mu_, scales.gradient);
    if (!warm_) barrier.start_cold(mu_);
  }
  settle();
  first_violation_ = warm_ ? infinity : merit_.relative_violation;
  if (features::offline && !std::isfinite(merit_.infeasibility))
    bad_number_ = first_bad_value(iterate_);
  return std::isfinite(merit_.infeasibility);
}

// Measures the present point anew, after its weights have changed.
void InteriorPoint::reweigh() {
  merit_ = iterate_.measure(0.0);
  complementarity_ = iterate_.accept_multipliers(0.0, 0.0);
  const double ceiling = permissive_ || is_local() ? permissive_ceiling : usual_ceiling;
  line_search_.filter.reset(merit_.infeasibility,
                            std::min(ceiling, continuation_.ceiling(merit_.infeasibility)));
}

void InteriorPoint::settle() {
  reweigh();
  pairs_ = iterate_.barriers[0].pairs() + iterate_.barriers[1].pairs();
  step_ = {};
  short_steps_ = 0;
  mu_held_ = false;
}

double InteriorPoint::cost_size() const {
  return std::max(std::abs(merit_.cost) + merit_.soft_cost, iterate_.scales.gradient);
}

double InteriorPoint::optimality() const {
  return std::max({error_, complementarity_.sum / cost_size(), complementarity_.undecided});
}

bool InteriorPoint::solved() const {
  // A formula's own round-off can be large beside a state that rests near zero.
  const double allowed = defect_share * options_.max_violation;
  const bool is_noise = merit_.defect <= allowed && merit_.relative_defect > 0.5 * last_defect_;
  if (merit_.relative_defect > allowed && !is_noise) return false;
  if (merit_.row_residual > std::max(options_.tolerance, row_round_off)) return false;
  if (optimality() <= options_.tolerance) {
    const double uncounted = std::max(0.0, merit_.soft_cost - merit_.penalties);
    const double owed = is_noise ? 0.0 : iterate_.defect_cost();
    return owed + uncounted <= options_.tolerance * cost_size();
  }
  // Round-off can keep a tight tolerance out of reach. Then a full Newton step changes nothing.
  return step_.alpha == 1.0 && curvature_.regularisation() == 0.0 && error_ > 0.5 * last_error_ &&
         optimality() <= std::min(acceptable_factor * options_.tolerance, acceptable_error) &&
         iterate_.step_size() < round_off_step;
}

void InteriorPoint::measure_error() {
  error_ = iterate_.stationarity() / iterate_.scales.gradient;
  error_ = std::max(error_ - continuation_.round_off(), 0.0);
}

void InteriorPoint::follow_kinks() {
  if (!features::kinks || iterate_.model.kinks == nullptr) return;
  const Continuation::Change change =
      continuation_.review({step_, merit_, error_, curvature_.regularisation() > 0.0, solved()});
  if (change == Continuation::Change::none) return;
  if (change == Continuation::Change::widened) {
    mu_ = std::max(mu_, continuation_.least_mu());
    for (Barrier& barrier : iterate_.barriers) barrier.start_warm(mu_, iterate_.scales.gradient);
    settle();
  } else {
    reweigh();
  }
  measure_error();
  continuation_.note_error(error_);
}

std::optional<Status> InteriorPoint::judge() {
  last_error_ = error_;
  measure_error();
  if (features::offline && options_.log != nullptr) {
    options_.log({iterations_, merit_.cost + merit_.soft_cost,
                  std::max(merit_.defect, merit_.violation), optimality(), mu_, step_.alpha,
                  curvature_.regularisation(), curvature_.exact()});
  }
  if (!std::isfinite(error_)) {
    bad_number_ = first_bad_derivative(iterate_);
    return Status::not_finite;
  }
  if (const double growth = outgrown_ ? iterate_.growth() : 1.0; growth > unbounded_growth) {
    const bool feasible = merit_.infeasibility < diverged_infeasibility * iterate_.steps() &&
                          merit_.relative_violation <= options_.max_violation;
    const double fall = growth > diverged_growth ? 0.0 : unbounded_growth * first_mu_;
    if (feasible && merit_.cost < -fall) return Status::unbounded;
    if (growth > diverged_growth) return Status::stalled;
  }
  follow_kinks();
  return solved() && continuation_.is_exact() ? conclude() : std::nullopt;
}

bool InteriorPoint::meets_constraints() const {
  const double violation = merit_.relative_violation;
  const bool has_fallen = violation <= least_violation_fall * first_violation_;
  return violation <= violation_share * options_.max_violation &&
         (has_fallen || first_violation_ == 0.0 || violation > 0.5 * last_violation_);
}

// The sizes were forecast from a guess. Any that the solution does not bear out would loosen its
// tolerances, so they are lowered, once, and the solution is tested again.
bool InteriorPoint::holds_at_own_sizes() {
  if (warm_ || std::exchange(sizes_checked_, true)) return true;
  const bool lowered = iterate_.scaling.lower(iterate_);
  if (!lowered && iterate_.path.table.rules + iterate_.end.table.rules == 0) return true;
  iterate_.measure_scales();
  iterate_.fix_weights();
  reweigh();
  measure_error();
  return solved() && meets_constraints();
}

// The problem as posed to the barrier is solved. Elastic constraints may still be violated: then
// their penalty rises, until that brings nothing.
std::optional<Status> InteriorPoint::conclude() {
  if (meets_constraints()) {
    if (!holds_at_own_sizes()) return std::nullopt;
    iterate_.record_sizes();
    return Status::converged;
  }
  if (elastic_penalty_ == 0.0) return std::nullopt;
  const bool fruitful = merit_.violation < fruitless_share * least_violation_;
  fruitless_rises_ = fruitful ? 0 : fruitless_rises_ + 1;
  least_violation_ = std::min(least_violation_, merit_.violation);
  if (fruitless_rises_ >= most_fruitless_rises) return Status::infeasible;
  elastic_penalty_ *= penalty_rise;
  iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
  go_elastic();
  measure_error();
  return std::nullopt;
}

// A run that has reached a plan within every constraint is not blocked, however slowly it improves.
bool InteriorPoint::is_blocked(bool was_wild) const {
  return !was_feasible_ && (was_wild || is_obstructed(iterate_));
}

std::optional<Status> InteriorPoint::advance() {
  was_feasible_ = was_feasible_ || (step_.alpha > 0.0 && merit_.is_within(kink_infeasibility));
  if (step_.alpha > 0.0) review();
  if (gives_way_ && poor_steps_ >= most_obstructed_steps && is_blocked(false))
    return Status::stalled;
  if (kink_steps_ > 0) ++kink_steps_;
  if (kink_steps_ > kink_steps) return Status::stalled;
  factorised_ = curvature_.factorise(mu_held_ ? mu_ : 0.0, error_);
  if (!factorised_) {
    bad_number_ = first_bad_derivative(iterate_);
    return bad_number_.kind == Culprit::Kind::none ? Status::stalled : Status::not_finite;
  }
  LineSearch::Request request = choose_direction();
  if (const double divisor = continuation_.shortening(); divisor > 1.0)
    request.slacks.primal_rate = std::max(request.slacks.primal_rate, divisor);
  step_ = line_search_.search(request);
  // Equalities that contradict each other allow full steps, which lead nowhere.
  const double gap = merit_.row_residual;
  const bool stuck =
      gap > stuck_residual && std::abs(step_.merit.row_residual - gap) < stuck_change * gap;
  short_steps_ = step_.alpha < short_step || stuck ? short_steps_ + 1 : 0;
  if (step_.alpha == 0.0 || (short_steps_ >= most_short_steps && kink_steps_ == 0)) {
    if (kink_steps_ == 0 && merit_.is_within(kink_infeasibility) &&
        ++feasible_restorations_ >= kink_restorations) {
      kink_steps_ = 1;
      line_search_.must_move = true;
      newton_.damp_kinks(true);
    }
    if (gives_way_ && is_blocked(first_ == FirstPoint::crashed || first_ == FirstPoint::drawn))
      return Status::stalled;
    if (++restorations_ > most_restorations) return Status::stalled;
    restore_feasibility();
    return std::nullopt;
  }
  last_violation_ = merit_.relative_violation;
  last_defect_ = merit_.relative_defect;
  merit_ = step_.merit;
  iterate_.accept_variables();
  complementarity_ = iterate_.accept_multipliers(step_.alpha, step_.dual_alpha);
  iterate_.differentiate();
  iterate_.measure_scales();
  if (iterate_.has_outgrown_weights()) {
    outgrown_ = true;
    iterate_.estimate_scales();
    iterate_.fix_weights();
    reweigh();
  }
  return std::nullopt;
}

void InteriorPoint::review() {
  curvature_.note_defect(merit_.relative_defect);
  curvature_.review(step_.alpha, step_.backtracked, error_);
  newton_.update_kinks(step_.alpha);
  const bool poor = step_.backtracked || step_.alpha < poor_step;
  poor_steps_ += poor ? 1 : 0;
  if (poor && !mu_held_ && pairs_ > 0) {
    mu_held_ = true;
    mu_ = std::max(mu_, complementarity_.sum / pairs_);
  } else if (std::min(step_.alpha, step_.dual_alpha) > good_step) {
    mu_held_ = false;
  }
}

// Mehrotra's rule: see how far a step for mu = 0 would get, and centre by what it would leave.
LineSearch::Request InteriorPoint::choose_direction() {
  const double fraction = std::clamp(1.0 - optimality(), least_fraction, most_fraction);
  const SlackStep probe = newton_.direction();
  if (pairs_ == 0 || mu_held_) return {merit_, probe, mu_, fraction, false};
  const double alpha = longest_step(probe.primal_rate, 1.0);
  const double dual_alpha = longest_step(probe.dual_rate, 1.0);
  const double sum = complementarity_.sum;
  const double left = std::clamp(1.0 + (alpha * probe.by_primal + dual_alpha * probe.by_dual +
                                        alpha * dual_alpha * probe.by_both) /
                                           sum,
                                 0.0, 1.0);
  const double least =
      least_mu * options_.tolerance * options_.tolerance * iterate_.scales.gradient;
  const double safeguard = mu_per_error * error_ * iterate_.scales.cost / iterate_.steps();
  mu_ = std::max({left * left * sum / pairs_, least, continuation_.least_mu(),
                  poor_steps_ >= safeguarded_after ? std::min(mu_, safeguard) : 0.0});
  const bool corrector = std::min(alpha, dual_alpha) > poor_step && !step_.backtracked;
  newton_.set_right_side(mu_, corrector);
  newton_.sweep(iterate_.dynamics.defects);
  return {merit_, newton_.direction(), mu_, fraction, corrector};
}

// A rollout meets the dynamics, and elastic constraints are met anywhere: so this is feasible.
void InteriorPoint::restore_feasibility() {
  const CostScales& scales = iterate_.scales;
  const double limit = most_rollout_cost * (std::abs(merit_.cost) + scales.cost);
  track(iterate_, &newton_, restoration_push);
  if (!iterate_.evaluate() || !(iterate_.measure(0.0).cost < limit)) {
    iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
    place_start_and_controls(iterate_, restoration_push);
  }
  if (elastic_penalty_ == 0.0)
    elastic_penalty_ = first_penalty * std::max(scales.cost, scales.curvature);
  go_elastic();
}

void InteriorPoint::go_elastic() {
  continuation_.restart();
  iterate_.evaluate();
  iterate_.accept_variables();
  iterate_.differentiate();
  iterate_.dynamics.costates.zero(iterate_.steps());
  iterate_.measure_scales();
  if (iterate_.has_outgrown_weights()) {
    outgrown_ = true;
    iterate_.estimate_scales();
  }
  iterate_.fix_weights();
  mu_ = std::max(first_mu_, mu_per_penalty * elastic_penalty_ / iterate_.steps());
  for (Barrier& barrier : iterate_.barriers) barrier.make_elastic(mu_, elastic_penalty_);
  settle();
}

}  // namespace etude::solve
