#pragma once

#include <memory>
#include <vector>

#include "etude/learn/predictor.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::learn {

/// What a model does not explain, as variances.
struct Noise {
  Vector process;      ///< of each visible state in one step
  Vector measurement;  ///< of each visible state's sensor
  Vector start;  ///< of each state, where the first sample lacks it; but hidden states begin an
                 ///< episode as `[starts]` says

  /// Whether the model is taken to be right, so that it runs free. `start` then holds for
  /// measured states too, and `measurement` takes up all the error.
  [[nodiscard]] bool runs_free() const { return process.isZero(0.0); }
};

/// How the Kalman predictor took in each segment of a run: see innovations.cpp. A matrix is empty
/// where the model gave no numbers.
using Gains = std::vector<Matrix>;

/// In single precision, since one is kept for every run of a fit.
using Jacobian = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A model's errors of prediction on a run, each in units of what the noise leads one to expect.
/// The model runs a segment at a time, from the best estimate that the earlier samples allow. With
/// exact sensors that is the log itself, and with an exact model it is one long simulation.
struct Innovations {
  Vector errors;  ///< one for each segment and visible state; a wild one is scaled down
  /// If asked for: of the predictions, a row for each coefficient in units of its spread.
  Jacobian jacobian;
  std::shared_ptr<const Gains> gains;
  Vector start_error;  ///< of the run's start, as the whole run tells it; not from innovations_near
  Matrix estimates;    ///< of the states as each segment begins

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

/// `run` is at the model's `dt`. A state that its first sample has and its second lacks is a guess.
Innovations innovations_of(const Predictor& predictor, const Predictor::Setting& setting,
                           const Noise& noise, const Trajectory& run, bool jacobian);

/// The same at another setting, with the gains that `near` had. That needs no derivatives, and is
/// the function that the Jacobian is of.
Innovations innovations_near(const Innovations& near, const Predictor& predictor,
                             const Predictor::Setting& setting, const Trajectory& run);

}  // namespace etude::learn
