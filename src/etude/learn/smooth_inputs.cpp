#include "etude/learn/smooth_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "etude/compile/formulas.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/trajectory/cubic_spline.hpp"

namespace etude::learn {
namespace {

constexpr const char* step_begins = "_smooth_input_time";
constexpr int shape_degree = 3;

// Gauss-Legendre quadrature on [-1, 1], which is exact for a cubic times a cubic.
constexpr std::array gauss_points{-0.8611363115940526, -0.3399810435848563, 0.3399810435848563,
                                  0.8611363115940526};
constexpr std::array gauss_weights{0.3478548451374538, 0.6521451548625461, 0.6521451548625461,
                                   0.3478548451374538};

template <class Number>
std::array<Number, shape_degree + 1> legendre(const Number& s) {
  return {1.0, s, 1.5 * s * s - 0.5, (2.5 * s * s - 1.5) * s};
}

}  // namespace

Problem with_input_shapes(Problem problem) {
  if (problem.smooth_inputs.empty() || problem.integrator == Integrator::discrete) return problem;
  const auto add = [&](const std::string& name) {
    problem.parameters.push_back({name});
    return Expression::named(name);
  };
  const auto terms =
      legendre(2.0 * (Expression::named("t") - add(step_begins)) / Expression::named("dt") - 1.0);
  std::map<std::string, Expression> inputs;
  for (std::size_t j = 0; j < problem.smooth_inputs.size(); ++j) {
    const std::string& control = problem.smooth_inputs[j];
    Expression input = Expression::named(control);
    for (int degree = 1; degree <= shape_degree; ++degree) {
      input = input + add(fmt::format("_smooth_input_{}_{}", j, degree)) * terms.at(degree);
    }
    if (std::ranges::count(problem.delays, control, &Parameter::name) == 0) inputs[control] = input;
  }
  const std::vector<Expression*> places = problem::expressions_of(problem);
  const auto changed = substitute(problem::values_at(places), inputs);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = changed[i];
  return problem;
}

Problem for_logs(Problem problem) {
  problem = with_input_shapes(std::move(problem));
  const auto first = std::ranges::find(problem.parameters, step_begins, &Parameter::name);
  if (first == problem.parameters.end()) return problem;
  const auto last = first + 1 + shape_degree * std::ssize(problem.smooth_inputs);
  for (auto shape = first; shape != last; ++shape) problem.signals.push_back({shape->name});
  problem.parameters.erase(first, last);
  return problem;
}

Trajectory shaped(const Problem& problem, Trajectory log) {
  const std::vector<Expression> outputs = problem::output_formulas(problem);
  for (int j = 0; j < log.outputs.cols() && log.outputs.size() > 0; ++j) {
    if (!compile::involves_controls(problem, outputs[j])) continue;
    log.outputs(log.steps(), j) = std::numeric_limits<double>::quiet_NaN();
  }
  auto column =
      std::ranges::find(problem.signals, step_begins, &Signal::name) - problem.signals.begin();
  if (log.signals.size() == 0) log.signals.resize(log.time.size(), 0);
  if (column == std::ssize(problem.signals)) return log;
  log.signals.conservativeResize(Eigen::NoChange, std::ssize(problem.signals));
  log.signals.col(column++) = log.time;
  for (const std::string& name : problem.smooth_inputs) {
    const auto j = std::ranges::find(problem.controls, name) - problem.controls.begin();
    const trajectory::CubicSpline input(log.time.head(log.steps()), log.controls.col(j));
    for (int k = 0; k <= log.steps(); ++k) {
      // The last row has no step. Its shape is such that it begins where the last step ends.
      std::array<double, shape_degree + 1> shape{};
      for (std::size_t i = 0; i < gauss_points.size() && k < log.steps(); ++i) {
        const double s = gauss_points.at(i);
        const double value = gauss_weights.at(i) * input(log.time[k] + problem.dt() * (s + 1) / 2);
        for (int n = 0; n <= shape_degree; ++n)
          shape.at(n) += (n + 0.5) * value * legendre(s).at(n);
      }
      if (k < log.steps()) log.controls(k, j) = shape[0];
      if (k == log.steps()) shape[1] = log.controls(k - 1, j) - input(log.time[k]);
      std::copy_n(shape.begin() + 1, shape_degree, &log.signals(k, column));
    }
    column += shape_degree;
  }
  return log;
}

}  // namespace etude::learn
