#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/report/report.hpp"
#include "etude/trajectory/trajectory.hpp"

// Each kind of figure, defined once. However much data goes in, a figure stays small.

namespace etude::report {

/// Trajectories that are drawn alike, under one name. It views them.
struct Tracks {
  enum class Look : std::uint8_t { line, dots, faint };
  std::string name;
  std::vector<const Trajectory*> trajectories = {};
  Look look = Look::line;

  /// For a single trajectory: how far a band reaches to each side of its states, a row a sample.
  const Matrix* band = nullptr;
};

/// No figure draws more of one Tracks than this, and so no caller need load more.
inline constexpr std::size_t most_tracks = 20;

/// Each state, control and moving signal over time, against its bounds.
Figure series_figure(const Problem& problem, std::span<const Tracks> tracks);

/// The paths in the plane of two states such as x and y, if the problem has such a pair. The first
/// trajectory of the last Tracks is animated, with the signals that pair up in the same way.
std::optional<Figure> path_figure(const Problem& problem, std::span<const Tracks> tracks);

struct NamedNumbers {
  std::string name;
  std::vector<double> values;
};

/// For each label, a bar from each of the groups.
Figure bar_figure(std::span<const std::string> labels, std::span<const NamedNumbers> groups,
                  const std::string& quantity);

struct ValueWithInterval {
  std::string name;
  double value = 0.0;
  std::optional<Range> interval = {};  ///< none: the value is not determined
};

/// Values with their intervals.
Figure estimate_figure(std::span<const ValueWithInterval> estimates);

/// `y` against `x`. With many points, it adds their running median and quartiles.
Figure trend_figure(const NamedNumbers& x, const NamedNumbers& y);

/// How long steps took, beside the time that a step has.
Figure step_time_figure(std::span<const double> seconds, double dt);

}  // namespace etude::report
