#pragma once

#include <span>
#include <vector>

#include "etude/base/dense.hpp"
#include "etude/fit/bounded_step.hpp"

// Linear least squares for a step d of the unknowns, under a Gaussian prior:
//
//     minimise  |errors - J d|^2 + sum precision (d - mean)^2 + damping |d|^2.

namespace etude::fit {

/// Rows of errors and of their Jacobian J, summed up.
struct NormalEquations {
  explicit NormalEquations(Eigen::Index unknowns);

  /// `jacobian` has a row for each unknown.
  void add(const base::MatrixView& jacobian, const Vector& errors, double weight);
  void add(const NormalEquations& other, double weight);

  /// The sum of squares that a step would leave.
  [[nodiscard]] double squares_after(const Vector& step) const;

  /// Makes them those of the errors that this step would leave.
  void take_step(const Vector& step);

  Matrix gram;    ///< J' J, in the lower triangle
  Vector moment;  ///< J' errors
  double squares = 0.0;
};

/// Parts of the data that can each be held out.
using Folds = std::vector<NormalEquations>;

NormalEquations sum_of(const Folds& folds, double weight = 1.0);

struct Prior {
  Vector mean;
  Vector precision;  ///< an infinite one holds its unknown at the mean, and costs no work
};

/// The Gaussian posterior of the step, with no bounds.
class Posterior {
 public:
  Posterior(const NormalEquations& normal, Prior prior);

  /// The likeliest step. It is the prior's if the equations could not be solved.
  [[nodiscard]] Vector mean() const;

  [[nodiscard]] Vector variances() const;

  /// Random deviations from the mean, a row each. The same posterior always gives the same.
  [[nodiscard]] Matrix draws(int count) const;

 private:
  Prior prior_;
  std::vector<int> informed_;  ///< the unknowns that are free, and that the errors depend on
  Vector right_;
  base::Cholesky factor_;
};

/// The likeliest step within `box`. Free unknowns stay if the equations could not be solved.
BoundedStep bounded_mode(const NormalEquations& normal, const Prior& prior, double damping,
                         const Box& box);

/// Cross-validation. A row for each fold: the likeliest step if that fold is left out.
Matrix held_out_steps(const Folds& folds, const Prior& prior);

}  // namespace etude::fit
