#pragma once

#include <optional>
#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

// Path constraints and bounds at instants within a step, where `Refinement` asks for them.

namespace etude::problem {

/// A function of a step's states and controls that must keep to a constraint or a bound.
struct CheckPoint {
  int rule;          ///< the path constraint whose slack `value` is, or -1 for a bound
  int state;         ///< for a bound: the state that `value` is
  bool upper;        ///< for a bound: which of the two
  Expression value;  ///< resolved
};

std::vector<CheckPoint> check_points(const Problem& problem);

/// A resolved slack after `share` of a step, when the first states have moved to `moved`. It is 1
/// over a step in which a condition on time alone changes, since those are meant for whole steps.
Expression slack_within_step(const Problem& problem, const Expression& slack,
                             std::span<const Expression> moved, const Expression& share);

}  // namespace etude::problem
