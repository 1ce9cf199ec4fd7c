#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::learn {

struct Score {
  /// For each of scored_names(). It is NaN for one that was not measured, and infinite if a
  /// prediction was not finite.
  Vector rms;
  double ahead = 0.0;  ///< in seconds, as a whole number of steps; of free runs, the longest
  long windows = 0;
  std::size_t example = 0;             ///< the first of the longest logs
  Trajectory predicted = {};           ///< its states and outputs, as they were predicted
  std::optional<double> warm_up = {};  ///< of free runs, in seconds
};

/// The visible states, then the outputs.
std::vector<std::string> scored_names(const Problem& problem);

/// Starts `model` at every `stride`th sample of the logs, feeds it the logged controls, and
/// compares with the log `ahead` seconds later. The logs are at its `dt`. Starts are smoothed only
/// as far as the `[noise.measurement]` of `sensed`, the user's own problem, says that they must be.
/// Throws InputError if no log is long enough.
Score score(Problem model, const Problem& sensed, std::span<const Trajectory> logs, double ahead,
            int stride = 1);

/// Runs `model` free through each log, as Replay does, and compares every sample after the warm-up.
/// Throws InputError if no log outlasts that.
Score score_free_run(const Problem& model, std::span<const Trajectory> logs, double warm_up);

}  // namespace etude::learn
