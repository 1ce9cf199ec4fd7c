#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>

#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/row_store.hpp"

namespace etude::realtime {

/// The signals over the horizon, and how far each may stray from that.
class Forecast {
 public:
  Forecast(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  void reset();

  /// The first row of `observed` is the present, and the others are the future at steps of `dt`.
  /// NaN is unknown. A signal with a future holds its last value, and the others are predicted.
  void update(Instant time, Rows observed);

  /// After update() with the same rows: takes each signal to stay where it is now, for certain.
  void hold(Rows observed);

  /// Steps 0..N from the last update.
  [[nodiscard]] Rows signals() const { return signals_.rows(); }

  /// Carries the predictions on to this step, for a look beyond the horizon.
  void extend(int steps);

  /// By step and signal: what a margin must cover, if the controller takes `reaction` steps to
  /// answer a change of course. It is empty if all is certain, and lasts until the next call.
  /// Later steps have the last one's, or with `briefly` those of the usual reaction.
  Rows radii(int reaction, bool briefly = false);

  /// Likewise from step `first` on: how far they may wander, going by their past changes of course.
  Rows wander(int first, int steps);

  /// Whether every signal has lately been just as predicted.
  [[nodiscard]] bool has_been_exact() const;

  /// For each signal, whether it has just broken its declared limits.
  [[nodiscard]] std::span<const std::uint8_t> breached() const { return breached_; }

 private:
  const ControllerSetup* setup_;
  std::pmr::vector<SignalTracker> trackers_;
  std::pmr::vector<int> known_steps_;  ///< how much of each signal's future was given
  std::pmr::vector<std::uint8_t> breached_;
  RowStore signals_;
  RowStore radii_;
};

}  // namespace etude::realtime
