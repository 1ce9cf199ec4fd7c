#pragma once

#include "etude/problem/starts.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::problem {

/// An equivalent problem with only what the solver knows: equal steps, running and terminal costs,
/// and path and terminal constraints. After those of `with_control_memory`, it has a hidden state
/// for each free duration and each `start(x)`. Its phases keep their names and lengths, and for
/// `PhaseBounds` those on controls.
/// A problem that is plain already is unchanged.
Problem with_plain_task(const Problem& problem);

/// Under free durations, `start` with the hidden states of the plain problem, where those that are
/// durations last as long as in `run`. Otherwise it is unchanged.
Start with_durations(const Problem& problem, const Start& start, const Trajectory& run);

}  // namespace etude::problem
