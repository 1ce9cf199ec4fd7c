#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

inline constexpr std::size_t spline_segment_size = 5;

/// The cubic spline through a table's samples, with two continuous derivatives. It is monotone or
/// flat where they are. Each segment has its left knot, then c0..c3 in powers of `x - knot`; their
/// count depends on the number of samples alone. The ends are not-a-knot, or periodic with the
/// period `over.back() - over.front()`. A table of two arguments gives its `surface_numbers`.
std::vector<double> spline_segments(const Table& table);

/// That spline's slopes at its samples, for a curve of one cubic between each two. They are limited
/// only where the samples are rough, and there more strictly, since one cubic can take less.
std::vector<double> hermite_slopes(std::span<const double> over, std::span<const double> values);

/// The table's lookup at `x`, which is wrapped if it is periodic, and else held to its ends.
double spline_at(const Table& table, std::span<const double> segments, double x, double y = 0.0);

}  // namespace etude::problem
