#pragma once

#include "etude/commands/fields.hpp"
#include "etude/experience/method.hpp"

// Results under the names that `--json` and Python give them.

namespace etude::commands {

/// The problem's `name`, `states`, `controls` and `signals`.
Fields describe_names(const Problem& problem);
Fields describe_weights(const Problem& problem);
Fields describe_parameters(const Problem& problem);  ///< with the dead times
std::vector<std::string> constraint_names(const Problem& problem);

/// `steps` and `duration`, and where they apply `duration_range`, `dt` and `phases`.
Fields describe_horizon(const Problem& problem);

/// The `duration` that a plan chose, and that of each of its `phases`. Empty if none is free.
Fields describe_durations(const Problem& problem, const Trajectory& plan);

Fields describe(const EpisodeInfo& episode);
Fields describe(const Findings& findings);

}  // namespace etude::commands
