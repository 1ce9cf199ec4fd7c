#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/imitate/weighting.hpp"

namespace etude::imitation {

/// Which states are positions, and which variables are their rates. It is read off plans, so it
/// does not depend on how the dynamics are written.
struct Kinematics {
  static constexpr int none = -1;

  /// It reads the group's replays, which are solved.
  Kinematics(const Problem& problem, const Demonstrator& demonstrator,
             std::span<const Replay> replays, const Group& group);

  std::vector<int> rate_of;    ///< for each state that users see: a variable of a plan, or `none`
  std::vector<int> positions;  ///< the states that are measured and steered, and are no rate
};

/// The name of a variable of a plan.
const std::string& variable_name(const Demonstrator& demonstrator, int variable);

}  // namespace etude::imitation
