#pragma once

#include <memory>
#include <vector>

#include "etude/estimate/extended_kalman_filter.hpp"
#include "etude/problem/problem.hpp"

namespace etude::plan {

/// How a problem's states and outputs are sensed, as the numbers that a Kalman filter views.
struct Sensing {
  /// For a Model's problem(). Hidden states are not measured, and are taken to follow the model.
  /// Without `[noise.process]`, the process noise is a first guess for the estimator to tune.
  explicit Sensing(const Problem& problem);

  /// Whether every state that users see is measured without noise.
  bool exact = true;

  std::vector<double> scale;  ///< each state's typical size, from its bounds or starts, or else 1
  std::vector<double> measurement_noise;
  std::vector<double> process_noise;
  std::vector<double> start_spread;
  std::vector<int> angles;  ///< among the states
  std::vector<int> signal_angles;
  std::vector<int> quaternions;

  std::shared_ptr<const FunctionTable> outputs;  ///< null if there are none
  std::vector<double> output_noise;
  std::vector<int> output_angles;

  [[nodiscard]] estimate::KalmanSetup setup() const {
    return {.measurement_noise = measurement_noise,
            .process_noise = process_noise,
            .start_spread = start_spread,
            .geometry = {angles, quaternions},
            .outputs = {outputs.get(), output_noise, output_angles}};
  }
};

}  // namespace etude::plan
