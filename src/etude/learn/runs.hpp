#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "etude/learn/scales.hpp"

// A run is a log, or a piece of a long one, at the problem's dt.

namespace etude::learn {

/// Only a run that begins at the time 0 has its hidden states as `[starts]` says. One that was cut
/// from a motion begins at this time, which no formula can tell from 0.
inline constexpr double under_way = std::numeric_limits<double>::min();

/// The log at the problem's `dt`, as one run; or none, if it is shorter than a step.
std::vector<Trajectory> runs_of(const Problem& problem, const Trajectory& log);

/// A run's beginning, or all of it if it has no more steps.
Trajectory first_steps(const Trajectory& run, int steps);

/// Evenly spaced runs, or their beginnings, with at most so many steps in all.
std::vector<Trajectory> sample_of(std::span<const Trajectory> runs, int steps);

int steps_in(std::span<const Trajectory> runs);

/// Whether so many steps hold more than a move or two, at this time scale of the learner.
bool is_long(int steps, int segment);

/// The logs as runs that can be held out and weighed apart: long ones in pieces, and of those only
/// as many, evenly spaced, as have `most_steps` in all. Those at rest are a minority.
std::vector<Trajectory> runs_to_fit(std::span<const Trajectory> logs, int segment, int most_steps);

/// Runs, and how they are held out: in consecutive blocks. Runs that repeat one move would only
/// confirm each other, so there a fold is the same part of every run.
struct Dataset {
  Dataset(std::vector<Trajectory> fitted, const Scales& scales);

  /// More folds judge a model on more nearly all the data, and each costs a factorisation.
  static constexpr int most_folds = 4;

  [[nodiscard]] int size() const { return static_cast<int>(runs.size()); }
  [[nodiscard]] bool has_unmeasured() const { return runs.front().states.row(1).hasNaN(); }
  [[nodiscard]] int parts() const { return one_move ? most_folds : 1; }  ///< of each run
  [[nodiscard]] int folds() const { return std::min(most_folds, parts() * size()); }
  [[nodiscard]] int fold_of(int run, int part) const {
    return one_move ? part : run * folds() / size();
  }

  /// Whether most runs begin at a start of the task.
  [[nodiscard]] bool are_episodes() const;

  std::vector<Trajectory> runs;
  bool one_move;
  std::vector<bool> doubtful;  ///< runs that have no say in which model is best
};

}  // namespace etude::learn
