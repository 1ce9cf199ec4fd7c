#pragma once

#include <vector>

#include "etude/design/design.hpp"

namespace etude::control {

/// What a controller does on its own model, from a few of the problem's starts.
struct TrialRuns {
  explicit TrialRuns(const ControllerDesign& design);

  int longest_stop = 0;  ///< in steps
  std::vector<realtime::Extent> states;
};

}  // namespace etude::control
