#pragma once

#include <span>
#include <vector>

#include "etude/imitate/smooth_term.hpp"

namespace etude::imitation {

/// The forms that a missing term may have, over where the group's demonstrations and plans lie.
std::vector<SmoothTerm> candidate_terms(const Problem& problem, const Demonstrator& demonstrator,
                                        const Kinematics& kinematics,
                                        std::span<const Replay> replays, const Group& group);

}  // namespace etude::imitation
