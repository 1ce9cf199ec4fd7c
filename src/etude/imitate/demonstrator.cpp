#include "etude/imitate/demonstrator.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/imitate/attempt.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/values.hpp"

namespace etude::imitation {
namespace {

// A plan is near its demonstration within the sum of these. More saves solves from the
// demonstration, and risks staying in another local minimum.
constexpr double near_spreads = 0.1;
constexpr double near_deviations = 2.0;  ///< of the noise

constexpr double end_begins = 0.9;  ///< as a share of a demonstration's time

/// From a plan this near to its demonstration, the solver will find the demonstration's own local
/// minimum. From further away, the demonstration is the better guess.
bool was_near(const Replay& replay, const Demonstration& demonstration, const Evidence& evidence) {
  const Vector near = near_spreads * evidence.spread + near_deviations * evidence.roughness;
  return replay.solved &&
         (replay.squares.array() <= demonstration.counts.array() * near.array().square()).all();
}

/// Whether a state was measured in the last tenth of the time.
bool is_seen_at_end(const Demonstration& demonstration, int state) {
  const auto late =
      demonstration.position.array() >= end_begins * demonstration.position.maxCoeff();
  return (late && !demonstration.samples.col(state).array().isNaN()).any();
}

}  // namespace

Demonstrator::Demonstrator(const Problem& problem, std::vector<int> end_states,
                           const Unknowns& unknowns, const Evidence& evidence)
    : model_(problem, {.sensitivities = true}),
      unknowns_(&unknowns),
      evidence_(&evidence),
      sensing_(model_.problem()),
      default_start_(model_.complete(make_start(problem))),
      visible_(static_cast<int>(problem.states.size())),
      end_states_(std::move(end_states)),
      values_(unknowns.given),
      bound_slopes_(unknowns.names.size()) {
  for (const std::string& name : unknowns.names) {
    parameter_indices_.push_back(model_.parameter_index(name));
  }
  variable_scales_ = Vector::Ones(model_.table().states + model_.table().controls);
  for (int column = 0; column < evidence.spread.size(); ++column) {
    variable_scales_[variable_of(column)] = evidence.spread[column];
  }
  end_scales_ = ends_of(variable_scales_.transpose());
}

bool Demonstrator::assume(const Vector& values) {
  values_ = values;
  if (!values.allFinite()) return false;
  try {
    for (int i = 0; i < unknowns_->size(); ++i) model_.set(unknowns_->names[i], values[i]);
    for (int i = 0; i < unknowns_->size(); ++i) {
      if (unknowns_->is_weight[i] == 0.0) bound_slopes_[i] = bound_slope(i);
    }
  } catch (const InputError&) {
    return false;
  }
  return true;
}

Demonstrator::BoundSlope Demonstrator::bound_slope(int unknown) {
  if (model_.problem().bounds.empty()) return {};
  constexpr double bound_step = 1e-7;  // of its scale: about the root of the rounding error
  const double size = bound_step * unknowns_->scales(values_)[unknown];
  const double step = values_[unknown] + size <= unknowns_->high[unknown] ? size : -size;
  Problem moved = model_.problem();
  problem::set_value(moved, unknowns_->names[unknown], values_[unknown] + step);
  const std::vector<Range> before = problem::bounds_of(model_.problem());
  const std::vector<Range> after = problem::bounds_of(moved);
  BoundSlope slope{Vector::Zero(std::ssize(before)), Vector::Zero(std::ssize(before))};
  for (int i = 0; i < std::ssize(before); ++i) {
    if (after[i].low != before[i].low) slope.lower[i] = (after[i].low - before[i].low) / step;
    if (after[i].high != before[i].high) slope.upper[i] = (after[i].high - before[i].high) / step;
  }
  return slope.lower.any() || slope.upper.any() ? slope : BoundSlope{};
}

std::vector<Rule> Demonstrator::rules_for(int index) const {
  const auto all = model_.task(default_start_).rules;
  std::vector<Rule> rules(all.begin(), all.end());
  const Demonstration& demonstration = evidence_->demonstrations[index];
  const auto ends = std::span(rules).last(end_states_.size());
  const auto rule_of = [&](int state) {
    return std::ranges::find(end_states_, state) - end_states_.begin();
  };
  for (const int state : end_states_) {
    ends[rule_of(state)].enabled = is_seen_at_end(demonstration, state);
  }
  for (std::size_t first = 0; first < sensing_.quaternions.size(); first += 4) {
    const auto parts = std::span(sensing_.quaternions).subspan(first, 4);
    const auto size = [&](int state) {
      return std::abs(demonstration.samples.bottomRows(1)(0, state));
    };
    const auto rule = rule_of(*std::ranges::max_element(parts, {}, size));
    if (rule < std::ssize(ends)) ends[rule].enabled = false;
  }
  return rules;
}

Vector Demonstrator::ends_of(const Matrix& trajectory) const {
  Vector ends(visible_ + std::ssize(end_states_));
  ends.head(visible_) = trajectory.row(0).head(visible_);
  for (int i = 0; i < std::ssize(end_states_); ++i) {
    ends[visible_ + i] = trajectory(trajectory.rows() - 1, end_states_[i]);
  }
  return ends;
}

Matrix Demonstrator::as_observed(int index) const {
  const Demonstration& demonstration = evidence_->demonstrations[index];
  const Matrix measured = demonstration.on_steps(visible_);
  const Task task = model_.task(default_start_);
  Matrix result = Matrix::Zero(measured.rows(), variable_scales_.size());
  result.leftCols(default_start_.states.size()).rowwise() = default_start_.states.transpose();
  if (!task.guess_controls.empty()) {
    result.rightCols(task.guess_controls.columns).rowwise() = matrix_of(task.guess_controls).row(0);
  }
  for (int column = 0; column < measured.cols(); ++column) {
    if (demonstration.counts[column] > 0) result.col(variable_of(column)) = measured.col(column);
  }
  return result;
}

Matrix Demonstrator::smooth(int index) const {
  const Demonstration& demonstration = evidence_->demonstrations[index];
  const Matrix observed = as_observed(index);

  // A measurement is as sure as its noise, and anything else is known only to its own size.
  constexpr double finest = 2e-3;      // of a spread: surer data would fight a rough model
  constexpr double coarsest = 0.3;     // and rougher ones would be ignored
  constexpr double cost_scale = 1e-3;  // moves no minimum, and keeps the cost near 1
  const Eigen::RowVectorXd loose = (3 * variable_scales_).array().square().inverse();
  Matrix weights = loose.replicate(observed.rows(), 1);
  for (int column = 0; column < demonstration.samples.cols(); ++column) {
    const double spread = evidence_->spread[column];
    const double noise =
        std::clamp(evidence_->roughness[column], finest * spread, coarsest * spread);
    for (Eigen::Index row = 0; row < demonstration.samples.rows(); ++row) {
      if (std::isnan(demonstration.samples(row, column))) continue;
      weights(std::lround(demonstration.position[row]), variable_of(column)) = 1 / (noise * noise);
    }
  }
  Attempt attempt(*this, index);
  return attempt.track(observed, weights * cost_scale) ? attempt.plan() : observed;
}

Matrix Demonstrator::reconstruct(int index) const {
  const bool complete = evidence_->demonstrations[index].complete();
  return complete && model_.problem().hidden_states == 0 ? as_observed(index) : smooth(index);
}

Replay Demonstrator::replay(int index, const Request& request) const {
  const Demonstration& demonstration = evidence_->demonstrations[index];
  const Replay* earlier = request.earlier;
  Attempt attempt(*this, index);
  Vector ends = request.ends;
  if (ends.size() > 0 && earlier != nullptr && was_near(*earlier, demonstration, *evidence_) &&
      attempt.resolve(ends, *earlier)) {
    return attempt.result(ends, request.derivatives);
  }
  Matrix guess = as_observed(index);
  if (ends.size() > 0) {
    for (int column = 0;
         earlier != nullptr && earlier->solved && column < demonstration.counts.size(); ++column) {
      const int variable = variable_of(column);
      if (demonstration.counts[column] < 2) guess.col(variable) = earlier->plan.col(variable);
    }
    return attempt.solve(ends, guess) ? attempt.result(ends, request.derivatives)
                                      : Replay{.values = values_};
  }
  ends = ends_of(guess);
  const bool all_states = (demonstration.counts.head(visible_).array() > 0).all();
  if (all_states && attempt.solve(ends, guess)) return attempt.result(ends, request.derivatives);

  // Smoothing supplies the other states, and mends a start or an end that noise made infeasible.
  guess = smooth(index);
  const Eigen::Index last = demonstration.samples.rows() - 1;
  for (int state = 0; state < visible_; ++state) {
    if (is_exact(model_.problem(), demonstration, state, 0))
      guess(0, state) = demonstration.samples(0, state);
    if (is_exact(model_.problem(), demonstration, state, last))
      guess(demonstration.steps, state) = demonstration.samples(last, state);
  }
  ends = ends_of(guess);
  if (attempt.solve(ends, guess)) return attempt.result(ends, request.derivatives);
  return {.values = values_};
}

}  // namespace etude::imitation
