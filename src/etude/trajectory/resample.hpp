#pragma once

#include "etude/trajectory/layout.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// The log at the multiples of `dt` that it covers. States and signals are interpolated, but stay
/// NaN across a long gap, and a step's control is the mean of those held during it. A log that is
/// already at `dt` keeps its numbers. Angles and quaternions must be continuous.
Trajectory resample(const Layout& layout, const Trajectory& log, double dt);

/// Takes the jumps of 2 pi out of angles and the flips of sign out of quaternions, and gives the
/// latter unit length.
void make_continuous(const Layout& layout, Trajectory& trajectory);

}  // namespace etude
