#pragma once

#include <span>

#include "etude/math/rows.hpp"

namespace etude::realtime {

/// Gaussian noise passes this many deviations in 1 of 30,000 steps: in under 1% of episodes that
/// spend 300 steps on a constraint.
inline constexpr double margin_deviations = 4.0;

/// The values between which a parameter lies.
struct ParameterInterval {
  int index = 0;
  double low = 0.0;
  double high = 0.0;
};

/// What the margins of path constraints must cover. An empty view is certain.
struct Uncertainty {
  Rows signals = {};  ///< by step, how far each may stray from its prediction
  Rows states = {};   ///< and from a plan; hidden ones are left out
  std::span<const ParameterInterval> parameters = {};
  std::span<const double> reserves = {};  ///< of each path rule, from step 1 on
};

/// Of the variables, by step, as a Task has them. Margins leave the first row as it is.
struct Bounds {
  Rows lower = {};
  Rows upper = {};
};

}  // namespace etude::realtime
