#pragma once

#include <span>

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::learn {

inline constexpr int shortest_segment = 2;  ///< steps, so that a position feels its control
inline constexpr int longest_segment = 64;  ///< bounds a segment's memory

/// About as many as a move from one place to another lasts.
inline constexpr int segments_in_move = 30;

/// How large things are on this machine, so that learning needs no tuning and no choice of units.
/// Each figure leaves out runs that are wild, so a bad log does not move it. Outputs count as
/// states.
struct Scales {
  Vector centre;    ///< of each state
  Vector spread;    ///< of each state about its centre, and at least that of its starts
  Vector rate;      ///< of each state's change per second
  Vector noise;     ///< of each state's sensor, as declared or else as seen; 0 is exact
  Vector controls;  ///< of each control about its `[guess]`
  Vector peaks;     ///< of each control, in units of `controls`
  Vector low;       ///< the least of each state in all the runs
  Vector high;
  int segment = shortest_segment;  ///< see segment_of()
  double duration = 0.0;           ///< of the longest episode, or 0 without two to compare

  bool operator==(const Scales& other) const = default;  ///< of the same problem

  /// Whether features that were placed by these scales still suit data with the others.
  [[nodiscard]] bool suits(const Scales& other) const;

  /// With the figures of `estimated` for each state that `run` has no sample of.
  [[nodiscard]] Scales completed_by(const Scales& estimated, const Trajectory& run) const;
};

/// Whether `[starts]` allows the run's first sample, give or take a little of each state's motion.
bool begins_at_a_start(const Problem& problem, const Trajectory& run);

/// The learner's time scale: the steps in which the measured states typically move by a sixth of
/// their spread. Longer segments show slow errors above the sensors' noise; shorter ones keep the
/// errors nearly linear in the coefficients.
int segment_of(const Problem& problem, std::span<const Trajectory> runs);

/// The runs are at the problem's `dt`, with_output_columns(). What they do not show comes from the
/// bounds and starts.
Scales measure_scales(const Problem& given, std::span<const Trajectory> runs);

/// Whether no state moves by more than its noise.
bool is_at_rest(const Trajectory& run);

}  // namespace etude::learn
