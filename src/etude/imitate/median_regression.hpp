#pragma once

#include <span>
#include <vector>

#include "etude/fit/bounded_step.hpp"

// A demonstration's mean squared error after a step d is, to first order in its plan,
//
//     m(d) = [d; 1]' G [d; 1],    with its normal matrix G = [J e]' [J e] / n.
//
// These minimise the sum of sqrt(m), which makes a fit the geometric median of the demonstrations.
// An empty G is a demonstration that does not count.

namespace etude::imitation {

/// Adds `d' matrix d / 2 + gradient' d` to that sum, and keeps d within the box.
struct StepPenalty {
  Matrix matrix;
  Vector gradient;
  fit::Box box;
};

class MedianRegression {
 public:
  /// It views them. At least one is not empty.
  explicit MedianRegression(std::span<const Matrix> normals);

  /// A demonstration's part of the sum, for its `m`.
  [[nodiscard]] double cost(double misfit) const;

  /// The sum after a step.
  [[nodiscard]] double cost_after(const Vector& step) const;

  /// The sum of the G, each weighted by the slope of its cost after a step.
  [[nodiscard]] Matrix weighted_sum(const Vector& step) const;

  /// The number of demonstrations times the weighted median one's curvature, by each unknown's mean
  /// over a range of them.
  [[nodiscard]] double usual_curvature(Eigen::Index first, Eigen::Index count) const;

  /// By iteratively reweighted least squares.
  [[nodiscard]] Vector step(const StepPenalty& penalty) const;

  /// For each fold, the step without the demonstrations `i` that have `i % folds` equal to it.
  [[nodiscard]] std::vector<Vector> fold_steps(const StepPenalty& penalty) const;

  /// The sum of sqrt(m), with each demonstration after its own fold's step.
  [[nodiscard]] double held_out_error(const StepPenalty& penalty) const;

 private:
  [[nodiscard]] double misfit(std::size_t i, const Vector& step) const;

  std::span<const Matrix> normals_;
  Eigen::Index size_ = 0;
  double rounding_ = 0.0;  ///< added to m, so that no demonstration gains by being met exactly
};

}  // namespace etude::imitation
