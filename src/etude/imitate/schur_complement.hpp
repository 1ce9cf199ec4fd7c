#pragma once

#include <span>
#include <vector>

#include "etude/imitate/weighting.hpp"

namespace etude::imitation {

/// The Gauss-Newton model of a group's cost. Each demonstration's ends touch only its own errors,
/// so they are eliminated one by one, and the work is linear in the number of demonstrations.
struct SchurComplement {
  /// As if a large change of an unknown moved the plans by 1% of their spread.
  static constexpr double floor_share = 0.01 * 0.01;

  SchurComplement() = default;

  /// `damping` is Marquardt's, and acts on the ends here.
  SchurComplement(const Demonstrator& demonstrator, std::span<const Replay> replays,
                  const Group& group, const Weighting& weighting, const Vector& values,
                  double damping);

  /// One demonstration's share, with its ends at their best for any change `d` of the values.
  struct Part {
    Matrix hessian;  ///< its cost changes by `d' hessian d + 2 gradient' d`
    Vector gradient;
    Matrix response;  ///< its ends change by `response * [d; 1]`; empty if it is unsolved
  };

  std::vector<Part> parts;  ///< in the group's order
  Matrix hessian;           ///< the parts' sum
  Vector gradient;
  double gain_of_ends = 0.0;  ///< how far the cost falls if only the ends move

  /// For each value, the curvature that it would have alone, and never zero: a unit for `hessian`.
  Vector curvature;
};

}  // namespace etude::imitation
