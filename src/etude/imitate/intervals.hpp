#pragma once

#include <vector>

#include "etude/imitate/fit.hpp"
#include "etude/imitate/schur_complement.hpp"

namespace etude::imitation {

/// What a converged fit can and cannot tell about its values.
struct Intervals {
  bool free_scale = false;  ///< the weights can all be scaled at no cost; `margin` is at their norm
  Vector margin;            ///< half of each 95% interval; infinite if the data do not determine it
  std::vector<Vector> blind_directions;  ///< changes of several values that move no plan
  Vector unit_margin;                    ///< of noise alone, and finite

  /// What a model leaves out does not average out. The fit shows the part of it that no values can
  /// mimic, and this allows for as much again in the direction of each value.
  void widen(const Discrepancy& discrepancy);
};

/// A value that the data do not determine goes back to the problem's own, if that fits as well.
Intervals intervals_of(Fitting& fit, const Group& group);

/// From the Hessian of chi-squared alone.
Intervals intervals_of(const Unknowns& unknowns, const Vector& values, SchurComplement equations);

}  // namespace etude::imitation
