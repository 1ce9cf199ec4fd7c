#pragma once

#include "etude/learn/predictor.hpp"

namespace etude {

/// What a model does not explain, as variances.
struct Noise {
  Vector process;      ///< of each visible state in one step
  Vector measurement;  ///< of each visible state's sensor
  Vector start;  ///< of each state, where the first sample lacks it; but hidden states begin an
                 ///< episode as `[starts]` says
};

/// A model's errors of prediction on a run, each in units of what the noise leads one to expect.
/// The model runs a stretch at a time, from the best estimate that the earlier samples allow. With
/// exact sensors that is the log itself, and with an exact model it is one long simulation.
struct Innovations {
  Vector errors;    ///< one for each stretch and visible state; a wild one is scaled down
  Matrix jacobian;  ///< if asked for: of the predictions, a row for each coefficient

  double count = 0.0;   ///< of the errors that were measured
  double loss = 0.0;    ///< their sum of squares, growing only slowly with a wild one
  double volume = 0.0;  ///< the log determinant of their covariance

  /// For each variance, the squared score that was seen and the one that it predicts. At the most
  /// likely variance the two are equal.
  Noise seen;
  Noise expected;

  /// About 1 for a run that the model explains as well as its noise says.
  [[nodiscard]] double misfit() const { return count > 0.0 ? loss / count : 0.0; }
};

/// `run` is at the model's `dt`. With `jacobian`, the noise's scores are left out.
Innovations innovations_of(const Predictor& predictor, const Predictor::Setting& setting,
                           const Noise& noise, const Trajectory& run, bool jacobian);

}  // namespace etude
