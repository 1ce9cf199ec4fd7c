#pragma once

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

// In a log, a control under `smooth_inputs` follows the cubic spline through its samples. Over one
// step, with s from -1 to 1 and the Legendre polynomials P, that is
//
//     u(s) = mean + c1 P1(s) + c2 P2(s) + c3 P3(s).
//
// The mean takes the control's place, so all that knows only held controls, such as a delay or a
// learned actuator, is right to second order. The step's shape c reaches the dynamics as signals.

namespace etude::learn {

/// The problem with each shape as parameters that are 0, so that controls are held, as in a plan.
/// It must come before the dynamics are made discrete.
Problem with_input_shapes(Problem problem);

/// The problem as it predicts logs: the shapes are its last signals.
Problem for_logs(Problem problem);

/// A log at `dt`, for a problem from for_logs(): with the means and shapes of its smooth inputs.
/// An output that reads a control is left out in the last row, which has none.
Trajectory shaped(const Problem& problem, Trajectory log);

}  // namespace etude::learn
