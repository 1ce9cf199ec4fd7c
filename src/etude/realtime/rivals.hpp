#pragma once

#include <memory_resource>
#include <span>

#include "etude/realtime/safety_filter.hpp"
#include "etude/realtime/situation.hpp"

namespace etude::realtime {

/// Other machines that the samples so far allow: those with an uncertain parameter at either end of
/// its interval, and with a longer dead time until that is ruled out. Margins cover their errors
/// for the reaction time, but a stop takes longer. So a control must leave them a way to keep the
/// limits too, though with no margins.
class Rivals {
 public:
  Rivals(const ControllerSetup& setup, SharedSolver& solver, std::pmr::memory_resource* memory);

  void reset();
  void advance(int steps) { filter_.advance(steps); }

  /// Changes `controls` as little as it takes for the rival that fares worst when `rest` follows
  /// them. Returns whether it did.
  bool guard(Situation& now, std::span<double> controls, Rows rest, const Deadline& deadline);

  /// What follows them then.
  [[nodiscard]] Rows continuation() const { return filter_.continuation().from(1); }

 private:
  void shift(const ControllerSetup& setup, const estimate::ExtendedKalmanFilter& estimator,
             int unknown, double change);
  bool suppose(Situation& now, int rival, Task& task);
  bool find_worst(Situation& now, Task& task);

  int count_;  ///< two for each parameter, or else the one that is only late
  SafetyFilter filter_;
  RowStore controls_;
  std::pmr::vector<double> start_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> changes_;  ///< of the estimator's unknowns
  std::pmr::vector<double> pushes_;
  RowStore offsets_;
  int worst_ = 0;  ///< at the last step
  int next_ = 0;   ///< to be tried
};

}  // namespace etude::realtime
