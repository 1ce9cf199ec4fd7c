#include "etude/solve/stepper.hpp"

#include <algorithm>
#include <array>

namespace etude {

Stepper::Stepper(const ModelTable& model, std::pmr::memory_resource* memory, bool differentiates)
    : model_(&model),
      inputs_(model.states + model.controls + model.signals + 1, memory),
      outputs_(model.states + model.running_terms + model.terminal_terms + model.path_rules +
                   model.terminal_rules + model.stops,
               memory),
      lanes_(differentiates ? inputs_.size() + model.dynamics.jacobian.size : 0, memory) {}

void Stepper::gather(const Point& point) {
  auto* next = std::copy_n(point.states.begin(), model_->states, inputs_.data());
  next = std::copy_n(point.controls.begin(), model_->controls, next);
  next = std::copy_n(point.signals.begin(), model_->signals, next);
  *next = point.time;
}

std::span<const double> Stepper::next(std::span<const double> parameters, const Point& point) {
  gather(point);
  model_->next(parameters.data(), inputs_.data(), outputs_.data());
  return std::span(outputs_).first(model_->states);
}

std::span<const double> Stepper::next(std::span<const double> parameters, const Point& point,
                                      std::span<double> jacobian) {
  const auto states = next(parameters, point);
  const int variables = model_->states + model_->controls;
  for (std::size_t i = 0; i < inputs_.size(); ++i) std::ranges::fill(lanes_[i].at, inputs_[i]);
  const std::array<const Lanes*, 2> inputs{lanes_.data(), lanes_.data() + variables};
  Lanes* const entries = lanes_.data() + inputs_.size();
  model_->dynamics.derivatives(parameters.data(), 1, inputs.data(), &entries);

  std::ranges::fill(jacobian, 0.0);
  const Pattern& pattern = model_->dynamics.jacobian;
  for (int e = 0; e < pattern.size; ++e) {
    jacobian[pattern.entries[e].row * variables + pattern.entries[e].column] = entries[e].at[0];
  }
  return states;
}

Stepper::Readings Stepper::read(std::span<const double> parameters, const Point& point) {
  gather(point);
  auto rest = std::span(outputs_).subspan(model_->states);
  model_->readings(parameters.data(), inputs_.data(), rest.data());
  const auto take = [&rest](int count) {
    const auto taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
  };
  return {take(model_->running_terms), take(model_->terminal_terms),
          take(model_->path_rules + model_->terminal_rules), take(model_->stops)};
}

}  // namespace etude
