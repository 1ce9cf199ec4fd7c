#pragma once

#include <optional>

#include "etude/learn/fit.hpp"

namespace etude::learn {

/// Of the objective: a step that gains less has settled.
inline constexpr double worthwhile_share = 0.01;

/// The prior of a step from the present values, each in units of its spread.
fit::Prior prior_of(const Structure& structure, const Fit& fit);

/// The steps to the ends of each coefficient's range, likewise.
fit::Box box_of(const Structure& structure, const Fit& fit);

/// Before any data.
Noise first_noise(const Predictor& predictor, const Scales& scales);

/// Moves a fit's values and noise towards the most probable. It views its arguments.
class FitSearch {
 public:
  FitSearch(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
            Fit& fit)
      : predictor_(predictor), scales_(scales), runs_(runs), fit_(fit) {}

  /// Predicts the runs anew, as the calls below need.
  const PredictionErrors& predict(bool jacobians);

  /// Moves the noise on. Returns whether it has settled.
  bool tune_noise();

  /// The objective is twice the negative log-posterior:
  ///
  ///     weight * loss + other + sum of ((value - centre) / spread)^2 / relevance.
  struct Objective {
    fit::NormalEquations errors;  ///< of the predictions, without their weight
    double weight;
    fit::NormalEquations other;  ///< what other data say
  };

  /// One Levenberg-Marquardt step, which may raise the objective by `allowance`. Returns the share
  /// of it that was removed, or nothing if no step was found.
  std::optional<double> descend(const Objective& objective, double allowance = 0.0);

 private:
  struct Candidate {
    Vector values;
    PredictionErrors predictions;
    double objective;
    double predicted_gain;
  };

  [[nodiscard]] Candidate corrected_step(const Objective& objective, double damping,
                                         double before) const;
  [[nodiscard]] Candidate step_from(const Objective& objective, const Vector& start,
                                    const fit::NormalEquations& normal, double damping) const;
  [[nodiscard]] double value_of(const Objective& objective, const PredictionErrors& predictions,
                                const Vector& values) const;
  [[nodiscard]] double penalty(const Vector& values) const;
  [[nodiscard]] Vector step_to(const Vector& values) const;

  const Predictor& predictor_;
  const Scales& scales_;
  std::span<const Trajectory> runs_;
  Fit& fit_;
  PredictionErrors predictions_;
};

}  // namespace etude::learn
