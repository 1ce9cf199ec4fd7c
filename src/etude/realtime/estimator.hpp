#pragma once

#include <memory_resource>
#include <span>

#include "etude/realtime/geometry.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {

/// An error of the model that the estimator learns beside the states.
struct Unknown {
  bool parameter = false;  ///< a change of that parameter, or else an offset to that next state
  int index = 0;
  double spread = 0.0;  ///< its standard deviation at the start
  double drift = 0.0;   ///< and that of its change in a step
  double low = -1e300;
  double high = 1e300;
};

/// Views that must outlive the estimator. Noises are standard deviations, one for each state.
struct EstimatorSetup {
  std::span<const double> measurement_noise;  ///< 0 is exact; NaN or infinity is not measured
  std::span<const double> process_noise;      ///< of the model's error in one step
  std::span<const double> start_spread;       ///< of a state that the first sample lacks
  Geometry geometry = {};
  std::span<const Unknown> unknowns = {};
  bool tune = true;        ///< scale the process noise until the corrections look like white noise
  bool covariance = true;  ///< false is quicker: measurements are exact, and the rest is simulated
};

/// An extended Kalman filter. It takes its memory when it is made, and none afterwards.
///
/// Angles and quaternions stay continuous, however the measurements wrap. A smoother records
/// states() and covariance() after each predict() and each correct(), and jacobian().
class Estimator {
 public:
  /// `parameters` is their number, which only an Unknown parameter needs.
  Estimator(const ModelTable& model, const EstimatorSetup& setup,
            std::pmr::memory_resource* memory = std::pmr::get_default_resource(),
            std::size_t parameters = 0);

  /// Begins an episode at its first sample. `expected` has every state, and fills what `observed`
  /// lacks. Here and below, `observed` may omit the last states, and holds NaN in a gap.
  void reset(std::span<const double> expected, std::span<const double> observed);

  /// Moves one step on from `time`, under these controls and signals.
  void predict(std::span<const double> parameters, std::span<const double> controls,
               std::span<const double> signals, double time);

  /// Adds what is known to act beyond the model to the predicted states.
  void shift(std::span<const double> offsets);

  /// Takes a sample in. Returns its negative log-likelihood, without the constant.
  double correct(std::span<const double> observed);

  [[nodiscard]] std::span<const double> states() const { return {mean_.data(), states_}; }
  [[nodiscard]] std::span<const double> unknowns() const {
    return std::span(mean_).subspan(states_);
  }

  /// Square and row-major, over the states and then the unknowns.
  [[nodiscard]] std::span<const double> covariance() const { return covariance_; }

  /// The last predict()'s derivative of the new estimate by the old, shaped like covariance().
  [[nodiscard]] std::span<const double> jacobian() const { return transition_; }

  /// The process noise as tuned so far, over the states and then the unknowns.
  [[nodiscard]] std::span<const double> process_noise() const { return noise_; }

 private:
  void take_sample(std::span<const double> observed);
  void linearise(std::span<const double> parameters, const Point& point);
  void propagate_covariance();
  double correct_one(std::size_t state);
  void tune();
  [[nodiscard]] double stated_noise(std::size_t i) const;

  EstimatorSetup setup_;
  Stepper stepper_;
  std::size_t states_;
  std::size_t size_;  ///< states and unknowns
  std::pmr::vector<double> mean_;
  std::pmr::vector<double> covariance_;
  std::pmr::vector<double> transition_;
  std::pmr::vector<double> noise_;
  std::pmr::vector<double> trend_;  ///< a running mean of the corrections, in standard deviations
  std::pmr::vector<double> sample_;
  std::pmr::vector<double> prior_;
  std::pmr::vector<double> explained_;  ///< the variance that this sample's correction should have
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> scratch_;
};

}  // namespace etude
