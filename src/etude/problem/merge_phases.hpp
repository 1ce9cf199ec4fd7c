#pragma once

#include <map>
#include <string>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// A problem whose phases keep only their names, lengths and bounds on controls, with what remains
/// to be done.
struct MergedPhases {
  Problem problem;
  std::map<std::string, Expression> jumped;  ///< a state as each step begins, after any jump
};

/// Moves all entries of the phases, and the start constraints, among the problem's own, each under
/// a condition on the solver's time. A phase's parameter, cost or constraint is named `phase.name`.
MergedPhases merge_phases(Problem problem);

}  // namespace etude::problem
