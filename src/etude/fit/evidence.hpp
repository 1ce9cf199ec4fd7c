#pragma once

#include <vector>

#include "etude/fit/posterior.hpp"

// The marginal likelihood of a linear model, as groups of its unknowns enter and leave it.

namespace etude::fit {

/// What the data say of one group, with the rest of the model free to adjust. Along each of its
/// principal directions the group has the information s and the score q. Then
///
///     log p(data | group ~ N(0, v I)) - log p(data | group = 0)
///         = sum of (q^2 v / (1 + v s) - log(1 + v s)) / 2.
struct GroupEvidence {
  Vector information;
  Vector score;

  [[nodiscard]] double log_bayes_factor(double variance) const;

  /// The prior variance with the most evidence, to a factor of two.
  [[nodiscard]] double best_variance(double least, double most) const;
};

/// Stepwise regression by the sweep operator. At first no unknown is in the model, and all are 0.
class StepwiseModel {
 public:
  explicit StepwiseModel(const NormalEquations& normal);

  /// Frees these unknowns under their part of the prior.
  void include(const std::vector<int>& unknowns, const Prior& prior);

  /// Returns to 0 a group that was included with this variance about 0.
  void exclude(const std::vector<int>& group, double variance);

  /// For a group that is not in the model.
  [[nodiscard]] GroupEvidence evidence_for(const std::vector<int>& group) const;

  /// For one that was included with this variance about `mean`, from which it is then measured.
  [[nodiscard]] GroupEvidence evidence_of(const std::vector<int>& group, double variance,
                                          const Vector& mean) const;

  /// The posterior mean of an unknown in the model. For another, the way that the errors pull it.
  [[nodiscard]] double pull(int unknown) const { return swept_(unknown, swept_.cols() - 1); }

 private:
  void sweep(const std::vector<int>& unknowns, double sign);

  Matrix swept_;  ///< [J' J, J' errors] and its transpose, swept on the unknowns in the model
};

}  // namespace etude::fit
