#include "etude/learn/free_runs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace etude::learn {
namespace {

constexpr double first_free_error = 0.1;  ///< of a state's spread, before it is tuned
constexpr double most_free_error = 0.5;   ///< likewise: three quarters of the variance is explained
constexpr int free_noise_rounds = 3;
constexpr int free_steps = 12;

/// A free run's errors are far from independent, so the search for the tempering begins here.
constexpr double first_free_tempering = 16.0;

FreeRun judged(const Predictor& predictor, const Scales& scales,
               std::span<const Trajectory> stretches, Fit fit) {
  const double loss = tune_noise(predictor, scales, stretches, free_noise_rounds, fit);
  const Vector errors = (fit.noise.measurement / predictor.segment_steps()).cwiseSqrt();
  const Vector allowed = (most_free_error * scales.spread).cwiseMax(scales.noise);
  return {std::move(fit), std::isfinite(loss) ? loss : infinity,
          std::isfinite(loss) && (errors.array() <= allowed.array()).all()};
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
