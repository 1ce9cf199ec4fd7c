#pragma once

#include <span>

#include "etude/learn/fit.hpp"

namespace etude::learn {

/// A fit's errors on held-out stretches, through which it runs on its own. Each begins at the
/// estimate that the samples before it give. It views all but the fit.
class FreeRuns {
 public:
  FreeRuns(const Predictor& predictor, const Fit& fit, const Dataset& data, const Scales& scales);

  /// Mean squares over each sensor's variance: a row for each fold, and 0 where there is no sample.
  /// The stretches have at most so many segments.
  [[nodiscard]] Matrix errors(int segments, bool held_out = true) const;

  /// The same through whole runs.
  [[nodiscard]] const Matrix& whole() const { return whole_; }

  /// Whether those explain most of what each sensor saw. Chaos or drift end that on long stretches.
  [[nodiscard]] static bool predict(const Matrix& errors);

  /// As fitted, the logarithm of the errors through whole runs over that on stretches of a quarter
  /// of the length.
  [[nodiscard]] double growth() const;

  /// Likewise for each sensor, of how the two differ in their response to an offset of the
  /// controls.
  [[nodiscard]] Vector disagreement(const FreeRuns& other, int segments) const;

  [[nodiscard]] bool are_episodes() const { return data_->are_episodes(); }
  [[nodiscard]] int longest() const { return longest_; }    ///< run, in segments
  [[nodiscard]] int segments() const { return segments_; }  ///< in all

 private:
  /// The visible states through the segments from `first` to before `last`.
  [[nodiscard]] Matrix simulated(const Vector& values, const Vector& start, const Trajectory& log,
                                 int first, int last) const;
  [[nodiscard]] Matrix response(int run, int segments) const;
  [[nodiscard]] Vector values_towards(int fold) const;
  [[nodiscard]] Vector variances() const;
  void add_stretch(int run, int first, int last, int fold, bool held_out, Matrix& squares,
                   Matrix& counts) const;

  const Predictor* predictor_;
  Vector values_;
  Matrix shifts_;
  const Dataset* data_;
  const Scales* scales_;
  PredictionErrors filtered_;
  std::vector<PredictionErrors> shifted_;  ///< the same a little way towards each fold's values
  int longest_ = 0;
  int segments_ = 0;
  Matrix whole_;
};

/// The mean by which the logarithm of the errors through whole runs is lower in `rival`.
double gain_of(const FreeRuns& rival, const FreeRuns& other);

/// The first of the candidates that no later one clearly beats, on the longest stretches that
/// either of the two predicts. One that diverges where the first does not is out.
std::size_t best_of(std::span<const FreeRuns> candidates);

}  // namespace etude::learn
