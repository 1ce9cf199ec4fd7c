#pragma once

#include <memory_resource>
#include <span>

#include "etude/realtime/controller_setup.hpp"

namespace etude::realtime {

/// A second estimator, which takes the commands later than the first does. Where sensors are noisy
/// or missing, the first puts a dead time down to its states and parameters. The likelihoods of the
/// two still tell.
class LateEstimate {
 public:
  LateEstimate(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  /// Sets out from what is believed under `lag`, at the next whole number of steps.
  void begin(const estimate::ExtendedKalmanFilter& believed, const CommandHistory& history,
             double lag);

  /// `acted` are the commands that acted under its own lag, and the rest is the estimator's.
  void predict(std::span<const double> acted, const Point& point, double share,
               std::span<const double> known_offsets);

  /// `believed` has just taken the same sample in.
  void correct(std::span<const double> observed, const estimate::OutputSample& outputs,
               const estimate::ExtendedKalmanFilter& believed);

  [[nodiscard]] bool is_ruled_out() const;
  [[nodiscard]] bool is_proven() const;
  [[nodiscard]] double lag() const { return lag_; }
  [[nodiscard]] const estimate::ExtendedKalmanFilter& estimator() const { return estimator_; }
  [[nodiscard]] const CommandHistory& history() const { return history_; }

 private:
  const ControllerSetup* setup_;
  estimate::ExtendedKalmanFilter estimator_;
  CommandHistory history_;
  double lag_ = 0.0;
  double evidence_ = 0.0;  ///< twice the logarithm of its likelihood over the other's
};

}  // namespace etude::realtime
