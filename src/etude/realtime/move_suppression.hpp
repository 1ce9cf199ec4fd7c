#pragma once

#include <memory_resource>

#include "etude/realtime/situation.hpp"

namespace etude::realtime {

/// Gentler control of a machine that does not respond as its model does. Each plan then pays for
/// how far its controls differ from the last plan's. That lowers the feedback's gain, and leaves a
/// manoeuvre that goes as planned, and any steady state, as they were.
class MoveSuppression {
 public:
  MoveSuppression(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  void reset();

  /// Adds that price to the task, if there is one. The task then views this object.
  void apply(const Situation& now, Task& task);

  /// After the task is solved: raises or lowers the price.
  void review(Situation& now);

 private:
  RowStore weights_;
  RowStore targets_;
  std::pmr::vector<double> sizes_;     ///< of the controls, as they were when the price was set
  std::pmr::vector<double> expected_;  ///< what the last plan had for this step
  double price_ = 0.0;                 ///< of a change by a control's size, for one step
  double least_price_ = 0.0;
  double last_swing_ = 0.0;  ///< the last change of plan, in calm ones
  bool has_expected_ = false;
};

}  // namespace etude::realtime
