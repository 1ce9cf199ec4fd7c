#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "etude/math/geometry.hpp"
#include "etude/math/precision.hpp"

// Angles a turn apart are one rotation, and so are q and -q. An episode begins with the one of them
// that fits its task, whichever it was given, and is continuous from there.

namespace etude::math {

inline constexpr double one_turn = 2.0 * std::numbers::pi;

/// Radians by which a joint may be past its bound, and still be taken to be there.
inline constexpr double overtravel = 0.1;

/// The equal angle that lies nearest to `reference`.
inline double nearest_turn(double angle, double reference) {
  return angle - one_turn * std::round((angle - reference) / one_turn);
}

/// Whether no two equal angles lie in the range, so that a reading alone says which is meant.
inline bool is_under_a_turn(double low, double high) {
  return high - low + 2 * overtravel < one_turn;
}

/// The nearest equal angle in the range, or else the one that is least outside it.
inline double turn_into(double angle, double low, double high) {
  if (is_under_a_turn(low, high)) return nearest_turn(angle, (low + high) / 2);
  if (angle < low - overtravel) return nearest_turn(angle, low - overtravel + one_turn / 2);
  if (angle > high + overtravel) return nearest_turn(angle, high + overtravel - one_turn / 2);
  return angle;
}

/// How badly a state fits a task, were it to stay as it is. The violation counts first.
struct Misfit {
  double violation = 0.0;  ///< the sum of squares, over bounds and constraints
  double cost = 0.0;

  void add_slack(double slack, bool equality) {
    if (equality || slack < 0.0) violation += slack * slack;
  }
};

/// 1 if the task prefers the quaternion's sign as it is, -1 if the other, and 0 if neither.
template <class Judge>
int preferred_sign(std::span<const int> parts, std::span<double> states, const Judge& misfit) {
  const auto compare = [](double kept, double flipped) {
    constexpr double rounding = by_precision(1e-12, 1e-6);
    if (!(std::abs(kept - flipped) > rounding * (std::abs(kept) + std::abs(flipped)))) return 0;
    return kept < flipped ? 1 : -1;
  };
  std::array<Misfit, 2> misfits;
  for (Misfit& side : misfits) {
    side = misfit();
    for (const int i : parts) states[i] = -states[i];
  }
  const int by_violation = compare(misfits[0].violation, misfits[1].violation);
  return by_violation != 0 ? by_violation : compare(misfits[0].cost, misfits[1].cost);
}

/// Gives each quaternion the sign for which `misfit()`, a judgement of `states`, is less. In a tie
/// its first part that is not zero is positive. A task that never minds the sign leaves it alone.
template <class Judge>
void choose_signs(const Geometry& geometry, std::span<double> states, const Judge& misfit) {
  for (std::size_t first = 0; first < geometry.quaternions.size(); first += 4) {
    const auto parts = geometry.quaternions.subspan(first, 4);
    int sign = preferred_sign(parts, states, misfit);
    if (sign == 0) {
      std::array<double, 4> other{2.0 / 15, 4.0 / 15, 6.0 / 15, 13.0 / 15};  // of no symmetry
      const auto exchange = [&] {
        for (std::size_t j = 0; j < other.size(); ++j) std::swap(states[parts[j]], other[j]);
      };
      exchange();
      const bool minds = preferred_sign(parts, states, misfit) != 0;
      exchange();
      const auto lead = std::ranges::find_if(parts, [&](int i) { return states[i] != 0.0; });
      if (minds && lead != parts.end() && states[*lead] < 0.0) sign = -1;
    }
    if (sign >= 0) continue;
    for (const int i : parts) states[i] = 0.0 - states[i];
  }
}

}  // namespace etude::math
