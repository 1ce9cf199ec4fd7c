#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

// A run is a log, or a piece of a long one, at the problem's dt.

namespace etude::learn {

/// The log at the problem's `dt`, as one run; or none, if it is shorter than a step.
std::vector<Trajectory> runs_of(const Problem& problem, const Trajectory& log);

/// A run's beginning, or all of it if it has no more steps.
Trajectory first_steps(const Trajectory& run, int steps);

/// Whether so many steps hold more than a move or two, at this time scale of the learner.
bool is_long(int steps, int segment);

/// A log as the runs that are fitted: whole, or in pieces if it is long.
std::vector<Trajectory> runs_to_fit(std::span<const Trajectory> logs, int segment);

/// The runs, each cut into as many equal pieces as have at least `steps`, so that those can be held
/// out, weighed and fitted apart.
std::vector<Trajectory> pieces_of(std::span<const Trajectory> runs, int steps);

}  // namespace etude::learn
