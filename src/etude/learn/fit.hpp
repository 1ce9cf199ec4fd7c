#pragma once

#include <span>

#include "etude/learn/innovations.hpp"

namespace etude::learn {

/// What is known of a Structure's coefficients.
struct Fit {
  Vector values;
  Vector centres;    ///< where the prior pulls them
  Vector relevance;  ///< for each group, its prior's variance over that in the Structure
  Noise noise;
  ModelLevel level = ModelLevel::nominal;  ///< coefficients beyond it stay at their centres
  double tempering = 1.0;  ///< divides the log-likelihood: so many errors count as one
  double damping = 1e-7;   ///< of the next step, as a share of the typical curvature
  bool anchored = false;   ///< the centres are an earlier fit, to be left only with reason

  /// Values that predict free runs better, if any were found since the last refinement.
  Vector preferred = {};
  [[nodiscard]] const Vector& predicting() const {
    return preferred.size() > 0 ? preferred : values;
  }

  // As of the last refinement.
  double held_out = 0.0;  ///< the negative log-likelihood of an error that was not fitted to
  double errors = 0.0;    ///< how many errors that is the mean of
  Vector use;             ///< for each group, how many coefficients the data determine in effect
  Vector low;             ///< the 95% interval of each declared coefficient
  Vector high;
  std::vector<double> misfits;  ///< of each run; this alone is not stored
};

/// A fit that has seen no data.
Fit first_fit(const Predictor& predictor, const Scales& scales);

/// Tunes the noise alone, and gives the runs' negative log-likelihood for each error.
double tune_noise(const Predictor& predictor, const Scales& scales,
                  std::span<const Trajectory> runs, int rounds, Fit& fit);

/// Takes up to `steps` Gauss-Newton steps. Along the way it tunes the noise and the groups'
/// relevance by their likelihood, and picks the level and the tempering by the error on held-out
/// runs. A `fresh` fit is far from the answer, so it climbs the levels before it picks.
void refine(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
            int steps, bool fresh, Fit& fit);

}  // namespace etude::learn
