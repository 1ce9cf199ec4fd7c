#pragma once

#include "etude/problem/problem.hpp"
#include "etude/trajectory/columns.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::problem {

/// An earlier plan as a first guess, at its own times. Without `t`, its rows are evenly spread over
/// the horizon. States and controls that it lacks are NaN. Throws InputError.
Trajectory read_guess(const Problem& problem, Columns columns);

}  // namespace etude::problem
