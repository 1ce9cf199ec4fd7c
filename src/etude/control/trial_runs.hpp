#pragma once

#include <optional>
#include <vector>

#include "etude/design/design.hpp"

namespace etude::control {

/// What a controller does on its own model, from a few of the problem's starts. It views the
/// design.
class TrialRuns {
 public:
  explicit TrialRuns(const ControllerDesign& design);

  [[nodiscard]] const std::vector<realtime::Extent>& extents() const { return extents_; }

  /// The least room for a way to stop with which the controller makes these same runs.
  [[nodiscard]] int least_stopping_steps() const;

 private:
  /// Of the runs with this much room, if they are the same.
  [[nodiscard]] std::optional<int> iterations_with(int stopping_steps) const;

  const ControllerDesign* design_;
  std::vector<realtime::Extent> extents_;  ///< of each state
  std::vector<Vector> samples_;
};

}  // namespace etude::control
