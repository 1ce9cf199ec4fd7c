#pragma once

#include <algorithm>

#include "etude/problem/problem.hpp"

namespace etude::design {

/// Adds the rule through which FrozenFormulation shrinks the distance to the terminal equalities.
inline Problem with_distance_rule(Problem problem) {
  Constraint distance;
  for (const Constraint& rule : problem.terminal_constraints) {
    if (!rule.equality) continue;
    distance.name += (distance.name.empty() ? "" : "_and_") + rule.name;
    distance.slack = distance.slack - rule.slack * rule.slack;
    distance.penalty = std::min(distance.penalty, rule.penalty);
  }
  if (!distance.name.empty()) problem.terminal_constraints.push_back(distance);
  return problem;
}

}  // namespace etude::design
