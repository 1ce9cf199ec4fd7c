#pragma once

#include <cmath>

#include "etude/math/precision.hpp"

namespace etude::realtime {

/// A time in steps of `dt`. One that only rounding keeps from a whole number is that number.
inline double steps_in(double seconds, double dt) {
  constexpr double rounding = by_precision(1e-6, 1e-4);
  const double steps = seconds / dt;
  const double whole = std::round(steps);
  return std::abs(steps - whole) <= rounding ? whole : steps;
}

}  // namespace etude::realtime
