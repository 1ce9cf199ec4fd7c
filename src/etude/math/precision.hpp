#pragma once

#include "etude/math/target.hpp"

namespace etude {

/// For a number that is set by round-off, or by the range of the arithmetic.
constexpr double by_precision(double in_double, double in_single) {
  return single_precision ? in_single : in_double;
}

}  // namespace etude
