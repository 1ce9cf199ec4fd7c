#pragma once

#include <string>
#include <vector>

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// A hard constraint, or a state's or a control's bounds, that a run broke.
struct Violation {
  std::string name;
  double amount = 0.0;  ///< the worst, in the user's units
};

/// How far a run kept inside one of its problem's hard limits.
struct Slack {
  std::string name;        ///< of a constraint, or of a state or a control with bounds
  Vector values;           ///< by sample: negative where broken, and NaN where not due or not known
  double tolerance = 0.0;  ///< a smaller violation is rounding
  bool terminal = false;
  Vector margins = {};  ///< by sample: what a controller meant to keep, if one did
};

/// Each bound and hard constraint along a trajectory at the model's `dt`. Hidden states that it
/// lacks are simulated. Terminal constraints are due only if it gets to the end of the task.
std::vector<Slack> slacks_of(const Model& model, Trajectory trajectory);

/// In the order of the slacks, and each name once.
std::vector<Violation> violations_of(const std::vector<Slack>& slacks);

}  // namespace etude
