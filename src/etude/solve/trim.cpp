#include "etude/solve/trim.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "etude/math/cholesky.hpp"
#include "etude/solve/rollout.hpp"

namespace etude::solve {
namespace {

/// Of the drift's square. More takes in machines that move, for which a rollout is the better
/// guess.
constexpr double most_drift_left = 0.1;

/// Of the diagonal, so that redundant controls share the load.
constexpr double trim_damping = by_precision(1e-9, 1e-5);

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

Trim::Trim(const ModelTable& model, std::pmr::memory_resource* memory)
    : weights_(model.states, memory),
      drift_(model.states, memory),
      normal_(static_cast<std::size_t>(model.controls) * model.controls, memory),
      controls_(model.controls, memory) {}

void Trim::measure_drift(const Iterate& iterate) const {
  const Blocks& z = iterate.path.trial;
  for (int i = 0; i < iterate.model.states; ++i) {
    double range = 0.0;
    for (int k = 1; k <= iterate.steps(); ++k) range = std::max(range, std::abs(z(k, i) - z(0, i)));
    weights_[i] = range > negligible_size ? 1.0 / range : 0.0;
    drift_[i] = weights_[i] * (z(1, i) - z(0, i));
  }
}

// The change of the controls that leaves the least squares of the drift, to first order.
bool Trim::solve(const Iterate& iterate) const {
  const Pattern& pattern = iterate.model.dynamics.jacobian;
  const int states = iterate.model.states;
  const std::size_t n = iterate.model.controls;
  const auto effect = [&](int e) {
    return weights_[pattern.entries[e].row] * iterate.dynamics.jacobian(0, e);
  };
  std::ranges::fill(normal_.span(), 0.0);
  std::ranges::fill(controls_.span(), 0.0);
  for (int e = pattern.size - 1; e >= 0 && pattern.entries[e].column >= states; --e) {
    const auto [row, column] = pattern.entries[e];
    controls_[column - states] -= effect(e) * drift_[row];
    for (int f = e; f >= 0 && pattern.entries[f].column >= states; --f) {
      if (pattern.entries[f].row != row) continue;
      normal_[(column - states) * n + pattern.entries[f].column - states] += effect(e) * effect(f);
    }
  }
  for (std::size_t a = 0; a < n; ++a) {
    double& diagonal = normal_[a * n + a];
    diagonal = diagonal > 0.0 ? (1.0 + trim_damping) * diagonal : 1.0;
  }
  if (!factorise_cholesky(normal_.data(), n)) return false;
  solve_cholesky(normal_.data(), n, [&](std::size_t a) -> double& { return controls_[a]; });
  return true;
}

// The first step is taken again, since the controls may saturate.
bool Trim::find(Iterate& iterate) const {
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  measure_drift(iterate);
  const double before = sum_of_squares(drift_.span());
  if (!(before > 0.0)) return false;
  const std::array<const Lanes*, 2> inputs{z.data(), iterate.path.context.data()};
  Lanes* const jacobian = iterate.dynamics.jacobian.data();
  iterate.model.dynamics.derivatives(iterate.task().parameters.data(), 1, inputs.data(), &jacobian);
  if (!solve(iterate)) return false;

  const Blocks& first = iterate.path.z;
  first.copy(z, 1);
  for (int j = states; j < iterate.variables(); ++j) {
    first(0, j) = within_bounds(iterate.task(), 0, j, z(0, j) + controls_[j - states]);
  }
  iterate.dynamics.advance(first, 0);
  for (int i = 0; i < states; ++i) drift_[i] = weights_[i] * (first(1, i) - z(0, i));
  if (!(sum_of_squares(drift_.span()) < most_drift_left * before)) return false;
  for (int j = states; j < iterate.variables(); ++j) controls_[j - states] = first(0, j);
  return true;
}

void Trim::hold(Iterate& iterate) const {
  iterate.path.trial.load(one_row(controls_.span()), iterate.steps(), iterate.model.states,
                          iterate.model.controls);
  place_start_and_controls(iterate, cold_push);
  hold_start(iterate, cold_push);
}

}  // namespace etude::solve
