#pragma once

#include <memory_resource>
#include <span>

#include "etude/realtime/command_history.hpp"
#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/watchdog.hpp"

namespace etude::realtime {

/// What the controller believes of the machine: its states, the commands that it has been given and
/// the model's error, from samples at any times.
class Observer {
 public:
  Observer(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  /// What was measured at one time, with NaN in the gaps.
  struct Reading {
    std::span<const double> states;
    std::span<const double> outputs;
    std::span<const double> signals;
  };

  /// `expected` fills in the first states, where an episode's first sample lacks them.
  void reset(std::span<const double> expected);

  /// Takes an episode's first sample, and the controls that were in force before it.
  /// `settled` says that they were applied for long, rather than assumed.
  void begin(const Reading& reading, const Point& before, bool settled);

  /// Takes a later one. `controls` were in force for the `steps` since `time`, under `signals`.
  void update(const Reading& reading, double time, double steps, std::span<const double> controls,
              Rows signals);

  /// Every state. The first sample's may be changed for an equal or a chosen one.
  [[nodiscard]] std::span<const double> states() const { return estimator_.states(); }
  [[nodiscard]] std::span<double> mutable_states() { return estimator_.mutable_states(); }

  [[nodiscard]] std::span<const double> parameters() const { return parameters_; }
  [[nodiscard]] std::span<const double> offsets() const { return offsets_; }
  [[nodiscard]] bool is_stale() const { return watchdog_.is_stale(); }

 private:
  void take_outputs(const Reading& reading, const Point& point);
  void restart(std::span<const double> observed);
  void settle_hidden_states(Point point);
  void conclude(std::span<const double> observed, double steps);

  const ControllerSetup* setup_;
  estimate::ExtendedKalmanFilter estimator_;
  CommandHistory history_;
  Watchdog watchdog_;
  Stepper stepper_;
  std::pmr::vector<double> expected_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> offsets_;
  std::pmr::vector<double> signals_;
  estimate::OutputSample outputs_;  ///< of the sample that is being taken in
};

}  // namespace etude::realtime
