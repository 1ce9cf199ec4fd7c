#pragma once

#include <span>

#include "etude/learn/prediction_errors.hpp"

namespace etude::learn {

/// No state is taken to be known better than this share of its spread.
inline constexpr double resolution = 1e-6;

/// The posterior of a Structure's coefficients: Laplace's approximation about its mode.
struct Fit {
  Vector values;
  Vector relevance;  ///< for each group, its prior's variance in spreads; 0 leaves the group out
  Noise noise;
  double tempering = 1.0;  ///< divides the log-likelihood: so many errors count as one
  double damping = 1e-7;   ///< of the next step, as a share of the typical curvature

  bool polishing = true;  ///< refining it by free runs has not proved to be a waste of time

  // As of the last refinement.
  Vector support;  ///< for each group in use, its evidence over what it takes to be named
  /// For each parameter of the given formulas: what the added parts stand in for of it, and the 95%
  /// interval of its value with or without that.
  Vector borrowed;
  Vector low;
  Vector high;

  /// Deviations of the values that the data allow, a row each, with the groups that were left out.
  /// There are none before the first refinement, and that alone begins its search afresh.
  Matrix draws;

  // These are not stored.
  Matrix shifts = {};        ///< for each fold, how the values would change without it
  double correlation = 1.0;  ///< how many errors follow each other
  double held_out = 0.0;     ///< the negative log-likelihood of an error that was not fitted to

  [[nodiscard]] bool begun() const { return noise.process.size() > 0; }
  [[nodiscard]] bool refined() const { return draws.rows() > 0; }
};

/// A fit that has seen no data.
Fit first_fit(const Predictor& predictor, const Scales& scales);

/// Tunes the noise alone, and gives the runs' negative log-likelihood for each error.
double tune_noise(const Predictor& predictor, const Scales& scales,
                  std::span<const Trajectory> runs, int rounds, Fit& fit);

/// Takes up to `steps` Gauss-Newton steps on the errors of short predictions. Along the way it
/// tunes the noise, and lets groups in and out by their evidence. Returns the tempered equations
/// about the result.
fit::Folds refine(const Predictor& predictor, const Scales& scales, const Dataset& data, int steps,
                  Fit& fit);

/// Errors that are too slow to show in a short prediction add up when the model runs free. This
/// weighs free runs in beside the `short_folds` from refine(), in up to `steps` steps.
Fit refined_by_free_runs(const Predictor& predictor, const Scales& scales, const Dataset& data,
                         int steps, fit::Folds short_folds, const Fit& fit);

}  // namespace etude::learn
