#pragma once

#include "etude/report/figures.hpp"

namespace etude::report {

/// A robot in 3D, through the first trajectory of the last Tracks, with the paths of its tool.
/// There is none for another problem.
std::optional<Figure> stick_figure(const Problem& problem, std::span<const Tracks> tracks);

}  // namespace etude::report
