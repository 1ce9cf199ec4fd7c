#pragma once

#include <array>

#include "etude/solve/task.hpp"

namespace etude::realtime {

/// What the problem assumes of a signal.
struct SignalLimits {
  double value = 0.0;  ///< until it is observed
  double low = -infinity;
  double high = infinity;
  double max_rate = infinity;
  double max_acceleration = infinity;
  double noise = 0.0;  ///< of its measurement
  bool angle = false;  ///< then its range is under a turn, or there is none
};

/// Estimates a signal's level and rate from its history. It runs alpha-beta filters from the
/// sharpest to the smoothest, with and without a rate, and believes the one that has lately
/// predicted best. So it needs no tuning for a set point that jumps, a body that moves, or a
/// sensor's noise.
class SignalTracker {
 public:
  SignalTracker(const SignalLimits& limits, double dt);

  void reset();
  void observe(Instant time, double value);

  /// `value` as the one after `before`: for an angle, the turn in its range or else the nearest.
  [[nodiscard]] double following(double before, double value) const;

  /// The last sample, as it follows those before.
  [[nodiscard]] double last_value() const { return last_value_; }

  [[nodiscard]] const SignalLimits& limits() const { return limits_; }
  [[nodiscard]] double level(Instant time) const;  ///< not held to the range
  [[nodiscard]] double rate() const;

  /// How far the signal can stray from its prediction in `steps`, within its declared limits. It is
  /// 0 if there are none.
  [[nodiscard]] double worst_error(int steps) const;

  /// How far it is likely to, going by the errors of past predictions.
  [[nodiscard]] double likely_error(int steps) const;

  /// Whether the last sample broke a limit, by more than noise explains.
  [[nodiscard]] bool breached() const { return breached_; }

 private:
  struct Filter {
    double level = 0.0;
    double rate = 0.0;
    double error = 0.0;  ///< the recent mean square of its one-step errors
  };
  static constexpr std::size_t filter_count = 10;

  void check_limits(double elapsed, double value);

  SignalLimits limits_;
  double dt_;
  std::array<Filter, filter_count> filters_;
  std::size_t best_ = 0;
  double samples_ = 0.0;
  Instant time_ = 0.0;
  double period_ = 1.0;  ///< the usual time between samples, in steps, and at most 1
  double last_value_ = 0.0;
  double last_rate_ = 0.0;
  double last_elapsed_ = 0.0;
  bool breached_ = false;
};

}  // namespace etude::realtime
