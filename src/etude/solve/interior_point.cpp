#include "etude/solve/interior_point.hpp"

#include <cmath>

#include "etude/solve/culprit.hpp"
#include "etude/solve/knob.hpp"
#include "etude/solve/rollout.hpp"

namespace etude {
namespace {

/// The longest step, up to one, that keeps `1 - fraction` of each slack or dual.
double longest_step(double rate, double fraction) {
  return rate > fraction ? fraction / rate : 1.0;
}

}  // namespace

double InteriorPoint::cost_size() const {
  return std::max(std::abs(merit_.cost) + merit_.soft_cost, iterate_.scales.force);
}

double InteriorPoint::least_mu() const {
  return options_.tolerance * options_.tolerance * knob("least", 1e-2) * iterate_.scales.force;
}

void InteriorPoint::settle() {
  merit_ = iterate_.measure(0.0);
  complementarity_ = iterate_.accept_multipliers(0.0, 0.0);
  filter_.reset(merit_.infeasibility, iterate_.steps());
  pairs_ = iterate_.barriers[0].pairs() + iterate_.barriers[1].pairs();
    short_steps_ = 0;
  careful_ = false;
}

bool InteriorPoint::start(bool warm) {
  const bool finite = iterate_.evaluate();
  if (!finite) bad_number_ = first_bad_value(iterate_);
  iterate_.accept_variables();
  if (!finite) return false;
  iterate_.differentiate();
  iterate_.measure_scales();
  iterate_.fix_weights();
  const Scales& scales = iterate_.scales;
  const double unit = std::max({scales.cost, knob("mustiff", 1e-2) * scales.stiffness, knob("mubox", 0.3) * scales.box});
  first_mu_ = knob("mu0", 1) * unit / iterate_.steps();
  mu_ = warm ? knob("muwarm", 1e-6) * scales.force : first_mu_;
  for (Barrier& barrier : iterate_.barriers) {
    if (warm) barrier.start_warm(mu_, scales.force);
    if (!warm) barrier.start_cold(mu_);
  }
  settle();
  exact_ = !iterate_.model.dynamics.costly_curvature;
  if (knob("exact", -1) >= 0) exact_ = knob("exact", -1) > 0;
  if (std::isfinite(merit_.infeasibility)) return true;
  bad_number_ = first_bad_value(iterate_);
  return false;
}

double InteriorPoint::optimality(double stationarity) const {
  const double gap = complementarity_.sum / cost_size();
  return std::max({stationarity, gap, knob("undecided", 0.1) * complementarity_.undecided});
}

bool InteriorPoint::feasible() const {
  return merit_.defect <= 0.1 * options_.max_violation &&
         merit_.elastic_gap <= options_.tolerance &&
         iterate_.defect_cost() <= options_.tolerance * cost_size();
}

// The barrier problem is solved. With hard constraints elastic, they may still be violated.
std::optional<Status> InteriorPoint::conclude() {
  if (merit_.violation <= 0.5 * options_.max_violation) return Status::converged;
  if (price_ == 0.0) return std::nullopt;
  const bool progress = merit_.violation < 0.9 * least_violation_;
  least_violation_ = std::min(least_violation_, merit_.violation);
  fruitless_prices_ = progress ? 0 : fruitless_prices_ + 1;
  if (fruitless_prices_ >= 2) return Status::infeasible;
  price_ *= 100.0;
  iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
  go_elastic();
  return std::nullopt;
}

void InteriorPoint::go_elastic() {
  iterate_.evaluate();
  iterate_.accept_variables();
  iterate_.differentiate();
  iterate_.dynamics.costates.zero(iterate_.steps());
  iterate_.measure_scales();
  iterate_.fix_weights();
  mu_ = std::max(first_mu_, knob("murest", 1e-3) * price_ / iterate_.steps());
  for (Barrier& barrier : iterate_.barriers) barrier.make_elastic(mu_, price_);
  settle();
  error_ = iterate_.stationarity() / iterate_.scales.force;
}

// A rollout meets the dynamics, and elastic constraints are met anywhere: so this is feasible.
std::optional<Status> InteriorPoint::restore() {
  if (++restorations_ > 10) return Status::stalled;
  const Inset inset{.controls = knob("restinset", 1e-3)};
  const double limit = 1e3 * (std::abs(merit_.cost) + iterate_.scales.cost);
  track(iterate_, factorised_ ? &newton_ : nullptr, inset);
  if (!iterate_.evaluate() || !(iterate_.measure(0.0).cost < limit)) {
    iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
    place_start_and_controls(iterate_, inset);
  }
  const Scales& scales = iterate_.scales;
  if (price_ == 0.0) price_ = knob("price", 10) * std::max(scales.cost, scales.stiffness);
  go_elastic();
  return std::nullopt;
}

bool InteriorPoint::factorise() {
  const bool curved = iterate_.dynamics.curved() || iterate_.path.table.curvature != nullptr ||
                      iterate_.end.table.curvature != nullptr;
  const auto reassemble = [this](bool exact) {
    iterate_.path.differentiate();
    iterate_.end.differentiate();
    newton_.assemble(exact);
  };
  newton_.assemble(exact_);
  newton_.aim(careful_ ? mu_ : 0.0, false);
  regularisation_ = 0.0;
  fell_back_ = false;
  if (newton_.factorise(0.0)) return true;
  if (exact_ && curved && gauss_newton_trusted_ && error_ > knob("fallerr", 1e-2)) {
    reassemble(false);
    fell_back_ = newton_.factorise(0.0);
    if (fell_back_) return true;
    gauss_newton_trusted_ = false;
    reassemble(true);
  }
  const bool first = last_regularisation_ == 0.0;
  regularisation_ = first ? knob("reg0", 1e-2) : std::max(1e-20, last_regularisation_ / (backtracks_ > 0 ? knob("regbt", 3) : knob("regdown", 3)));
  for (; regularisation_ < 1e20; regularisation_ *= first ? knob("regfirst", 10) : knob("regup", 6)) {
    if (!newton_.factorise(regularisation_)) continue;
    last_regularisation_ = regularisation_;
    return true;
  }
  return false;
}

// Mehrotra's rule: see how far a step for mu = 0 would get, and centre by what it leaves.
Reach InteriorPoint::choose_direction() {
  corrector_ = false;
  const Reach probe = newton_.direction();
  if (pairs_ == 0 || careful_) return probe;
  const double alpha = longest_step(probe.primal_rate, 1.0);
  const double dual_alpha = longest_step(probe.dual_rate, 1.0);
  const double sum = complementarity_.sum;
  const double left = sum + alpha * probe.by_primal + dual_alpha * probe.by_dual +
                      alpha * dual_alpha * probe.by_both;
  const double centring = std::pow(std::clamp(left / sum, 0.0, 1.0), knob("power", 2));
  const double remaining =
      knob("guard", 0) * iterate_.scales.force *
      std::pow(std::max(error_, merit_.infeasibility / iterate_.steps()), knob("guardpow", 2)) /
      iterate_.steps();
  mu_ = std::max({centring * sum / pairs_, least_mu(), std::min(sum / pairs_, remaining)});
  corrector_ =
      std::min(alpha, dual_alpha) > knob("corrmin", 0.1) && backtracks_ <= knob("corrbt", 0);
  newton_.aim(mu_, corrector_);
  newton_.sweep(iterate_.dynamics.defects);
  return newton_.direction();
}

void InteriorPoint::accept(const Merit& trial, double alpha, double dual_alpha) {
  alpha_ = alpha;
  dual_alpha_ = dual_alpha;
  merit_ = trial;
  iterate_.accept_variables();
  complementarity_ = iterate_.accept_multipliers(alpha_, dual_alpha_);
  iterate_.differentiate();
  iterate_.measure_scales();
  short_steps_ = alpha_ < knob("short", 1e-2) ? short_steps_ + 1 : 0;
}

bool InteriorPoint::search(Reach reach) {
  const double fraction = std::clamp(1.0 - optimality(error_), knob("tau", 0.99), 1.0 - 1e-6);
  const auto slope_of = [&] { return iterate_.path.slope() + iterate_.end.slope() + reach.penalty_slope - mu_ * reach.log_slope; };
  double slope = slope_of();
  filter_.rebase(merit_, mu_);
  const double longest = longest_step(reach.primal_rate, fraction);
  backtracks_ = 0;
  Merit trial = iterate_.try_step(longest);
  const bool finite = std::isfinite(trial.objective(mu_) + trial.infeasibility);
  // The effect of a very small step is lost in round-off.
  if (filter_.accepts(merit_, trial, mu_, longest, slope) || (finite && iterate_.step_size() < 1e-7)) {
    accept(trial, longest, longest_step(reach.dual_rate, fraction));
    return true;
  }
  bool changed = false;
  double alpha = longest;
  if (finite && trial.infeasibility > (1.0 - 0.5 * longest) * merit_.infeasibility) {
    for (int tries = 0; tries < knob("soc", 4); ++tries) {
      const double before = trial.infeasibility;
      const Reach corrected = newton_.correct(alpha, changed);
      changed = true;
      alpha = longest_step(corrected.primal_rate, fraction);
      trial = iterate_.try_step(alpha);
      if (filter_.accepts(merit_, trial, mu_, longest, slope)) {
        accept(trial, alpha, longest_step(corrected.dual_rate, fraction));
        return true;
      }
      if (!(trial.infeasibility < knob("socgain", 0.9) * before)) break;
    }
  }
  if (changed || corrector_) {
    newton_.aim(mu_, false);
    newton_.sweep(iterate_.dynamics.defects);
    reach = newton_.direction();
    slope = slope_of();
  }
  alpha = (corrector_ ? 1.0 : 0.5) * longest_step(reach.primal_rate, fraction);
  for (backtracks_ = 1; backtracks_ < knob("maxbt", 20); ++backtracks_, alpha *= 0.5) {
    trial = iterate_.try_step(alpha);
    if (filter_.accepts(merit_, trial, mu_, alpha, slope)) {
      accept(trial, alpha, longest_step(reach.dual_rate, fraction));
      return true;
    }
    if (knob("socbt", 0) > 0 && std::isfinite(trial.infeasibility) && backtracks_ <= knob("socbt", 0)) {
      // scaled correction
    }
  }
  alpha_ = 0.0;
  return false;
}

Status InteriorPoint::run(bool warm, int iterations_before) {
  iterations_ = iterations_before;
  if (!start(warm)) return Status::not_finite;
  for (;; ++iterations_) {
    last_error_ = error_;
    error_ = iterate_.stationarity() / iterate_.scales.force;
    if (options_.log != nullptr) {
      options_.log({iterations_, merit_.cost + merit_.soft_cost,
                    std::max(merit_.defect, merit_.violation), optimality(error_), mu_, alpha_,
                    regularisation_, exact_ && !fell_back_});
    }
    if (!std::isfinite(error_)) {
      bad_number_ = first_bad_derivative(iterate_);
      return Status::not_finite;
    }
    if (optimality(error_) <= options_.tolerance && feasible()) {
      if (const auto status = conclude()) return *status;
    }
    if (merit_.cost < -1e20 || std::ranges::max(iterate_.scale.span()) > 1e20)
      return Status::unbounded;
    if (const auto status = watcher_.watch(merit_)) return *status;
    if (iterations_ >= options_.max_iterations) return Status::iteration_limit;

    if (!exact_ && alpha_ > 0.9 && error_ > knob("slow", 0.5) * last_error_ &&
        error_ < knob("slowerr", 1e-2))
      exact_ = true;
    if (!exact_ && iterations_ - iterations_before > knob("gnmax", 30)) exact_ = true;
    if (iterations_ > iterations_before) {
      const bool poor = backtracks_ > knob("poorbt", 0) || alpha_ < knob("poor", 0.1);
      if (fell_back_ && (backtracks_ > 0 || alpha_ < knob("gnpoor", 0.1))) gauss_newton_trusted_ = false;
      if (!exact_ && backtracks_ > knob("gnbt", 100)) exact_ = true;
      const bool good = std::min(alpha_, dual_alpha_) > knob("good", 0.5) && (regularisation_ == 0.0 || error_ < knob("gooderr", 1e9));
      if (poor && !careful_ && knob("careful", 1) > 0 && pairs_ > 0) {
        careful_ = true;
        mu_ = std::max(mu_, knob("carefulmu", 1) * complementarity_.sum / pairs_);
      } else if (good) careful_ = false;
      if (alpha_ < knob("raisebelow", 0.01) && backtracks_ == 0) mu_ = std::max(mu_, std::min(knob("raisecap", 1) * first_mu_, mu_ * knob("raise", 1)));
    }
    factorised_ = factorise();
    if (!factorised_) {
      bad_number_ = first_bad_derivative(iterate_);
      return bad_number_.kind == Culprit::Kind::none ? Status::stalled : Status::not_finite;
    }
    const bool moved = search(choose_direction());
    if (!moved || short_steps_ >= knob("shortmax", 8)) {
      if (const auto status = restore()) return *status;
    }
  }
}

}  // namespace etude
