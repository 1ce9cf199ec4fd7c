#pragma once

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

// The fit compares states with their samples. So it sees an output as one more visible state, on
// which nothing depends:
//
//     x' = f(x, u),    y' = h(f(x, u), u'),
//
// where the next sample's controls u', and its signals, are further signals of the step.

namespace etude::learn {

/// A parameter, where an output reads a control: 0 if a sample is taken under its own row's
/// controls, and 1 if before they take effect, as in a control loop.
inline constexpr const char* read_before_controls = "_outputs_read_before_controls";

/// That problem, for one from for_logs(). Without outputs, it is unchanged.
Problem with_output_states(const Problem& problem);

/// A shaped() log of `problem` with the columns of that problem, and the way back.
Trajectory with_output_columns(const Problem& problem, Trajectory log);
Trajectory without_output_columns(const Problem& problem, Trajectory run);

}  // namespace etude::learn
