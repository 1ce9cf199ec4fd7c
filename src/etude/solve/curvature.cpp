#include "etude/solve/curvature.hpp"

#include <algorithm>

namespace etude::solve {
namespace {

/// Below this error, Newton's quick finish is worth its cost and its risk.
constexpr double near_optimum = 1e-2;

/// Gauss-Newton converges linearly, so after this many steps the exact Hessian is worth its cost.
constexpr int most_gauss_newton_steps = 30;

/// An arm is near its goal after so many, and then crawls along the poses that all reach it.
constexpr int most_local_gauss_newton_steps = 8;

/// Above this relative defect, its costates are too wrong to weigh second derivatives by.
constexpr double most_local_defect = 0.1;

/// While a step leaves less than this share of the error, two cost less than an exact one.
constexpr double quick_rate = 0.1;

// Algorithm IC of Wächter and Biegler (2006), whose values are 1e-4, 1e-20, 100, 8 and 3. Ours is
// scaled by the problem, so it starts higher and searches more finely.
constexpr double first_regularisation = 1e-2;
constexpr double least_regularisation = by_precision(1e-20, 1e-10);
constexpr double first_increase = 10.0;
constexpr double later_increase = 6.0;
constexpr double decrease = 3.0;

// Levenberg and Marquardt's damping, for a model that is convex but too flat, as where the cost is
// linear. It begins when a step longer than the variables' sizes is cut to under `cut_step`.
constexpr double cut_step = 0.3;
constexpr double whole_step = 0.5;
constexpr double first_damping = 1.0;
constexpr double least_local_damping = 1.0 / 16;  ///< after a cut step; more undoes the last ones
constexpr double damping_factor = 4.0;
constexpr double least_damping = 1e-3;
constexpr double most_damping = 1e3;  ///< a step that is long even then is the constraints' doing

}  // namespace

void Curvature::reassemble(bool exact) {
  iterate_.path.differentiate();
  iterate_.end.differentiate();
  newton_.assemble(exact);
}

bool Curvature::factorise(double mu, double error) {
  regularisation_ = damping_;
  last_error_ = error;
  fell_back_ = false;
  newton_.assemble(exact_);
  newton_.set_right_side(mu, false);
  if (newton_.factorise(damping_)) return true;
  met_saddle_ = true;
  if (exact_ && gauss_newton_trusted_ && error > near_optimum && iterate_.curved()) {
    reassemble(false);
    fell_back_ = newton_.factorise(damping_);
    ever_fell_back_ = ever_fell_back_ || fell_back_;
    if (fell_back_) return true;
    gauss_newton_trusted_ = false;
    reassemble(true);
  } else if (!exact_) {  // the cost alone is not convex, so Gauss-Newton has nothing to offer
    exact_ = true;
    gauss_newton_trusted_ = false;
    reassemble(true);
  }
  return regularise();
}

bool Curvature::regularise() {
  const bool first = last_regularisation_ == 0.0;
  regularisation_ = first ? first_regularisation
                          : std::max(least_regularisation, last_regularisation_ / decrease);
  while (!newton_.factorise(damping_ + regularisation_)) {
    regularisation_ *= first ? first_increase : later_increase;
    if (regularisation_ > most_regularisation) return false;
  }
  last_regularisation_ = regularisation_;
  regularisation_ += damping_;
  return true;
}

void Curvature::begin_damped() { damping_ = first_damping; }

void Curvature::adapt_damping(double alpha) {
  if (alpha > whole_step && damping_ == 0.0) return;
  const double size = iterate_.step_size();
  if (alpha < cut_step && size > 1.0) {
    damping_ = std::clamp(damping_factor * damping_, local_ ? least_local_damping : first_damping,
                          most_damping);
  } else if (alpha > whole_step || size < cut_step) {
    damping_ = damping_ < least_damping ? 0.0 : damping_ / damping_factor;
  }
}

void Curvature::review(double alpha, bool backtracked, double error) {
  // A regularisation that only just made the model convex leaves it too flat.
  if (backtracked && regularisation_ > damping_) last_regularisation_ *= later_increase;
  if (cautious_) adapt_damping(alpha);
  if (fell_back_ && (backtracked || alpha < poor_step)) gauss_newton_trusted_ = false;
  const bool is_quick = warm_ && error < quick_rate * last_error_;
  ++steps_;
  exact_ = exact_ || (error < near_optimum && !is_quick) ||
           steps_ >= (local_ ? most_local_gauss_newton_steps : most_gauss_newton_steps);
  if (local_ && defect_ > most_local_defect && steps_ < most_gauss_newton_steps) {
    exact_ = false;
    gauss_newton_trusted_ = true;
  }
}

}  // namespace etude::solve
