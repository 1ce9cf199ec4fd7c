#pragma once

#include <vector>

#include "etude/imitate/intervals.hpp"
#include "etude/imitate/median_regression.hpp"
#include "etude/imitate/predictor.hpp"

namespace etude::imitation {

/// Fits a Predictor's point to demonstrations that no plan matches, as their geometric median. A
/// term's coefficients have a ridge, which held-out demonstrations choose.
class MedianFit {
 public:
  /// `values` are where it begins, with a term's coefficients at zero.
  MedianFit(const Predictor& predictor, Group group, const Vector& values);

  /// Whether any demonstration has a plan. Nothing else may be asked unless one has.
  [[nodiscard]] bool has_plans() const;

  /// Minimises, and leaves out those that stand out. False if it ran out of iterations.
  bool settle();

  /// The share of the error that a term might take away from held-out demonstrations, to first
  /// order about these values. The predictor has no term.
  [[nodiscard]] double promise_of(const SmoothTerm& candidate, const Vector& values) const;

  /// Each demonstration as `etude solve` would predict it, under a fit that has not seen it.
  [[nodiscard]] std::vector<Prediction> held_out() const;

  /// From noise alone, whatever the term's coefficients.
  [[nodiscard]] Intervals intervals() const;

  [[nodiscard]] const Predictor& predictor() const { return predictor_; }
  [[nodiscard]] const Vector& point() const { return point_; }
  [[nodiscard]] const std::vector<Prediction>& predictions() const { return predictions_; }
  [[nodiscard]] const std::vector<TrainingStep>& history() const { return history_; }

  /// Of the group's member: whether it is solved, and does not stand out.
  [[nodiscard]] bool counts(std::size_t member) const { return normals_[member].size() > 0; }

  /// The mean squared error above which a demonstration stands out.
  [[nodiscard]] double most_misfit() const;

 private:
  void take(Vector point, std::vector<Prediction> predictions);
  bool descend();
  void choose_ridge();
  [[nodiscard]] Vector shortened(const Vector& step) const;
  [[nodiscard]] Vector value_curvature(const Matrix& sum) const;
  [[nodiscard]] StepPenalty penalty(const MedianRegression& regression, double damping) const;

  Predictor predictor_;
  Group group_;
  Eigen::Index values_;  ///< how many of the point are the unknowns'
  Vector point_;
  Vector floors_;
  Vector ridge_;  ///< for each of the point; zero for the values
  std::vector<bool> left_out_;
  std::vector<Prediction> predictions_;
  std::vector<Matrix> normals_;
  std::vector<TrainingStep> history_;
};

}  // namespace etude::imitation
