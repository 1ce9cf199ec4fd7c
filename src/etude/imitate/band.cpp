#include "etude/imitate/band.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/names.hpp"

namespace etude::imitation {
namespace {

constexpr int band_knots = 11;  ///< more would follow the demonstrations' own accidents
constexpr double covered_share = 0.95;

/// Where a plan rests, being late does not show. Its squared speed counts as this share of its
/// mean.
constexpr double least_speed_share = 0.05;

/// A state's change over the whole duration, at the rate that it has at a step.
double pace_of(const Matrix& plan, double step, int state) {
  const auto k = std::min(static_cast<Eigen::Index>(step), plan.rows() - 2);
  return (plan(k + 1, state) - plan(k, state)) * static_cast<double>(plan.rows() - 1);
}

/// A knot's share in linear interpolation.
double hat(int knot, double step, const Matrix& plan) {
  const double place = step / static_cast<double>(plan.rows() - 1) * (band_knots - 1);
  return std::max(1.0 - std::abs(std::min(place, band_knots - 1.0) - knot), 0.0);
}

/// Calls `body(step, position, error)` for each measurement of a position.
template <class Body>
void for_each_error(const Demonstration& demonstration, const Prediction& prediction,
                    std::span<const int> positions, const Body& body) {
  for (Eigen::Index row = 0; row < prediction.errors.rows(); ++row) {
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const double error = prediction.errors(row, positions[i]);
      if (!std::isnan(error)) body(demonstration.position[row], i, error);
    }
  }
}

Expression rate_in(const Problem& problem, int state) {
  if (problem.integrator != Integrator::discrete) return problem.dynamics[state];
  return (problem.dynamics[state] - Expression::named(problem.states[state])) /
         Expression::named("dt");
}

}  // namespace

Band::Band(const Demonstrator& demonstrator, const Kinematics& kinematics, const Vector& precision,
           std::span<const Prediction> held_out, const Group& group)
    : demonstrator_(&demonstrator), kinematics_(&kinematics) {
  const auto& demonstrations = demonstrator.evidence().demonstrations;
  const auto count = static_cast<double>(group.size());
  std::vector<Matrix> each;
  variances_ = Matrix::Zero(band_knots, std::ssize(kinematics.positions) + 1);
  for (std::size_t i = 0; i < group.size(); ++i) {
    each.push_back(variances_of(demonstrations[group[i]], held_out[i], precision));
    variances_ += each.back() / count;
    duration_ += demonstrations[group[i]].steps * demonstrator.model().problem().dt() / count;
  }
  // The errors are not normal, so the width is that which covers each by the others' variances.
  std::vector<double> ratios{0.0};
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Matrix others = ((count * variances_ - each[i]) / (count - 1)).cwiseMax(0.0);
    for_each_error(demonstrations[group[i]], held_out[i], kinematics.positions,
                   [&](double step, std::size_t position, double error) {
                     const double size = deviation(others, held_out[i].replay.plan, step, position);
                     if (size > 0.0) ratios.push_back(std::abs(error) / size);
                   });
  }
  const auto edge = ratios.begin() +
                    static_cast<std::ptrdiff_t>(covered_share * static_cast<double>(ratios.size()));
  std::ranges::nth_element(ratios, edge);
  quantile_ = *edge;
}

// Near each knot, the timing is the least-squares fit of the errors by the plan's velocity.
Matrix Band::variances_of(const Demonstration& demonstration, const Prediction& prediction,
                          const Vector& precision) const {
  const std::vector<int>& positions = kinematics_->positions;
  const Matrix& plan = prediction.replay.plan;
  const auto timing = std::ssize(positions);
  Matrix samples = Matrix::Zero(band_knots, timing);
  Vector along = Vector::Zero(band_knots);
  Vector speed = along;
  const auto for_each_knot = [&](const auto& body) {
    for_each_error(demonstration, prediction, positions,
                   [&](double step, std::size_t i, double error) {
                     for (int knot = 0; knot < band_knots; ++knot) {
                       body(knot, static_cast<Eigen::Index>(i), hat(knot, step, plan), error,
                            pace_of(plan, step, positions[i]));
                     }
                   });
  };
  for_each_knot([&](int knot, Eigen::Index i, double share, double error, double pace) {
    samples(knot, i) += share;
    along[knot] += share * precision[positions[i]] * pace * error;
    speed[knot] += share * precision[positions[i]] * pace * pace;
  });
  const Vector lag =
      speed.any() ? Vector(along.array() / (speed.array() + least_speed_share * speed.mean()))
                  : along;
  Matrix variances = Matrix::Zero(band_knots, timing + 1);
  variances.col(timing) = lag.cwiseAbs2();
  for_each_knot([&](int knot, Eigen::Index i, double share, double error, double pace) {
    if (share > 0.0)
      variances(knot, i) += share / samples(knot, i) * std::pow(error - lag[knot] * pace, 2);
  });
  return variances;
}

double Band::deviation(const Matrix& variances, const Matrix& plan, double step,
                       std::size_t position) const {
  double path = 0.0;
  double timing = 0.0;
  for (int knot = 0; knot < band_knots; ++knot) {
    const double share = hat(knot, step, plan);
    if (share == 0.0) continue;
    path += share * std::sqrt(variances(knot, static_cast<Eigen::Index>(position)));
    timing += share * std::sqrt(variances(knot, variances.cols() - 1));
  }
  return std::hypot(path, timing * pace_of(plan, step, kinematics_->positions[position]));
}

Matrix Band::around(const Matrix& plan) const {
  Matrix widths = Matrix::Zero(plan.rows(), demonstrator_->visible());
  for (Eigen::Index k = 0; k < plan.rows(); ++k) {
    for (std::size_t i = 0; i < kinematics_->positions.size(); ++i) {
      widths(k, kinematics_->positions[i]) =
          quantile_ * deviation(variances_, plan, static_cast<double>(k), i);
    }
  }
  return widths;
}

Spread Band::add_to(Problem& problem) const {
  problem::FreshNames fresh(problem);
  const Expression duration = duration_in(problem);
  const auto add_table = [&](const std::string& wanted, Eigen::Index column) {
    Table& table = problem.tables.emplace_back();
    table.name = fresh(wanted);
    for (int knot = 0; knot < band_knots; ++knot) {
      table.over.push_back(knot / (band_knots - 1.0));
      table.values.push_back(std::sqrt(variances_(knot, column)));
    }
    return Expression(Op::lookup, {Expression::named("t") / duration}, table.name);
  };
  const auto square = [](const Expression& x) { return Expression(Op::power, {x, 2.0}); };
  const Eigen::Index last = variances_.cols() - 1;
  const Expression timing = add_table("timing_spread", last) * duration;
  Spread spread;
  spread.timing = duration_ * std::sqrt(variances_.col(last).mean());
  for (Eigen::Index i = 0; i < last; ++i) {
    const int state = kinematics_->positions[i];
    const std::string name = plain_name(problem.states[state]);
    const Expression path = add_table(name + "_spread", i);
    const int rate = kinematics_->rate_of[state];
    const Expression pace = rate == Kinematics::none
                                ? rate_in(problem, state)
                                : Expression::named(variable_name(*demonstrator_, rate));
    const std::string output = fresh(name + "_band");
    problem.outputs.push_back(
        {output, quantile_ * Expression(Op::sqrt, {square(path) + square(timing * pace)})});
    problem.measurement_noise[output] = infinity;  // it is no sensor
    spread.path[problem.states[state]] = std::sqrt(variances_.col(i).mean());
    spread.outputs.push_back(output);
  }
  return spread;
}

}  // namespace etude::imitation
