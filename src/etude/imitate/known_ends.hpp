#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/imitate/kinematics.hpp"

namespace etude::imitation {

/// Each demonstration's start and fixed end, as whoever predicts it would know them. Fitted ends
/// would take up what the cost leaves out, and leave values that serve only with hindsight.
struct KnownEnds {
  /// What was not measured, and is no rate of what was, stays as in the `fitted` replays.
  KnownEnds(const Problem& problem, const Demonstrator& demonstrator, const Kinematics& kinematics,
            std::span<const Replay> fitted);

  std::vector<Vector> ends;          ///< for every demonstration
  std::vector<std::string> assumed;  ///< the rates that begin at the problem's own start
};

}  // namespace etude::imitation
