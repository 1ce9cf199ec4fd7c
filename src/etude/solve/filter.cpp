#include "etude/solve/filter.hpp"

#include <cmath>
#include <limits>

namespace etude::solve {
namespace {

// From Wächter and Biegler (2006), with their symbols. Theirs take the cost's unit to be 1, and
// here the cost's own size stands for that.
constexpr double infeasibility_margin = 1e-5;   ///< gamma_theta, equation 18a
constexpr double objective_margin = 1e-8;       ///< gamma_phi, equation 18b; Ipopt's value
constexpr double nearly_feasible_share = 1e-4;  ///< theta_min, for the switching condition
constexpr double objective_round_off =
    by_precision(1e-14, 4e-6);  ///< some tens of machine epsilons, section 3.10

double round_off(const Merit& merit, double mu) {
  return objective_round_off *
         (std::abs(merit.cost) + merit.penalties + mu * std::abs(merit.log_slacks));
}

}  // namespace

void Filter::reset(double infeasibility, double slack) {
  size_ = 0;
  ceiling_ = slack * std::max(1.0, infeasibility);
  nearly_feasible_ = nearly_feasible_share * std::max(1.0, infeasibility);
}

bool Filter::improves(const Merit& old, const Merit& trial, double mu) {
  const double gain = old.objective(mu) - trial.objective(mu) + round_off(old, mu);
  return trial.infeasibility < (1.0 - infeasibility_margin) * old.infeasibility ||
         gain >= objective_margin * old.infeasibility * std::abs(old.objective(mu));
}

void Filter::rebase(const Merit& present, double mu) {
  const auto blocks = [&](const Merit& old) { return !improves(old, present, mu); };
  auto* const first = points_.data();
  size_ = static_cast<int>(std::remove_if(first, first + size_, blocks) - first);
}

bool Filter::accepts(const Merit& present, const Merit& trial, double mu, double alpha,
                     double slope) {
  const double objective = trial.objective(mu);
  hit_ceiling_ = hit_ceiling_ || trial.infeasibility > ceiling_;
  if (!std::isfinite(objective) || !(trial.infeasibility <= ceiling_)) return false;
  for (int i = 0; i < size_; ++i) {
    if (!improves(points_[i], trial, mu)) return false;
  }
  // A nearly feasible point, on a direction of descent, has to deliver some of that descent.
  const double size =
      std::abs(present.cost) + present.penalties + std::numeric_limits<double>::min();
  if (present.infeasibility <= nearly_feasible_ && -alpha * slope / size > present.infeasibility) {
    return objective - present.objective(mu) <=
           armijo_share * alpha * slope + round_off(present, mu);
  }
  if (!improves(present, trial, mu)) return false;
  if (size_ == capacity) {
    std::shift_left(points_.begin(), points_.end(), 1);
    --size_;
  }
  points_[size_++] = present;
  return true;
}

}  // namespace etude::solve
