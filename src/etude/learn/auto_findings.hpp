#pragma once

#include <span>

#include "etude/experience/method.hpp"
#include "etude/learn/learner.hpp"

namespace etude::learn {

// `plain` is the problem's plain structure.

/// The parameters and delays that have a range, and those of a robot that were found to matter.
std::vector<Findings::Estimate> estimates_of(const Problem& problem, const Structure& plain,
                                             const Knowledge& knowledge);

/// The declared ones of which a fit rules out less than half of the range.
std::vector<std::string> undetermined_in(const Structure& plain, const Fit& fit);

/// What the learner knows, in the user's words. `numbers` are those of its episodes.
Findings findings_of(const Learner& learner, const Experience& experience,
                     std::span<const int> numbers);

}  // namespace etude::learn
