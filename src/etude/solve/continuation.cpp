#include "etude/solve/continuation.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"

namespace etude::solve {
namespace {

// A level is each kink's width over its argument's size. Wider first levels cost an iteration or
// two, and narrower ones let early steps jam on a kink.
constexpr double first_level = 0.1;
constexpr double late_level = 0.03;  ///< in the midst of a run, whose plan should keep its shape
constexpr double warm_level =
    by_precision(1e-5, 1e-3);                ///< each decade more costs a step of MPC an iteration
constexpr double level_per_tolerance = 0.1;  ///< gives the level that a run ends at, if that serves
constexpr double least_last_level =
    by_precision(1e-9, 1e-4);  ///< below it, round-off shows in the gradient
constexpr double least_level = by_precision(1e-12, 1e-6);
constexpr double settled_level = 1e-3;  ///< below it, the arguments' sizes no longer change

/// How a level falls, to min(share * level, level^power), once the stationarity is within `error`.
struct Pace {
  double share;
  double power;
  double error;
};

/// As the barrier parameter falls in Wächter and Biegler (2006), equation 7, whose power is 1.5.
constexpr Pace primal_dual_pace{0.2, 1.3, 0.1};

/// Without duals, Newton's method overshoots a kink by the square of the fall.
constexpr Pace primal_pace{0.5, 1.0, 0.01};

// The level also waits for a step that is this long, and that changes no kink's side by far.
constexpr double centred_step = 0.5;
constexpr double centred_motion = 3.0;
constexpr double centred_fall = 0.2;  ///< of the error that the level began with, without duals

// A whole step of Newton's that leaves this share of the error was futile.
constexpr double whole_newton_step = 0.9;
constexpr double futile_share = 0.9;

/// After so many steps that were futile or cut back, a kink that the plan touches is taken to be
/// why.
constexpr int most_setbacks = 3;

constexpr double mu_per_level = 0.1;  ///< of the gradient's scale; more slows cones, less jams them
constexpr double ceiling_per_level = 3.0;  ///< about what the next narrowing does to the dynamics
constexpr double mismatch_share = 0.3;     ///< of each tolerance; the rest is the solver's own
constexpr double argument_round_off = by_precision(1e-15, 5e-7);

bool has_kink(const Iterate& iterate, bool (*test)(const KinkInfo&)) {
  const KinkTable* const table = iterate.model.kinks;
  return table != nullptr && std::any_of(table->kinks, table->kinks + table->size, test);
}

}  // namespace

Continuation::Continuation(Iterate& iterate, const SolveOptions& options, bool warm)
    : iterate_(iterate),
      options_(options),
      warm_(warm),
      last_level_(std::max(level_per_tolerance * options.tolerance, least_last_level)) {}

bool Continuation::is_smoothed() const {
  return features::kinks && (iterate_.path.kinks.is_smoothed() || iterate_.end.kinks.is_smoothed());
}

bool Continuation::is_primal() const {
  return iterate_.smooths_all_kinks ||
         has_kink(iterate_, [](const KinkInfo& kink) { return kink.expected && !kink.has_duals; });
}

double Continuation::least_mu() const {
  return is_smoothed() && !is_last() ? mu_per_level * level_ * iterate_.scales.gradient : 0.0;
}

double Continuation::ceiling(double infeasibility) const {
  if (!iterate_.path.kinks.smooths_dynamics() || level_ >= late_level) return infinity;
  return std::max(ceiling_per_level * level_, 2.0 * infeasibility);
}

double Continuation::round_off() const { return is_smoothed() ? argument_round_off / level_ : 0.0; }

// Says whether the point touches a kink that was not expected.
bool Continuation::measure(bool at_trial) {
  if (at_trial) iterate_.share_last_states();
  for (Stage* stage : {&iterate_.path, &iterate_.end}) {
    stage->kinks.measure(at_trial ? stage->trial : stage->z, iterate_.scale.data());
  }
  return iterate_.path.kinks.touches_unexpected() || iterate_.end.kinks.touches_unexpected();
}

void Continuation::set_level(double level) {
  level_ = level;
  first_error_ = last_error_ = least_error_ = infinity;
  exact_ = false;
  overshoots_ = 0;
  shortening_ = 1.0;
  for (Stage* stage : {&iterate_.path, &iterate_.end}) {
    stage->kinks.smooth(level, iterate_.smooths_all_kinks, is_last());
  }
}

void Continuation::widen(double level) {
  set_level(level);
  for (const Stage* stage : {&iterate_.path, &iterate_.end}) stage->kinks.reset_duals();
}

void Continuation::evaluate_again() {
  iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
  iterate_.evaluate();
  iterate_.accept_variables();
  iterate_.differentiate();
}

void Continuation::prepare() {
  const bool expects = has_kink(iterate_, [](const KinkInfo& kink) { return kink.expected; });
  if (!features::kinks || (!expects && !iterate_.smooths_all_kinks)) return;
  if (warm_) {
    iterate_.smooths_all_kinks = measure(true) && iterate_.smooths_all_kinks;
    return widen(first_level);
  }
  iterate_.share_last_states();
  for (Stage* stage : {&iterate_.path, &iterate_.end}) stage->kinks.smooth_roughly(stage->trial);
}

void Continuation::start() {
  if (!is_smoothed()) return;
  if (!warm_) {
    for (Stage* stage : {&iterate_.path, &iterate_.end}) stage->kinks.begin();
    measure(false);
  }
  widen(warm_ ? warm_level : first_level);
  evaluate_again();
  iterate_.measure_scales();
  iterate_.fix_weights();
}

void Continuation::restart() {
  if (!features::kinks || iterate_.model.kinks == nullptr) return;
  if (measure(true) && ++setbacks_ >= most_setbacks) iterate_.smooths_all_kinks = true;
  widen(late_level);
}

// How far the true problem is from the smoothed one here, over what the tolerances allow.
double Continuation::mismatch(const Merit& merit) {
  iterate_.path.trial.copy(iterate_.path.z, iterate_.steps());
  iterate_.suspend_smoothing(true);
  iterate_.evaluate();
  const Merit exact = iterate_.measure(0.0);
  iterate_.suspend_smoothing(false);
  iterate_.evaluate();
  iterate_.measure(0.0);
  const double cost = merit.cost + merit.soft_cost;
  const double size = std::max(std::abs(cost), iterate_.scales.gradient);
  const double breach = std::max(exact.relative_violation - merit.relative_violation,
                                 exact.relative_defect - merit.relative_defect);
  const double tolerance = std::max(options_.tolerance, least_last_level / level_per_tolerance);
  return std::max(std::abs(exact.cost + exact.soft_cost - cost) / (tolerance * size),
                  breach / options_.max_violation) /
         mismatch_share;
}

double Continuation::next_level(const Progress& progress) {
  if (is_last()) {
    const double excess = progress.solved ? mismatch(progress.merit) : 0.0;
    exact_ = progress.solved && (excess <= 1.0 || level_ <= least_level);
    if (exact_ || !progress.solved) return level_;
    const double share = std::clamp(0.5 / excess, 0.01, primal_dual_pace.share);
    return std::max(share * level_, least_level);
  }
  const Pace& pace = is_primal() ? primal_pace : primal_dual_pace;
  const double motion = std::max(iterate_.path.kinks.motion(), iterate_.end.kinks.motion());
  // A weak kink makes a small error, however far the plan is from where it should lie on it.
  const bool has_fallen =
      !is_primal() || progress.error <= std::max(centred_fall * first_error_, options_.tolerance);
  const bool centred = has_fallen && progress.step.alpha >= centred_step && !progress.regularised &&
                       progress.error <= pace.error && motion <= centred_motion;
  if (!centred && !progress.solved) return level_;
  return std::max(std::min(pace.share * level_, std::pow(level_, pace.power)), last_level_);
}

// Half a step ends on the kink that whole ones cycle around. If the cycle outlasts that, steps stay
// short, so that they enter the kink's width, until the error is lower than it has been.
void Continuation::shorten_steps(double error, bool futile) {
  constexpr double most_shortening = 64.0;
  if (futile) ++overshoots_;
  if (error < least_error_ / 2) {
    least_error_ = error;
    overshoots_ = futile ? 1 : 0;
  }
  if (overshoots_ < most_setbacks) {
    shortening_ = futile ? 2.0 : 1.0;
  } else if (error > last_error_) {
    shortening_ = std::clamp(2 * shortening_, 2.0, most_shortening);
  }
}

Continuation::Change Continuation::review(const Progress& progress) {
  const bool futile = progress.step.alpha > whole_newton_step && !progress.regularised &&
                      progress.error > futile_share * last_error_ &&
                      progress.error > options_.tolerance;
  if (is_primal()) shorten_steps(progress.error, futile);
  last_error_ = progress.error;
  const bool setback = progress.step.backtracked || futile;
  if (setback && !iterate_.smooths_all_kinks && ++setbacks_ >= most_setbacks && measure(false)) {
    iterate_.smooths_all_kinks = true;
    widen(std::max(level_, late_level));
    evaluate_again();
    return Change::widened;
  }
  const double level = is_smoothed() ? next_level(progress) : level_;
  if (!(level < level_)) return Change::none;
  if (level_ > settled_level) measure(false);
  set_level(level);
  evaluate_again();
  return Change::narrowed;
}

}  // namespace etude::solve
