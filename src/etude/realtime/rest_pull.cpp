#include "etude/realtime/rest_pull.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/math/cholesky.hpp"

namespace etude::realtime {

RestPull::RestPull(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      stepper_(*setup.model, memory),
      matters_(setup.model->states, memory),
      end_(matters_.size(), memory),
      controls_(setup.safe.size(), memory),
      bounded_(controls_.size(), memory),
      motion_(end_.size(), memory),
      slopes_(end_.size() * setup.lower.size(), memory),
      factor_(controls_.size() * controls_.size(), memory),
      change_(controls_.size(), memory),
      gradient_(end_.size(), memory),
      hessian_(end_.size() * end_.size(), memory) {
  const ModelTable& model = *setup.model;
  for (int i = 0; i < setup.visible_states(); ++i) {
    matters_[i] = setup.lower[i] > -infinity || setup.upper[i] < infinity ? 1 : 0;
  }
  const Pattern& gradients = model.path.rule_gradients;
  for (const auto [variable, row] : std::span(gradients.entries, gradients.size)) {
    if (variable < setup.visible_states()) matters_[variable] = 1;
  }
  const Pattern& slopes = model.dynamics.jacobian;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const auto [row, column] : std::span(slopes.entries, slopes.size)) {
      if (column >= model.states || matters_[row] == 0 || matters_[column] != 0) continue;
      matters_[column] = 1;
      grew = true;
    }
  }
}

// The motion is r + (A - I) d + B c, for a change d of the end and c of the controls.
void RestPull::linearise(const Task& task, const ConstraintChecker& checker) {
  const Point point{end_, controls_, task.signals[task.steps],
                    task.start_time + task.steps * setup_->dt()};
  const auto next = stepper_.next(task.parameters, point, slopes_);
  for (std::size_t i = 0; i < end_.size(); ++i) {
    const double weight = matters_[i] / checker.variable_size(static_cast<int>(i));
    const double offset = task.offsets.empty() ? 0.0 : task.offsets[task.steps][i];
    motion_[i] = weight * (next[i] - end_[i] + offset);
    slope(i, i) -= 1.0;
    for (std::size_t j = 0; j < setup_->lower.size(); ++j) {
      const bool held = j >= end_.size() && bounded_[j - end_.size()] != 0;
      slope(i, j) *= held ? 0.0 : weight;
    }
  }
}

void RestPull::factorise() {
  constexpr double ridge = by_precision(1e-10, 1e-4);  // for controls that do alike
  const std::size_t states = end_.size();
  const std::size_t controls = controls_.size();
  for (std::size_t a = 0; a < controls; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      double sum = 0.0;
      for (std::size_t i = 0; i < states; ++i) sum += slope(i, states + a) * slope(i, states + b);
      factor_[a * controls + b] = a != b ? sum : (sum > 0.0 ? (1 + ridge) * sum : 1.0);
    }
  }
  math::factorise_cholesky(factor_.data(), controls);
}

void RestPull::cancel(const auto& motion) {
  const std::size_t states = end_.size();
  for (std::size_t a = 0; a < change_.size(); ++a) {
    change_[a] = 0.0;
    for (std::size_t i = 0; i < states; ++i) change_[a] -= slope(i, states + a) * motion(i);
  }
  math::solve_cholesky(factor_.data(), change_.size(),
                       [&](std::size_t a) -> double& { return change_[a]; });
  for (std::size_t i = 0; i < states; ++i) {
    for (std::size_t a = 0; a < change_.size(); ++a) motion(i) += slope(i, states + a) * change_[a];
  }
}

// Two steps of Gauss-Newton find the controls: the second makes up for those that met a bound.
double RestPull::measure(const Task& task, std::span<const double> end,
                         const ConstraintChecker& checker) {
  const std::size_t states = end_.size();
  std::ranges::copy(end, end_.begin());
  std::ranges::copy(setup_->safe, controls_.begin());
  std::ranges::fill(bounded_, 0);
  for (int round = 0; round < 2; ++round) {
    linearise(task, checker);
    factorise();
    cancel([&](std::size_t i) -> double& { return motion_[i]; });
    for (std::size_t a = 0; a < controls_.size(); ++a) {
      const double wanted = controls_[a] + change_[a];
      controls_[a] = std::clamp(wanted, task.lower[task.steps - 1][states + a],
                                task.upper[task.steps - 1][states + a]);
      if (controls_[a] != wanted) bounded_[a] = 1;
    }
  }
  for (std::size_t a = 0; a < states; ++a) {
    cancel([&](std::size_t i) -> double& { return slope(i, a); });
  }
  std::ranges::fill(gradient_, 0.0);
  std::ranges::fill(hessian_, 0.0);
  double squares = 0.0;
  for (std::size_t i = 0; i < states; ++i) {
    squares += motion_[i] * motion_[i];
    for (std::size_t a = 0; a < states; ++a) {
      const double along = slope(i, a);
      if (along == 0.0) continue;
      gradient_[a] += along * motion_[i];
      for (std::size_t b = 0; b < states; ++b) hessian_[a * states + b] += along * slope(i, b);
    }
  }
  return squares;
}

Task::EndValue RestPull::value(double weight) {
  for (double& pull : gradient_) pull *= weight;
  for (double& bend : hessian_) bend *= weight;
  return {end_, gradient_, hessian_};
}

}  // namespace etude::realtime
