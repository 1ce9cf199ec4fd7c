#pragma once

#include "etude/trajectory/layout.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::trajectory {

/// The log at steps of `dt` from its first stamp. A step's control is the mean of those held during
/// it, and all else is interpolated, smooth inputs too. A log at `dt` keeps its numbers.
/// Angles and quaternions must be continuous. Throws InputError if the result would be too large.
Trajectory resample(const Layout& layout, const Trajectory& log, double dt);

/// Whether the stamps are `dt` apart, but for the rounding that they got when they were printed.
bool is_at_rate(const Vector& time, double dt);

/// Takes the jumps of 2 pi out of angles and the flips of sign out of quaternions, and gives the
/// latter unit length. A quaternion of zeros, or with a part missing, was not measured.
void make_continuous(const Layout& layout, Trajectory& trajectory);

/// The part of that for the signals that are angles. `signals` has a column for each of the
/// layout's.
void unwrap_signals(const Layout& layout, Matrix& signals);

}  // namespace etude::trajectory
