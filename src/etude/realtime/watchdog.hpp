#pragma once

#include <memory_resource>
#include <span>

#include "etude/estimate/extended_kalman_filter.hpp"

namespace etude::realtime {

/// Notices when a sensor has been silent for so long that its state is not known well enough: for
/// longer than the model is trusted, unless the other sensors make up for it, or until the
/// state is as uncertain as if it had never been measured. Times are in steps.
class Watchdog {
 public:
  Watchdog(const estimate::KalmanSetup& setup, double max_silence,
           std::pmr::memory_resource* memory);

  void reset();

  /// Whether the sample has a state or an output that was stale.
  [[nodiscard]] bool revives(std::span<const double> observed,
                             std::span<const double> outputs) const;

  /// `estimator` has just taken the sample in, `steps` after the last.
  void update(std::span<const double> observed, std::span<const double> outputs, double steps,
              const estimate::ExtendedKalmanFilter& estimator);

  /// The estimator has started again, so its variances no longer tell how long a silence has been.
  void rebase();

  [[nodiscard]] bool is_stale() const { return stale_; }

 private:
  struct Silence {
    double steps = 0.0;
    double unsupported = 0.0;  ///< steps since another sensor told anything of the state
    double variance = 0.0;     ///< the estimator's, at the first sample that was missed
    double support = 0.0;      ///< the shares of its variance that other sensors lately took away
    double last_variance = 0.0;
    double growth = 0.0;  ///< of its logarithm, lately
    bool stale = false;   ///< until the sensor is back
    bool heard = false;   ///< in this episode; an output is not missed before
  };

  /// Counts a sample that was missed. `unknown` is the variance of what was never measured.
  void miss(Silence& silence, double steps, double variance, double removed, double noise,
            double unknown);

  const estimate::KalmanSetup* setup_;
  double max_silence_;
  std::pmr::vector<Silence> silences_;  ///< of the states, then the outputs
  bool stale_ = false;
};

}  // namespace etude::realtime
