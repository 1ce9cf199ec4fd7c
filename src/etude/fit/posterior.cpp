#include "etude/fit/posterior.hpp"

#include <cmath>
#include <utility>

#include "etude/base/random.hpp"
#include "etude/base/threads.hpp"

// The equations are for z = d - mean, of the informed unknowns alone, since it is 0 for the others:
//
//     (J' J + precision + damping) z = J' errors - (J' J + damping) mean.

namespace etude::fit {
namespace {

/// Rounding in J' J of exact data can outweigh the prior, so its diagonal grows by this share.
constexpr double gram_rounding = 1e-13;

/// Each solve factorises hundreds of unknowns, and a bound that three have not found can wait for
/// the next step. A smaller excess than the tolerance is not worth a solve.
constexpr BoundedStepOptions few_solves{.most_solves = 3, .tolerance = 1e-7};

Vector symmetric_times(const Matrix& lower, const Vector& x) {
  return lower.selfadjointView<Eigen::Lower>() * x;
}

std::vector<int> informed_by(const NormalEquations& normal, const Prior& prior) {
  std::vector<int> unknowns;
  for (int i = 0; i < prior.mean.size(); ++i) {
    if (std::isfinite(prior.precision[i]) && normal.gram(i, i) > 0.0) unknowns.push_back(i);
  }
  return unknowns;
}

Matrix left_side(const NormalEquations& normal, const Prior& prior,
                 const std::vector<int>& informed, double damping) {
  Matrix system = normal.gram(informed, informed);
  system.diagonal() *= 1 + gram_rounding;
  system.diagonal().array() += prior.precision(informed).array() + damping;
  return system;
}

Vector right_side(const NormalEquations& normal, const Prior& prior,
                  const std::vector<int>& informed, double damping) {
  const Vector all =
      normal.moment - symmetric_times(normal.gram, prior.mean) - damping * prior.mean;
  return all(informed);
}

}  // namespace

NormalEquations::NormalEquations(Eigen::Index unknowns)
    : gram(Matrix::Zero(unknowns, unknowns)), moment(Vector::Zero(unknowns)) {}

void NormalEquations::add(const base::MatrixView& jacobian, const Vector& errors, double weight) {
  base::add_outer_product(gram, jacobian, weight);
  moment += weight * base::times_vector(jacobian, errors);
  squares += weight * errors.squaredNorm();
}

void NormalEquations::add(const NormalEquations& other, double weight) {
  gram += weight * other.gram;
  moment += weight * other.moment;
  squares += weight * other.squares;
}

double NormalEquations::squares_after(const Vector& step) const {
  return squares + step.dot(symmetric_times(gram, step) - 2 * moment);
}

void NormalEquations::take_step(const Vector& step) {
  squares = squares_after(step);
  moment -= symmetric_times(gram, step);
}

NormalEquations sum_of(const Folds& folds, double weight) {
  NormalEquations sum(folds.front().moment.size());
  for (const NormalEquations& fold : folds) sum.add(fold, weight);
  return sum;
}

Posterior::Posterior(const NormalEquations& normal, Prior prior)
    : prior_(std::move(prior)),
      informed_(informed_by(normal, prior_)),
      right_(right_side(normal, prior_, informed_, 0.0)),
      factor_(left_side(normal, prior_, informed_, 0.0)) {}

Vector Posterior::mean() const {
  Vector result = prior_.mean;
  if (factor_.ok()) result(informed_) += factor_.solve(right_);
  return result;
}

Vector Posterior::variances() const {
  Vector result = prior_.precision.cwiseInverse();
  if (factor_.ok()) result(informed_) = factor_.inverse_root().colwise().squaredNorm().transpose();
  return result;
}

// With the precision L L', white noise times the inverse of L has the posterior's covariance.
Matrix Posterior::draws(int count) const {
  base::Random random(0, 0, "posterior");
  Matrix white(count, prior_.mean.size());
  for (double& value : std::span(white.data(), white.size())) value = random.normal();
  Matrix result = white * prior_.precision.cwiseInverse().cwiseSqrt().asDiagonal();
  if (factor_.ok()) {
    result(Eigen::all, informed_) =
        base::times(Matrix(white(Eigen::all, informed_)), factor_.inverse_root());
  }
  return result;
}

BoundedStep bounded_mode(const NormalEquations& normal, const Prior& prior, double damping,
                         const Box& box) {
  const std::vector<int> informed = informed_by(normal, prior);
  const Vector mean = prior.mean(informed);
  const std::optional<BoundedStep> found = bounded_step(
      left_side(normal, prior, informed, damping), right_side(normal, prior, informed, damping),
      {box.lowest(informed) - mean, box.highest(informed) - mean}, few_solves);
  BoundedStep result{prior.mean, Eigen::ArrayX<bool>::Zero(prior.mean.size())};
  result.step(informed) += found ? found->step : -mean;
  if (found) result.held(informed) = found->held;
  return result;
}

Matrix held_out_steps(const Folds& folds, const Prior& prior) {
  const NormalEquations all = sum_of(folds);
  Matrix steps(folds.size(), prior.mean.size());
  parallel_for(folds.size(), [&](std::size_t fold) {
    NormalEquations others = all;
    others.add(folds[fold], -1.0);
    steps.row(static_cast<Eigen::Index>(fold)) = Posterior(others, prior).mean();
  });
  return steps;
}

}  // namespace etude::fit
