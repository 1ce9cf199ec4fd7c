#pragma once

#include <span>
#include <vector>

#include "etude/fit/posterior.hpp"
#include "etude/learn/innovations.hpp"
#include "etude/learn/runs.hpp"

namespace etude::learn {

/// A model's whitened errors of prediction on each of the runs that it is fitted to.
class PredictionErrors {
 public:
  PredictionErrors() = default;
  PredictionErrors(const Predictor& predictor, const Vector& values, const Noise& noise,
                   std::span<const Trajectory> runs, bool jacobians = false);

  /// At other values of the coefficients, with the Kalman gains and the weights of `near`. That is
  /// far quicker.
  PredictionErrors(const PredictionErrors& near, const Predictor& predictor, const Vector& values,
                   std::span<const Trajectory> runs);

  [[nodiscard]] const std::vector<Innovations>& runs() const { return runs_; }
  [[nodiscard]] std::vector<double> misfits() const;

  /// For each run, whether it fits so badly that it has next to no weight.
  [[nodiscard]] std::vector<bool> doubtful() const;

  /// The weighted sum of the runs' losses. A run that fits far worse than the median counts only as
  /// much as a poor one would, so that a diverged episode or a bad log cannot outweigh the rest.
  [[nodiscard]] double loss() const;

  /// The negative log-likelihood for each error: but for a constant, their mean logarithm.
  [[nodiscard]] double unlikelihood() const;

  /// Noise that makes the runs likelier than `noise` does.
  [[nodiscard]] Noise likelier(Noise noise) const;

  struct Dependence {
    double squares;      ///< the sum of them, in the state that has the most
    double correlation;  ///< how many errors count as one, since they follow each other
  };
  [[nodiscard]] Dependence dependence(const Dataset& data) const;

  /// Whether the runs' controls answer these errors, as feedback does. Segments must be one step.
  [[nodiscard]] bool are_answered(std::span<const Trajectory> runs) const;

  /// For each fold. The errors must have their Jacobians, of coefficients in units of their spread.
  [[nodiscard]] fit::Folds normal_equations(const Dataset& data) const;

  /// `J' errors`, with this Jacobian and the errors at other values of the coefficients.
  [[nodiscard]] Vector moment(const PredictionErrors& other) const;

 private:
  std::vector<Innovations> runs_;
  std::vector<double> weights_;
};

}  // namespace etude::learn
