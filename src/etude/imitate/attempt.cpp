#include "etude/imitate/attempt.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "etude/plan/guess.hpp"
#include "etude/plan/views.hpp"

namespace etude::imitation {
namespace {

/// Far tighter than a plan needs, since clean demonstrations show the weights to as many digits.
constexpr SolveOptions precise{.tolerance = 1e-9, .max_iterations = 100};

/// Enough to compare plans with demonstrations that no plan matches.
constexpr SolveOptions ordinary{.tolerance = 1e-6, .max_iterations = 200};

Multistart borrow(std::mutex& mutex, std::vector<Multistart>& idle, const ModelTable& table,
                  int steps) {
  const std::scoped_lock lock(mutex);
  if (idle.empty()) return {table, steps};
  Multistart solver = std::move(idle.back());
  idle.pop_back();
  return solver;
}

/// A state at `position`, on the line between the two nearest steps.
double state_at(const Matrix& plan, int state, double position) {
  const auto step = std::min(static_cast<Eigen::Index>(position), plan.rows() - 2);
  const double before = plan(step, state);
  return before + (position - static_cast<double>(step)) * (plan(step + 1, state) - before);
}

double control_at(const Matrix& plan, int control, double position) {
  return plan(std::min(static_cast<Eigen::Index>(position + 1e-6), plan.rows() - 2), control);
}

}  // namespace

Matrix side_by_side(const Eigen::Ref<const Matrix>& states,
                    const Eigen::Ref<const Matrix>& controls) {
  Matrix plan(states.rows(), states.cols() + controls.cols());
  plan.leftCols(states.cols()) = states;
  plan.topRightCorner(controls.rows(), controls.cols()) = controls;
  plan.bottomRightCorner(1, controls.cols()) = controls.bottomRows(1);
  return plan;
}

bool is_exact(const Problem& problem, const Demonstration& demonstration, int state,
              Eigen::Index sample) {
  const auto noise = problem.measurement_noise.find(problem.states[state]);
  return noise != problem.measurement_noise.end() && noise->second == 0.0 &&
         !std::isnan(demonstration.samples(sample, state));
}

Demonstrator::Attempt::Attempt(const Demonstrator& owner, int index)
    : owner_(owner),
      demonstration_(owner.evidence_->demonstrations[index]),
      search_(borrow(owner.mutex_, owner.idle_solvers_, owner.model_.table(),
                     owner.evidence_->max_steps)),
      start_(owner.default_start_),
      rules_(owner.rules_for(index)),
      margins_(Vector::Zero(std::ssize(rules_))),
      task_(owner.model_.task(start_)),
      options_(precise) {
  task_.steps = demonstration_.steps;
  task_.signals = rows_of(demonstration_.signals);
  task_.rules = rules_;
  if (!owner.end_states_.empty()) task_.margins = one_row(span_of(margins_));
}

Demonstrator::Attempt::~Attempt() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.idle_solvers_.push_back(std::move(search_));
}

// A solve that runs out of digits or iterations still gives a plan to compare.
bool Demonstrator::Attempt::gave_plan(const Summary& summary) {
  converged_ = summary.status == Status::converged;
  if (requires_minimum_) return converged_;
  return summary.usable && summary.status != Status::unbounded;
}

void Demonstrator::Attempt::require_minimum(std::span<const double> parameters) {
  task_.parameters = parameters;
  options_ = ordinary;
  requires_minimum_ = true;
}

void Demonstrator::Attempt::place(const Vector& ends) {
  const auto count = std::ssize(owner_.end_states_);
  start_.states.head(owner_.visible_) = ends.head(owner_.visible_);
  for (int i = 0; i < count; ++i) {
    const int state = owner_.end_states_[i];
    const double low = task_.lower.empty() ? -infinity : task_.lower[0][state];
    const double high = task_.upper.empty() ? infinity : task_.upper[0][state];
    margins_.tail(count)[i] = std::clamp(ends.tail(count)[i], low, high);
  }
}

void Demonstrator::Attempt::guess_from(const Matrix& guess) {
  guess_states_ = guess.leftCols(start_.states.size());
  guess_controls_ = guess.topRightCorner(task_.steps, guess.cols() - start_.states.size());
  task_.guess_states = rows_of(guess_states_);
  task_.guess_controls = rows_of(guess_controls_);
}

bool Demonstrator::Attempt::solve(const Vector& ends, const Matrix& guess) {
  place(ends);
  guess_from(guess);
  return gave_plan(search_.solve(task_, options_));
}

bool Demonstrator::Attempt::solve_unguided(const Vector& ends) {
  place(ends);
  Task task = task_;
  task.guess_states = {};
  task.guess_controls = owner_.model_.task(start_).guess_controls;
  plan::Guess guess;
  guess.apply(owner_.model_, nullptr, task);
  return gave_plan(search_.solve(task, options_));
}

bool Demonstrator::Attempt::resolve(const Vector& ends, const Replay& earlier) {
  place(ends);
  search_.solver().restore(earlier.snapshot);
  return gave_plan(search_.resolve(task_, 0, options_)) && converged_;
}

bool Demonstrator::Attempt::track(const Matrix& observed, const Matrix& weights) {
  place(owner_.ends_of(observed));
  guess_from(observed);
  std::vector<int> free(owner_.visible_);
  std::iota(free.begin(), free.end(), 0);
  std::vector<Rule> rules = rules_;
  for (Rule& rule : std::span(rules).last(owner_.end_states_.size())) rule.enabled = false;
  Task task = task_;
  task.free_states = free;
  task.rules = rules;
  task.running_scale = task.terminal_scale = 0.0;
  task.tracking_targets = rows_of(observed);
  task.tracking_weights = rows_of(weights);
  return gave_plan(search_.solve(task, {.max_iterations = 100}));
}

Matrix Demonstrator::Attempt::plan() const {
  return side_by_side(matrix_of(search_.solver().states()), matrix_of(search_.solver().controls()));
}

double Demonstrator::Attempt::at_sample(const Matrix& plan, Eigen::Index sample, int column) const {
  const double position = demonstration_.position[sample];
  return column < owner_.visible_ ? state_at(plan, column, position)
                                  : control_at(plan, owner_.variable_of(column), position);
}

solve::Adjoint Demonstrator::Attempt::adjoint() {
  return {owner_.model_.table(), search_.solver().factorised(task_),
          std::pmr::get_default_resource()};
}

Matrix Demonstrator::Attempt::errors_of(const Matrix& plan) const {
  const auto visible = static_cast<std::size_t>(owner_.visible_);
  const math::Geometry geometry = owner_.sensing_.setup().geometry;
  const bool plain = geometry.angles.empty() && geometry.quaternions.empty();
  Matrix errors = demonstration_.samples;
  Eigen::RowVectorXd planned(errors.cols());
  for (Eigen::Index row = 0; row < errors.rows(); ++row) {
    for (int column = 0; column < errors.cols(); ++column)
      planned[column] = at_sample(plan, row, column);
    if (!plain) geometry.align({errors.row(row).data(), visible}, {planned.data(), visible});
    errors.row(row) = planned - errors.row(row);
  }
  return errors;
}

Matrix Demonstrator::Attempt::slope_along(const TaskChange& change) {
  const ModelTable& table = owner_.model_.table();
  Matrix states(task_.steps + 1, table.states);
  Matrix controls(task_.steps, table.controls);
  search_.solver().sensitivity(task_, change, mutable_rows_of(states), mutable_rows_of(controls));
  return side_by_side(states, controls);
}

std::vector<Matrix> Demonstrator::Attempt::value_slopes() {
  std::vector<Matrix> slopes;
  for (int i = 0; i < owner_.unknowns_->size(); ++i) {
    const Vector unit = Vector::Unit(std::ssize(task_.parameters), owner_.parameter_indices_[i]);
    TaskChange change{.parameters = span_of(unit)};
    if (const BoundSlope& slope = owner_.bound_slopes_[i]; slope.lower.size() > 0) {
      change.lower = one_row(span_of(slope.lower));
      change.upper = one_row(span_of(slope.upper));
    }
    slopes.push_back(slope_along(change));
  }
  return slopes;
}

std::vector<Matrix> Demonstrator::Attempt::plan_slopes() {
  const ModelTable& table = owner_.model_.table();
  const Problem& problem = owner_.model_.problem();
  std::vector<Matrix> slopes = value_slopes();
  const auto along = [&](const TaskChange& change) { slopes.push_back(slope_along(change)); };
  const auto nothing = [&] {
    slopes.emplace_back(Matrix::Zero(task_.steps + 1, table.states + table.controls));
  };
  for (int state = 0; state < owner_.visible_; ++state) {
    const Vector unit = Vector::Unit(table.states, state);
    const bool fitted = std::ranges::count(task_.free_states, state) == 0 &&
                        !is_exact(problem, demonstration_, state, 0);
    fitted ? along({.start = span_of(unit)}) : nothing();
  }
  auto rule = std::ssize(rules_) - std::ssize(owner_.end_states_);
  for (const int state : owner_.end_states_) {
    const Vector unit = Vector::Unit(margins_.size(), rule);
    const bool fitted = rules_[rule++].enabled && !is_exact(problem, demonstration_, state,
                                                            demonstration_.samples.rows() - 1);
    fitted ? along({.margins = one_row(span_of(unit))}) : nothing();
  }
  return slopes;
}

Matrix Demonstrator::Attempt::products_of(const Matrix& errors) {
  const std::vector<Matrix> slopes = plan_slopes();
  const auto size = std::ssize(slopes) + 1;
  Matrix products(errors.cols(), size * size);
  Matrix rows(errors.rows(), size);
  for (int column = 0; column < errors.cols(); ++column) {
    Eigen::Index count = 0;
    for (Eigen::Index sample = 0; sample < errors.rows(); ++sample) {
      if (std::isnan(errors(sample, column))) continue;
      for (int i = 0; i + 1 < size; ++i) rows(count, i) = at_sample(slopes[i], sample, column);
      rows(count++, size - 1) = errors(sample, column);
    }
    Eigen::Map<Matrix>(products.row(column).data(), size, size).noalias() =
        rows.topRows(count).transpose() * rows.topRows(count);
  }
  return products;
}

Replay Demonstrator::Attempt::result(const Vector& ends, bool derivatives) {
  Replay replay{.values = owner_.values_, .ends = ends, .plan = plan()};
  replay.converged = converged_;
  const auto fixed = std::ssize(owner_.end_states_);
  replay.ends.tail(fixed) = margins_.tail(fixed);
  search_.solver().save(replay.snapshot);

  const Matrix errors = errors_of(replay.plan);
  replay.squares = replay.lagged = Vector::Zero(errors.cols());
  for (int column = 0; column < errors.cols(); ++column) {
    double previous = 0.0;
    for (const double error : errors.col(column)) {
      if (std::isnan(error)) continue;
      replay.squares[column] += error * error;
      replay.lagged[column] += error * std::exchange(previous, error);
    }
  }
  if (derivatives) replay.products = products_of(errors);
  replay.solved = replay.plan.allFinite() && replay.products.allFinite();
  return replay;
}

}  // namespace etude::imitation
