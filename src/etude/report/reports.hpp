#pragma once

#include <span>

#include "etude/control/closed_loop.hpp"
#include "etude/imitate/imitate.hpp"
#include "etude/learn/score.hpp"
#include "etude/plan/planner.hpp"
#include "etude/practice/source.hpp"
#include "etude/report/report.hpp"

// The report of each job. A `problem` is the user's own, without hidden states.

namespace etude {

/// `solve`: a plan for each start, the failed ones too.
Report plans_report(const Problem& problem, std::span<const Plan> plans);

/// `check` and `practice`: a problem as it was read, or all that experience holds.
Report source_report(Source& source);

/// `score`: the logs are at the problem's `dt`, and `score` is that of the source's model on them.
Report score_report(Source& source, std::span<const Trajectory> logs, const learn::Score& score);

/// `imitate`
Report imitation_report(const Imitation& imitation, std::span<const Log> demonstrations);

/// `mpc`
Report control_report(const Problem& problem, std::span<const ClosedLoopEpisode> episodes);

/// Adds what these runs broke, and draws it with their margins. Their samples are `dt` apart.
void add_violations(Report& report, std::span<const std::vector<Slack>> runs, double dt);

}  // namespace etude
