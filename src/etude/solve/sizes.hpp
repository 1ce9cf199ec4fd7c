#pragma once

#include <algorithm>
#include <span>

#include "etude/math/precision.hpp"

namespace etude {

/// What a solve found to be typical, in the user's units. A rule that it did not use has zero.
struct Sizes {
  std::span<const double> variables;
  std::span<const double> rules;  ///< how much each changes over the variables' sizes
  double cost = 0.0;              ///< its largest second derivative, times the size squared
};

/// The amount, for a quantity of this size, that `SolveOptions::max_violation` is a share of. It is
/// the size itself, but no more than the user's own unit while round-off allows that: a tolerance
/// of 1e-6 is then never tighter than 1e-12 of the size.
inline double violation_unit(double size) {
  constexpr double finest_share = by_precision(1e-6, 1.0);
  return std::max(std::min(size, 1.0), finest_share * size);
}

}  // namespace etude
