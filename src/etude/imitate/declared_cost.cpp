#include "etude/imitate/declared_cost.hpp"

#include <algorithm>
#include <array>

#include "etude/plan/views.hpp"
#include "etude/problem/names.hpp"

namespace etude::imitation {
namespace {

constexpr int probed_points = 8;  ///< of the plans, since a term's growth may depend on the others
constexpr double far_ranges = 1e3;  ///< how far a probe goes, in a variable's range along the plans
constexpr std::array probe_distances{-2.0, -1.0, 1.0, 2.0};

/// A term grows if it rises by this many times its size along the plans. A bump or a wave does not.
constexpr double least_growth = 10.0;

/// A weight stays above this share of its given value, so that the minimum stays strict.
constexpr double least_weight = 1e-6;

compile::Function terms_function(const Problem& problem) {
  std::vector<Expression> terms;
  for (const auto* list : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *list) terms.push_back(term.term);
  }
  return {problem, terms, problem::joined({problem.states, problem.controls})};
}

}  // namespace

DeclaredCost::DeclaredCost(const Demonstrator& demonstrator, std::span<const Replay> replays,
                           const Group& group)
    : demonstrator_(&demonstrator),
      function_(terms_function(demonstrator.model().problem())),
      parameters_(vector_of(demonstrator.model().parameters())),
      first_weight_(1 + static_cast<int>(demonstrator.model().problem().parameters.size())) {
  for (const std::string& name : demonstrator.unknowns().names) {
    slots_.push_back(demonstrator.model().parameter_index(name));
  }
  const Eigen::Index variables = demonstrator.variable_scales().size();
  Vector range = Vector::Zero(variables);
  centres_.resize(probed_points, variables + demonstrator.model().table().signals + 1);
  for (int i = 0; i < probed_points; ++i) {
    const int index = group[i % group.size()];
    const Matrix& plan = replays[index].plan;
    range = range.cwiseMax((plan.colwise().maxCoeff() - plan.colwise().minCoeff()).transpose());
    centres_.row(i) = points_of(index, plan).row(i * (plan.rows() - 1) / probed_points);
  }
  range = range.cwiseMax(demonstrator.variable_scales());
  probes_.resize(probed_points * variables * std::ssize(probe_distances), centres_.cols());
  for (Eigen::Index row = 0; row < probes_.rows(); ++row) {
    const Eigen::Index probe = row / std::ssize(probe_distances);
    probes_.row(row) = centres_.row(probe / variables);
    probes_(row, probe % variables) +=
        probe_distances.at(row % probe_distances.size()) * far_ranges * range[probe % variables];
  }
  given_falls_ = falls(demonstrator.unknowns().given);
}

Vector DeclaredCost::parameters_under(const Vector& values) const {
  Vector parameters = parameters_;
  for (int i = 0; i < std::ssize(slots_); ++i) parameters[slots_[i]] = values[i];
  return parameters;
}

Matrix DeclaredCost::points_of(int index, const Matrix& plan) const {
  const Matrix& signals = demonstrator_->evidence().demonstrations[index].signals;
  Matrix points(plan.rows() - 1, plan.cols() + signals.cols() + 1);
  for (Eigen::Index k = 0; k < points.rows(); ++k) {
    points.row(k).head(plan.cols()) = plan.row(k);
    points.row(k).segment(plan.cols(), signals.cols()) =
        signals.row(std::min(k, signals.rows() - 1));
    points(k, points.cols() - 1) = static_cast<double>(k) * parameters_[0];
  }
  return points;
}

DeclaredCost::Along DeclaredCost::along(int term, const Vector& values, int index,
                                        const Matrix& plan) const {
  const Vector parameters = parameters_under(values);
  const double weight = parameters[first_weight_ + term];
  Matrix terms;
  Matrix slopes;
  function_.evaluate(span_of(parameters), points_of(index, plan), terms, &slopes);
  Along result;
  result.values = weight * terms.col(term);
  result.gradients = Matrix::Zero(terms.rows(), plan.cols());
  for (Eigen::Index e = 0; const Entry& entry : function_.pattern()) {
    if (entry.row == term) result.gradients.col(entry.column) = weight * slopes.col(e);
    ++e;
  }
  return result;
}

Matrix DeclaredCost::growth(const Vector& values) const {
  const Vector parameters = parameters_under(values);
  Matrix near;
  Matrix far;
  function_.evaluate(span_of(parameters), centres_, near);
  function_.evaluate(span_of(parameters), probes_, far);
  Matrix result(far.rows() / std::ssize(probe_distances), far.cols());
  for (Eigen::Index term = 0; term < result.cols(); ++term) {
    const double least = least_growth * near.col(term).cwiseAbs().maxCoeff();
    for (Eigen::Index probe = 0; probe < result.rows(); ++probe) {
      const auto at = [&](int i) { return far(probe * std::ssize(probe_distances) + i, term); };
      const double rise = at(0) - at(1) - at(2) + at(3);
      result(probe, term) = std::isfinite(rise) && std::abs(rise) > least ? rise : 0.0;
    }
  }
  return result;
}

Eigen::ArrayX<bool> DeclaredCost::falls(const Vector& values) const {
  const Matrix rises = growth(values);
  const Vector weights = parameters_under(values).segment(first_weight_, rises.cols());
  const auto running = std::ssize(demonstrator_->model().problem().running_cost);
  const auto terminal = rises.cols() - running;
  const Vector on_the_way = rises.leftCols(running).lazyProduct(weights.head(running));
  const Vector at_the_end = rises.rightCols(terminal).lazyProduct(weights.tail(terminal));
  return on_the_way.array() < 0.0 || at_the_end.array() < 0.0;
}

bool DeclaredCost::has_minimum(const Vector& values) const {
  return !(falls(values) && !given_falls_).any();
}

Vector DeclaredCost::floors(const Vector& values) const {
  const Unknowns& unknowns = demonstrator_->unknowns();
  const Matrix rises = growth(values);
  const Vector given = unknowns.admissible(unknowns.given);
  Vector result = unknowns.low;
  for (int i = 0; i < unknowns.size(); ++i) {
    if (unknowns.is_weight[i] == 0.0 || values[i] < 0.0) continue;
    if (rises.col(slots_[i] - first_weight_).maxCoeff() > 0.0)
      result[i] = std::clamp(least_weight * given[i], 0.0, values[i]);
  }
  return result;
}

Vector DeclaredCost::mended(Vector values) const {
  const Unknowns& unknowns = demonstrator_->unknowns();
  const Matrix rises = growth(values);
  const Vector given = unknowns.admissible(unknowns.given);
  const Vector falling = (falls(values) && !given_falls_).cast<double>();
  for (int i = 0; i < unknowns.size(); ++i) {
    if (unknowns.is_weight[i] == 0.0 || values[i] >= 0.0) continue;
    if (rises.col(slots_[i] - first_weight_).dot(falling) > 0.0)
      values[i] = least_weight * std::max(given[i], 0.0);
  }
  return unknowns.admissible(values);
}

}  // namespace etude::imitation
