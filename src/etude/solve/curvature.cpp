#include "etude/solve/curvature.hpp"

namespace etude {
namespace {

/// Below this error, Newton's quick finish is worth its cost and its risk.
constexpr double near_optimum = 1e-2;

}  // namespace

void Curvature::reassemble(bool exact) {
  iterate_.path.differentiate();
  iterate_.end.differentiate();
  newton_.assemble(exact);
}

bool Curvature::factorise(double mu, double error) {
  regularisation_ = 0.0;
  fell_back_ = false;
  newton_.assemble(exact_);
  newton_.aim(mu, false);
  if (newton_.factorise(0.0)) return true;
  met_saddle_ = true;
  if (exact_ && gauss_newton_trusted_ && error > near_optimum && iterate_.curved()) {
    reassemble(false);
    fell_back_ = newton_.factorise(0.0);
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
  regularisation_ = first ? 1e-2 : std::max(1e-20, last_regularisation_ / 3.0);
  while (!newton_.factorise(regularisation_)) {
    regularisation_ *= first ? 10.0 : 6.0;
    if (regularisation_ > 1e20) return false;
  }
  last_regularisation_ = regularisation_;
  return true;
}

void Curvature::review(double alpha, bool backtracked, double error) {
  if (fell_back_ && (backtracked || alpha < 0.1)) gauss_newton_trusted_ = false;
  exact_ = exact_ || error < near_optimum || ++steps_ >= 30;
}

}  // namespace etude
