#include "etude/control/trial_runs.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/interrupt.hpp"
#include "etude/plan/views.hpp"

namespace etude::control {
namespace {

constexpr int drawn_starts = 3;
/// A receding task runs for so many horizons, which is time to get up to speed and to stop again.
constexpr int trial_horizons = 10;
constexpr int most_trial_steps = 300;

constexpr double same_motion = 2e-3;  ///< of a state's travel

std::vector<Start> trial_starts(const Problem& problem) {
  std::vector<Start> starts{make_start(problem)};
  for (int i = 0; i < drawn_starts; ++i) {
    const Start drawn = draw_start(problem, 0, i);
    if (drawn.states != starts[0].states || drawn.signals != starts[0].signals)
      starts.push_back(drawn);
  }
  return starts;
}

/// Shows `visit` the states at each step of each run. Returns whether it accepted them all.
bool run_trials(const Problem& problem, const ControllerSetup& setup, const auto& visit) {
  const int steps =
      setup.receding ? std::min(trial_horizons * setup.steps, most_trial_steps) : setup.steps;
  Controller controller(setup);
  Stepper stepper(*setup.model);
  for (Start& now : trial_starts(problem)) {
    controller.reset(span_of(now.states));
    for (int k = 0; k < steps && !interrupted(); ++k) {
      const Reply& reply =
          controller.step({.time = k * setup.dt(),
                           .states = span_of(now.states).first(setup.visible_states()),
                           .signals = one_row(span_of(now.signals))});
      if (reply.has_failed() || reply.stop >= 0) break;
      if (!visit(now.states)) return false;
      const Point point{span_of(now.states), reply.controls, span_of(now.signals), k * setup.dt()};
      now.states = vector_of(stepper.next(setup.parameters, point));
    }
  }
  return true;
}

}  // namespace

TrialRuns::TrialRuns(const ControllerDesign& design)
    : design_(&design), extents_(design.setup().start.size()) {
  run_trials(design.model().problem(), design.setup(), [&](const Vector& states) {
    for (int i = 0; i < states.size(); ++i) extents_[i].add(states[i]);
    samples_.push_back(states);
    return true;
  });
}

int TrialRuns::least_stopping_steps() const {
  ControllerSetup setup = design_->setup();
  Eigen::ArrayXd allowed(setup.visible_states());
  for (int i = 0; i < allowed.size(); ++i) {
    constexpr double rounding = 1e-6;
    allowed[i] = same_motion * (extents_[i].most - extents_[i].least) + rounding * setup.scales[i];
  }
  for (int steps = setup.lookahead; steps < setup.foresight; steps += (steps + 1) / 2) {
    setup.stopping_steps = steps;
    std::size_t next = 0;
    const auto agrees = [&](const Vector& states) {
      if (next == samples_.size()) return false;
      const Vector apart = states - samples_[next++];
      return (apart.head(allowed.size()).array().abs() <= allowed).all();
    };
    if (run_trials(design_->model().problem(), setup, agrees) && next == samples_.size())
      return steps;
  }
  return std::max(setup.foresight, setup.lookahead);
}

}  // namespace etude::control
