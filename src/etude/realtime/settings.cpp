#include "etude/realtime/settings.hpp"

#include <algorithm>
#include <cmath>

namespace etude::realtime {

Settings::Settings(const ControllerSetup& given, std::pmr::memory_resource* memory)
    : model_(given.model),
      places_(given.limit_places),
      given_safe_(given.safe),
      formulas_(*given.model, {.function = given.limit_formulas}, memory),
      parameters_(given.parameters.begin(), given.parameters.end(), memory),
      proposed_(parameters_, memory),
      limits_(2 * given.lower.size() + given.safe.size(), memory),
      proposed_limits_(limits_.size(), memory),
      values_(places_.empty() ? 0 : places_.size() + given.lower.size() + model_->signals, memory),
      before_(places_.empty() ? 0 : parameters_.size(), memory),
      unknowns_(given.estimator.unknowns.begin(), given.estimator.unknowns.end(), memory) {
  double* next = limits_.data();
  for (const auto part : {given.lower, given.upper, given.safe}) {
    next = std::ranges::copy(part, next).out;
  }
  std::ranges::copy(limits_, proposed_limits_.begin());
}

ControllerSetup Settings::in_place_of(ControllerSetup given) const {
  const std::span<const double> limits = limits_;
  given.parameters = parameters_;
  given.lower = limits.first(given.lower.size());
  given.upper = limits.subspan(given.lower.size(), given.lower.size());
  given.safe = limits.last(given.safe.size());
  given.estimator.unknowns = unknowns_;
  return given;
}

// The formulas read the parameters alone, so the point is all zeros.
bool Settings::find_limits(std::span<double> limits) {
  const std::span<const double> zeros = std::span(values_).subspan(places_.size());
  std::ranges::copy(given_safe_, limits.last(given_safe_.size()).begin());
  formulas_.evaluate(proposed_, {zeros, zeros, zeros}, values_);
  for (std::size_t j = 0; j < places_.size(); ++j) limits[places_[j]] = values_[j];
  const int variables = model_->states + model_->controls;
  for (int j = 0; j < variables; ++j) {
    if (!(limits[j] <= limits[variables + j])) return false;
    if (j < model_->states) continue;
    double& safe = limits[2 * variables + j - model_->states];
    safe = std::clamp(safe, limits[j], limits[variables + j]);
    if (!std::isfinite(safe)) return false;
  }
  return true;
}

bool Settings::propose(std::span<const Setting> settings) {
  const auto is_sound = [&](const Setting& setting) {
    return setting.index > 0 && setting.index < std::ssize(proposed_) &&
           std::isfinite(setting.value);
  };
  if (!std::ranges::all_of(settings, is_sound)) return false;
  std::copy_n(proposed_.begin(), before_.size(), before_.begin());
  for (const auto& [index, value] : settings) proposed_[index] = value;
  if (!places_.empty() && !find_limits(proposed_limits_)) {
    std::ranges::copy(before_, proposed_.begin());

    find_limits(proposed_limits_);
    return false;
  }
  is_pending_ = true;
  return true;
}

// An unknown's ends are changes of the value, and its range stays where it was declared.
void Settings::move_to(int index, double value) {
  const double change = value - std::exchange(parameters_[index], value);
  for (estimate::Unknown& unknown : unknowns_) {
    if (!unknown.parameter || unknown.index != index) continue;
    unknown.low = std::min(unknown.low - change, 0.0);
    unknown.high = std::max(unknown.high - change, 0.0);
  }
}

}  // namespace etude::realtime
