#include "etude/learn/free_runs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/plan/simulate.hpp"

namespace etude::learn {
namespace {

constexpr double first_free_error = 0.1;  ///< of a state's spread, before it is tuned
constexpr double most_free_error = 0.5;   ///< likewise: three quarters of the variance is explained
constexpr int free_noise_rounds = 3;
constexpr int free_steps = 12;

/// A free run's errors are far from independent, so the search for the tempering begins here.
constexpr double first_free_tempering = 16.0;

// The likelihood cannot tell this, since its estimate of the start keeps an unstable motion on
// track.
bool explains_most(const Predictor& predictor, const Scales& scales,
                   std::span<const Trajectory> stretches, const Vector& values) {
  const Predictor::Setting setting = predictor.at(values);
  Stepper stepper(predictor.model().table());
  Vector excess = Vector::Zero(predictor.visible());  // of the squared errors over those allowed
  for (const Trajectory& run : stretches) {
    Matrix states(run.time.size(), predictor.states());
    states.row(0) = setting.start;
    for (int i = 0; i < excess.size(); ++i) {
      if (!std::isnan(run.states(0, i))) states(0, i) = run.states(0, i);
    }
    stepper.roll_out(setting.parameters, mutable_rows_of(states),
                     [&](int k) { return point_of(run, k); });
    for (int i = 0; i < excess.size(); ++i) {
      const double allowed = std::hypot(most_free_error * scales.spread[i], 2 * scales.noise[i]);
      for (int k = 1; k <= run.steps(); ++k) {
        if (std::isnan(run.states(k, i))) continue;
        excess[i] += std::pow(states(k, i) - run.states(k, i), 2) - allowed * allowed;
      }
    }
  }
  return (excess.array() <= 0.0).all();
}

FreeRun judged(const Predictor& predictor, const Scales& scales,
               std::span<const Trajectory> stretches, Fit fit) {
  const double loss = tune_noise(predictor, scales, stretches, free_noise_rounds, fit);
  if (!std::isfinite(loss)) return {std::move(fit)};
  const bool predicts = explains_most(predictor, scales, stretches, fit.values);
  return {std::move(fit), loss, predicts};
}

}  // namespace

FreeRun judge_free_run(const Predictor& predictor, const Scales& scales,
                       std::span<const Trajectory> stretches, Fit fit) {
  for (Eigen::Index i = 0; i < fit.noise.measurement.size(); ++i) {
    if (!std::isnan(stretches[0].states(1, i))) fit.noise.start[i] = fit.noise.measurement[i];
  }
  fit.noise.process.setZero();
  fit.noise.measurement =
      predictor.segment_steps() * (first_free_error * scales.spread).cwiseAbs2();
  return judged(predictor, scales, stretches, std::move(fit));
}

FreeRun refine_free_run(const Predictor& predictor, const Scales& scales,
                        std::span<const Trajectory> stretches, FreeRun start) {
  Fit& fit = start.fit;
  fit.tempering = first_free_tempering;
  fit.damping = Fit().damping;
  refine(predictor, scales, stretches, free_steps, fit.level == ModelLevel::nominal, fit);
  FreeRun result = judged(predictor, scales, stretches, std::move(fit));
  result.loss = std::max(result.loss, result.fit.held_out);
  return result;
}

}  // namespace etude::learn
