#include "etude/fit/evidence.hpp"

#include <cmath>

// Swept on the unknowns A in the model, with H = (J' J + precision)[A, A], the matrix M becomes
//
//     M[A, A] = -inverse(H),   M[A, r] = inverse(H) M[A, r],
//     M[r, r] = M[r, r] - M[r, A] inverse(H) M[A, r]         for the rest r.
//
// So it holds the posterior of those in the model, and what is left for the others to explain.

namespace etude::fit {
namespace {

/// As in a Posterior, but the many sweeps of one matrix add up their rounding.
constexpr double sweep_rounding = 1e-12;

}  // namespace

double GroupEvidence::log_bayes_factor(double variance) const {
  const Eigen::ArrayXd gain = 1 + variance * information.array();
  return (variance * score.array().square() / gain - gain.log()).sum() / 2;
}

double GroupEvidence::best_variance(double least, double most) const {
  double best = most;
  double highest = log_bayes_factor(most);
  for (int halvings = 1; std::ldexp(most, -halvings) >= least; ++halvings) {
    const double variance = std::ldexp(most, -halvings);
    if (const double factor = log_bayes_factor(variance); factor > highest) {
      highest = factor;
      best = variance;
    }
  }
  return best;
}

StepwiseModel::StepwiseModel(const NormalEquations& normal) {
  const Eigen::Index size = normal.moment.size();
  Matrix lower = Matrix::Zero(size + 1, size + 1);
  lower.topLeftCorner(size, size) = normal.gram;
  lower.diagonal() *= 1 + sweep_rounding;
  lower.row(size).head(size) = normal.moment;
  swept_ = lower.selfadjointView<Eigen::Lower>();
}

void StepwiseModel::include(const std::vector<int>& unknowns, const Prior& prior) {
  const Eigen::Index last = swept_.cols() - 1;
  for (const int i : unknowns) {
    swept_(i, i) += prior.precision[i];
    swept_(last, i) = swept_(i, last) += prior.precision[i] * prior.mean[i];
  }
  sweep(unknowns, 1.0);
}

void StepwiseModel::exclude(const std::vector<int>& group, double variance) {
  sweep(group, -1.0);
  for (const int i : group) swept_(i, i) -= 1 / variance;
}

// A sign of -1 undoes the sweep. The inverse enters by its root, which halves the digits lost.
void StepwiseModel::sweep(const std::vector<int>& unknowns, double sign) {
  if (unknowns.empty()) return;
  const Matrix root = base::Cholesky(sign * swept_(unknowns, unknowns)).inverse_root();
  const Matrix half = base::times(root, Matrix(swept_(unknowns, Eigen::all)));
  swept_ -= sign * base::transposed_times(half, half);
  const Matrix rows = base::transposed_times(root, half);
  swept_(unknowns, Eigen::all) = rows;
  swept_(Eigen::all, unknowns) = rows.transpose();
  swept_(unknowns, unknowns) = -sign * base::transposed_times(root, root);
}

GroupEvidence StepwiseModel::evidence_for(const std::vector<int>& group) const {
  const auto [values, vectors] = base::spectrum_of(swept_(group, group));
  return {values.cwiseMax(0.0),
          base::times_vector(vectors.transpose(), swept_(group, swept_.cols() - 1))};
}

GroupEvidence StepwiseModel::evidence_of(const std::vector<int>& group, double variance,
                                         const Vector& mean) const {
  const auto [variances, vectors] = base::spectrum_of(-swept_(group, group));
  const Vector offsets = swept_(group, swept_.cols() - 1) - mean(group);
  return {(variances.array().inverse() - 1 / variance).max(0.0),
          base::times_vector(vectors.transpose(), offsets).cwiseQuotient(variances)};
}

}  // namespace etude::fit
