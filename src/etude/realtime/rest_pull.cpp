#include "etude/realtime/rest_pull.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace etude::realtime {

RestPull::RestPull(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      stepper_(*setup.model, memory),
      matters_(setup.model->states, memory),
      end_(matters_.size(), memory),
      jacobian_(end_.size() * setup.lower.size(), memory),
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

// The motion is r + (A - I) d, for the end's change d.
double RestPull::measure(const Task& task, std::span<const double> end,
                         const ConstraintChecker& checker) {
  const ControllerSetup& setup = *setup_;
  std::ranges::copy(end, end_.begin());
  const Point point{end_, setup.safe, task.signals[task.steps],
                    task.start_time + task.steps * setup.dt()};
  const auto next = stepper_.next(task.parameters, point, jacobian_);
  const std::size_t states = end_.size();
  std::ranges::fill(gradient_, 0.0);
  std::ranges::fill(hessian_, 0.0);
  double motion = 0.0;
  for (std::size_t i = 0; i < states; ++i) {
    if (matters_[i] == 0) continue;
    const std::span slopes(&jacobian_[i * setup.lower.size()], states);
    const double unit = std::pow(checker.variable_size(static_cast<int>(i)), 2);
    const double change =
        next[i] - end_[i] + (task.offsets.empty() ? 0.0 : task.offsets[task.steps][i]);
    slopes[i] -= 1.0;
    motion += change * change / unit;
    for (std::size_t a = 0; a < states; ++a) {
      gradient_[a] += slopes[a] * change / unit;
      for (std::size_t b = 0; b < states; ++b) {
        hessian_[a * states + b] += slopes[a] * slopes[b] / unit;
      }
    }
  }
  return motion;
}

Task::EndValue RestPull::value(double weight) {
  for (double& slope : gradient_) slope *= weight;
  for (double& bend : hessian_) bend *= weight;
  return {end_, gradient_, hessian_};
}

}  // namespace etude::realtime
