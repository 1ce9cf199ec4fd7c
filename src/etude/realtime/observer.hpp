#pragma once

#include <cmath>
#include <memory_resource>
#include <optional>
#include <span>

#include "etude/math/features.hpp"
#include "etude/realtime/command_history.hpp"
#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/dead_time.hpp"
#include "etude/realtime/late_estimate.hpp"
#include "etude/realtime/prediction_errors.hpp"
#include "etude/realtime/uncertainty.hpp"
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
  /// `known_offsets` were added to the model's next states, or are empty.
  void update(const Reading& reading, double time, double steps, std::span<const double> controls,
              Rows signals, Rows known_offsets);

  /// The setup has a new value for this parameter, so what was learned of it is void.
  void restate(int parameter);

  /// After either: predicts the states for when a command that is sent at `time` will act.
  void look_past_dead_time(double time, Rows signals, Rows known_offsets);

  /// A model of the machine as it is now.
  struct Machine {
    std::span<double> states;
    std::span<double> parameters;
    std::span<double> offsets;  ///< steady ones
  };

  /// Moves a machine's states on by the commands that are on their way under this dead time.
  void pass_dead_time(const Machine& machine, double lag, double time, Rows signals,
                      Rows known_offsets);

  /// The next whole dead time until the samples rule it out, and else the one that is believed.
  struct Latest {
    double lag;
    const estimate::ExtendedKalmanFilter& estimator;
  };
  [[nodiscard]] Latest latest();

  /// The states from which plans start.
  [[nodiscard]] std::span<const double> start() const { return lag() > 0.0 ? ahead_ : states(); }

  /// The estimated dead time beyond the model's own, in steps.
  [[nodiscard]] double lag() const { return dead_time_.lag(); }
  [[nodiscard]] int lag_steps() const { return static_cast<int>(std::lround(lag())); }

  /// Every state. The first sample's may be changed for an equal or a chosen one.
  [[nodiscard]] std::span<const double> states() const { return estimator_.states(); }
  [[nodiscard]] std::span<double> mutable_states() { return estimator_.mutable_states(); }

  [[nodiscard]] std::span<const double> parameters() const { return parameters_; }
  [[nodiscard]] std::span<const double> offsets() const { return offsets_; }

  /// The part of those that has held for a while, and that plans expect to last.
  [[nodiscard]] std::span<const double> steady_offsets() const { return steady_offsets_; }

  [[nodiscard]] bool is_stale() const { return watchdog_.is_stale(); }

  [[nodiscard]] const PredictionErrors& errors() const { return errors_; }

  /// Whether a sample of this episode has been other than predicted.
  [[nodiscard]] bool has_erred() const { return erred_; }

  /// Of a state's estimate, as far as the prediction errors bear it out.
  [[nodiscard]] double variance(int state) const;

  /// Likewise, the values that margins allow for of one of the estimator's unknown parameters.
  [[nodiscard]] ParameterInterval interval(int unknown) const {
    return interval(estimator_, unknown);
  }
  [[nodiscard]] ParameterInterval interval(const estimate::ExtendedKalmanFilter& estimator,
                                           int unknown) const;

  /// Of two unknowns, as the estimator has it.
  [[nodiscard]] double covariance(int first, int second) const;

  [[nodiscard]] bool fits_badly() const { return dead_time_.fits_badly(); }

 private:
  /// The recent mean of a push, and its variance about that.
  struct Steady {
    double mean = 0.0;
    double variance = 0.0;
  };

  [[nodiscard]] std::span<const int> angles() const;
  void expect(const Point& point, Rows known_offsets);
  void learn_dead_time(std::span<const double> observed, double steps);
  void follow_lag(std::span<const double> observed);
  [[nodiscard]] bool tries_later() const {
    return features::state_limits && late_ && !late_->is_ruled_out();
  }
  void begin_later();
  void forget_errors();
  void doubt_parameters();
  void find_steady_offsets(double steps);
  void take_outputs(const Reading& reading, const Point& point);
  [[nodiscard]] double learned_share(const estimate::ExtendedKalmanFilter& estimator,
                                     int unknown) const;
  [[nodiscard]] bool trusts_model() const;
  bool confirms(std::span<const double> observed, const Point& point, Rows known_offsets);
  void correct(std::span<const double> observed);
  void restart(std::span<const double> observed);
  void settle_hidden_states(Point point);
  void conclude(std::span<const double> observed, double steps);

  const ControllerSetup* setup_;
  estimate::ExtendedKalmanFilter estimator_;
  CommandHistory history_;
  DeadTime dead_time_;
  std::optional<LateEstimate> late_;  ///< where noise is declared and states have limits
  PredictionErrors errors_;
  Watchdog watchdog_;
  estimate::PartStepper stepper_;
  std::pmr::vector<double> predicted_;
  std::pmr::vector<double> ahead_;
  std::pmr::vector<double> whole_step_;  ///< where that leads from the last estimate
  std::pmr::vector<double> expected_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> offsets_;
  std::pmr::vector<double> signals_;
  estimate::OutputSample outputs_;  ///< of the sample that is being taken in
  std::pmr::vector<Steady> steady_;
  std::pmr::vector<double> steady_offsets_;
  std::pmr::vector<double> jacobian_;

  std::pmr::vector<DeadTime::Evidence> evidence_;
  double settled_lag_ = 0.0;  ///< at which the estimator last began
  double peak_noise_ = 1.0;   ///< its process noise's, over what was stated
  double variance_factor_ = 1.0;
  bool erred_ = false;
};

}  // namespace etude::realtime
