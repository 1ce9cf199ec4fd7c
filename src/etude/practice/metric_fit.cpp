#include "etude/practice/metric_fit.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace etude {
namespace {

/// The least `x' H x / 2 - g' x` with `x >= floor`, by coordinate descent from `x`.
Vector bounded_minimum(const Matrix& hessian, const Vector& g, const Vector& floor, Vector x) {
  for (int sweep = 0; sweep < 2000; ++sweep) {
    double gain = 0.0;
    for (Eigen::Index i = 0; i < x.size(); ++i) {
      if (hessian(i, i) <= 0) continue;
      const double next = std::max(floor[i], x[i] + (g[i] - hessian.row(i).dot(x)) / hessian(i, i));
      gain += hessian(i, i) * (next - x[i]) * (next - x[i]);
      x[i] = next;
    }
    if (gain < 1e-12) break;
  }
  return x;
}

/// Gauss-Newton on `log J = sqrt(w_g' s) + rise_g + bias`, where g is the number of missing ranks.
/// The unknowns are, for each g, its weights and its rise; that of g = 0 stands for the bias.
class MetricRegression {
 public:
  MetricRegression(const MetricTrials& trials, const Vector& scale, int levels)
      : trials_(trials),
        squares_(trials.squares * scale.asDiagonal()),
        width_(scale.size()),
        levels_(levels) {}

  [[nodiscard]] Eigen::Index weights_at(int level) const { return level * (width_ + 1); }
  [[nodiscard]] Eigen::Index rise_at(int level) const { return weights_at(level) + width_; }

  [[nodiscard]] Vector solve() const {
    // A weight of exactly 0 would make the search blind to a coordinate.
    Vector floor = Vector::Constant(weights_at(levels_), 1e-3);
    Vector x = Vector::Ones(floor.size());
    for (int level = 0; level < levels_; ++level) floor[rise_at(level)] = x[rise_at(level)] = 0.0;
    floor[rise_at(0)] = -std::numeric_limits<double>::infinity();
    double error = squared_error(x);
    for (int iteration = 0; iteration < 50; ++iteration) {
      Vector step = newton_point(x, floor) - x;
      for (int halvings = 0; halvings < 30 && !(squared_error(x + step) < error); ++halvings)
        step /= 2;
      const double before = std::exchange(error, squared_error(x += step));
      if (!(before - error > 1e-9 * before)) break;
    }
    return x;
  }

 private:
  [[nodiscard]] double start_distance(const Vector& x, Eigen::Index trial) const {
    return std::sqrt(
        squares_.row(trial).dot(x.segment(weights_at(trials_.missing_ranks[trial]), width_)));
  }

  [[nodiscard]] double squared_error(const Vector& x) const {
    double sum = 0.0;
    for (Eigen::Index trial = 0; trial < squares_.rows(); ++trial) {
      const int level = trials_.missing_ranks[trial];
      const double distance =
          start_distance(x, trial) + (level > 0 ? x[rise_at(level)] : 0.0) + x[rise_at(0)];
      sum += std::pow(distance - trials_.log_costs[trial], 2);
    }
    return sum;
  }

  // About weights with the distance d, `sqrt(w' s)` is `d / 2 + w' s / (2 d)`.
  [[nodiscard]] Vector newton_point(const Vector& x, const Vector& floor) const {
    Matrix hessian = Matrix::Zero(x.size(), x.size());
    Vector g = Vector::Zero(x.size());
    std::vector<std::pair<Eigen::Index, double>> row;
    for (Eigen::Index trial = 0; trial < squares_.rows(); ++trial) {
      const int level = trials_.missing_ranks[trial];
      const double distance = std::max(start_distance(x, trial), 1e-12);
      row = {{rise_at(0), 1.0}};
      if (level > 0) row.emplace_back(rise_at(level), 1.0);
      for (Eigen::Index i = 0; i < width_; ++i) {
        row.emplace_back(weights_at(level) + i, squares_(trial, i) / (2 * distance));
      }
      for (const auto& [i, a] : row) {
        g[i] += a * (trials_.log_costs[trial] - distance / 2);
        for (const auto& [j, b] : row) hessian(i, j) += a * b;
      }
    }
    return bounded_minimum(hessian, g, floor, x);
  }

  const MetricTrials& trials_;
  Matrix squares_;
  Eigen::Index width_;
  int levels_;
};

}  // namespace

Metric fit_metric(const MetricTrials& trials, const Metric& prior) {
  const Vector scale = prior.start_weights.row(0);
  const MetricRegression regression(trials, scale, prior.top_rank() + 1);
  const Vector x = regression.solve();
  const Eigen::ArrayXd varies = (trials.squares.colwise().sum().array() > 0).cast<double>();
  Metric metric = prior;
  metric.bias = x[regression.rise_at(0)];
  for (int level = 0; level <= prior.top_rank(); ++level) {
    const Eigen::ArrayXd weights = x.segment(regression.weights_at(level), scale.size());
    const double mean = varies.sum() > 0 ? (weights * varies).sum() / varies.sum() : 1.0;
    metric.start_weights.row(level) = (varies > 0).select(weights, mean) * scale.array();
    metric.rank_weights[level] = level > 0 ? x[regression.rise_at(level)] / level : 0.0;
  }
  return metric;
}

}  // namespace etude
