#pragma once

#include <span>

#include "etude/learn/fit.hpp"

// A fit is made of short predictions, each corrected by the data. Errors that are too slow to show
// in those add up when the model runs free. So free runs judge the fits, and refine them: this is
// the output-error method, which is the same likelihood without process noise.

namespace etude::learn {

/// Values of the coefficients, judged on stretches that the model runs through on its own.
struct FreeRun {
  Fit fit;

  /// The negative log-likelihood for each error: but for a constant, the mean logarithm of the
  /// sensors' rms errors. It is infinite if the model diverges.
  double loss = infinity;

  /// Whether it explains most of what each sensor saw. Chaos or drift end that on long stretches.
  bool predicts = false;
};

FreeRun judge_free_run(const Predictor& predictor, const Scales& scales,
                       std::span<const Trajectory> stretches, Fit fit);

/// Fits the coefficients to those runs. The loss is then that on parts that were held out.
FreeRun refine_free_run(const Predictor& predictor, const Scales& scales,
                        std::span<const Trajectory> stretches, FreeRun start);

}  // namespace etude::learn
