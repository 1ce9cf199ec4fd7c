#pragma once

#include <span>
#include <vector>

#include "etude/fit/posterior.hpp"
#include "etude/learn/innovations.hpp"

namespace etude::learn {

/// The misfit beyond which a run fits far worse than these do.
double poor_misfit(const std::vector<double>& misfits);

/// A model's whitened errors of prediction on each of the runs that it is fitted to.
class PredictionErrors {
 public:
  PredictionErrors(const Predictor& predictor, const Vector& values, const Noise& noise,
                   std::span<const Trajectory> runs, bool jacobians = false);

  /// At other values of the coefficients, with the Kalman gains of `near`. That is far quicker.
  PredictionErrors(const PredictionErrors& near, const Predictor& predictor, const Vector& values,
                   std::span<const Trajectory> runs);

  [[nodiscard]] const std::vector<Innovations>& runs() const { return runs_; }
  [[nodiscard]] std::vector<double> misfits() const;

  /// 1 for most runs. One that fits far worse than the median counts only as much as a poor one
  /// would, so that a diverged episode or a bad log cannot outweigh the rest.
  [[nodiscard]] std::vector<double> weights() const;

  /// The sum of one figure over the runs.
  [[nodiscard]] double total(double Innovations::*figure, std::span<const double> weights) const;

  /// Noise that makes the runs likelier than `noise` does, and is at least `floor`.
  [[nodiscard]] Noise likelier(const Noise& noise, const Noise& floor) const;

 private:
  friend class Linearisation;

  std::vector<Innovations> runs_;
};

/// A model's errors on the runs, to first order in its coefficients, each in units of its spread.
class Linearisation {
 public:
  Linearisation() = default;

  /// It takes the Jacobians out of `predictions`.
  Linearisation(PredictionErrors& predictions, std::span<const double> weights, bool free);

  /// Parts that can each be held out: whole runs; or quarters of the only one, or of a few that are
  /// `free` runs.
  [[nodiscard]] std::span<const fit::NormalEquations> folds() const { return folds_; }

  /// `J' errors` for the errors at other values of the coefficients.
  [[nodiscard]] Vector moment(const PredictionErrors& predictions,
                              std::span<const double> weights) const;

 private:
  std::vector<fit::NormalEquations> folds_;
  std::vector<Jacobian> jacobians_;  ///< of each run
};

}  // namespace etude::learn
