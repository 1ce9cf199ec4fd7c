#include "etude/realtime/slew_pacer.hpp"

#include <algorithm>
#include <cmath>

#include "etude/solve/constraints.hpp"

namespace etude::realtime {

SlewPacer::SlewPacer(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      stepper_(*setup.model, memory, false),
      states_(setup.model->states, memory),
      controls_(setup.model->controls, memory),
      planned_slacks_(setup.model->path_rules, memory) {}

void SlewPacer::follow(std::span<const double> states, double share,
                       std::span<double> controls) const {
  for (const ControlMemory& memory : setup_->memories) {
    if (!memory.slewed) continue;
    const int variable = setup_->model->states + memory.control;
    double& control = controls[memory.control];
    control = std::clamp(std::lerp(states[memory.first], control, share), setup_->lower[variable],
                         setup_->upper[variable]);
  }
}

// The slacks if `part` of the change is made in `share` of a step. The model divides by a whole
// step, so it is told of a last command that lies that much further back.
std::span<const double> SlewPacer::slacks_at(std::span<const double> parameters, Point point,
                                             double share, double part) {
  constexpr double rounding =
      by_precision(1e-9, 1e-5);  // a request that is just at the limit passes
  std::ranges::copy(point.states, states_.begin());
  std::ranges::copy(point.controls, controls_.begin());
  follow(point.states, part, controls_);
  for (const ControlMemory& memory : setup_->memories) {
    if (!memory.slewed) continue;
    const double control = controls_[memory.control];
    states_[memory.first] = control - (control - states_[memory.first]) * (1 - rounding) / share;
  }
  point.states = states_;
  point.controls = controls_;
  return stepper_.read(parameters, point).slacks;
}

void SlewPacer::limit(std::span<const double> parameters, Point point, double share,
                      std::span<double> controls) {
  if (std::ranges::none_of(setup_->memories, &ControlMemory::slewed)) return;
  point.controls = controls;
  std::copy_n(slacks_at(parameters, point, share, share).begin(), planned_slacks_.size(),
              planned_slacks_.begin());
  const auto allows = [&](double part) {
    const auto slacks = slacks_at(parameters, point, share, part);
    const StageTable& path = setup_->model->path;
    return std::ranges::all_of(std::span(path.rule_info, path.rules), [&](const RuleInfo& info) {
      if (info.rule < 0) return true;
      const double planned = solve::violation(planned_slacks_[info.rule], info.equality);
      return solve::violation(slacks[info.rule], info.equality) <= planned;
    });
  };
  if (allows(1.0)) return;
  constexpr int halvings = 24;
  double allowed = share;
  double refused = 1.0;
  for (int i = 0; i < halvings; ++i) {
    const double part = (allowed + refused) / 2;
    (allows(part) ? allowed : refused) = part;
  }
  follow(point.states, allowed, controls);
}

}  // namespace etude::realtime
