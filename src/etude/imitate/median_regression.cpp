#include "etude/imitate/median_regression.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/base/dense.hpp"
#include "etude/base/statistics.hpp"

namespace etude::imitation {
namespace {

constexpr double rounding_share = 0.05;  ///< of the median m; more makes the fit a mean
constexpr int median_passes = 3;         ///< of reweighting; the fit's next step goes on from there
constexpr std::size_t most_folds = 8;    ///< each is then fitted to seven eighths or more

Vector step_for(const Matrix& sum, const StepPenalty& penalty) {
  const Eigen::Index size = penalty.gradient.size();
  const Vector right = -sum.col(size).head(size) - penalty.gradient;
  const auto found = fit::bounded_step(sum.topLeftCorner(size, size) + penalty.matrix, right,
                                       fit::binding(penalty.box, right));
  return found ? found->step : Vector::Zero(size);
}

}  // namespace

MedianRegression::MedianRegression(std::span<const Matrix> normals) : normals_(normals) {
  std::vector<double> misfits;
  for (const Matrix& normal : normals) {
    if (normal.size() == 0) continue;
    size_ = normal.rows() - 1;
    misfits.push_back(normal(size_, size_));
  }
  rounding_ = rounding_share * base::upper_median(misfits) + std::numeric_limits<float>::min();
}

double MedianRegression::cost(double misfit) const { return std::sqrt(misfit + rounding_); }

double MedianRegression::misfit(std::size_t i, const Vector& step) const {
  Vector point(size_ + 1);
  point << step, 1.0;
  return std::max(point.dot(base::times_vector(normals_[i], point)), 0.0);
}

double MedianRegression::cost_after(const Vector& step) const {
  double total = 0.0;
  for (std::size_t i = 0; i < normals_.size(); ++i) {
    if (normals_[i].size() > 0) total += cost(misfit(i, step));
  }
  return total;
}

Matrix MedianRegression::weighted_sum(const Vector& step) const {
  Matrix sum = Matrix::Zero(size_ + 1, size_ + 1);
  for (std::size_t i = 0; i < normals_.size(); ++i) {
    if (normals_[i].size() > 0) sum += (1 / cost(misfit(i, step))) * normals_[i];
  }
  return sum;
}

double MedianRegression::usual_curvature(Eigen::Index first, Eigen::Index count) const {
  std::vector<double> each;
  for (const Matrix& normal : normals_) {
    if (normal.size() == 0) continue;
    each.push_back(normal.diagonal().segment(first, count).mean() / cost(normal(size_, size_)));
  }
  return static_cast<double>(each.size()) * base::upper_median(each);
}

Vector MedianRegression::step(const StepPenalty& penalty) const {
  Vector result = Vector::Zero(size_);
  for (int pass = 0; pass < median_passes; ++pass) result = step_for(weighted_sum(result), penalty);
  return result;
}

std::vector<Vector> MedianRegression::fold_steps(const StepPenalty& penalty) const {
  const Vector whole = step(penalty);
  const std::size_t folds = std::min(most_folds, normals_.size());
  std::vector<Matrix> sums(folds, Matrix::Zero(size_ + 1, size_ + 1));
  for (std::size_t i = 0; i < normals_.size(); ++i) {
    if (normals_[i].size() > 0) sums[i % folds] += (1 / cost(misfit(i, whole))) * normals_[i];
  }
  std::vector<Vector> steps;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Matrix others = Matrix::Zero(size_ + 1, size_ + 1);
    for (std::size_t other = 0; other < folds; ++other) {
      if (other != fold) others += sums[other];
    }
    steps.push_back(step_for(others, penalty));
  }
  return steps;
}

double MedianRegression::held_out_error(const StepPenalty& penalty) const {
  const std::vector<Vector> steps = fold_steps(penalty);
  double total = 0.0;
  for (std::size_t i = 0; i < normals_.size(); ++i) {
    if (normals_[i].size() > 0) total += std::sqrt(misfit(i, steps[i % steps.size()]));
  }
  return total;
}

}  // namespace etude::imitation
