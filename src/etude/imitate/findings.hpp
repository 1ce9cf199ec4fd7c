#pragma once

#include <map>
#include <vector>

#include "etude/imitate/fit.hpp"
#include "etude/imitate/imitate.hpp"
#include "etude/imitate/intervals.hpp"

namespace etude::imitation {

/// What any method leaves.
struct FitOutcome {
  Vector values;
  std::vector<Replay> replays;  ///< one for every demonstration
  Intervals intervals;
  Group used;  ///< in order
  std::map<int, Vector> held_out_squares;
  std::vector<TrainingStep> history;
  bool converged = false;
  bool kept = false;  ///< the values are the problem's own, and so keep their scale
};

/// The outcome in the user's terms. `problem` is the user's own.
Imitation findings(const Problem& problem, const Demonstrator& demonstrator,
                   const FitOutcome& outcome);

/// What `findings` multiplies the learned weights by.
double weight_factor(const Unknowns& unknowns, const FitOutcome& outcome);

}  // namespace etude::imitation
