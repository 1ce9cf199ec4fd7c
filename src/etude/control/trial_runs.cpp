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

/// Shows `visit` the states and the iterations at each step. Returns whether it accepted them all.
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
      if (!visit(now.states, reply.iterations)) return false;
      const Point point{span_of(now.states), reply.controls, span_of(now.signals), k * setup.dt()};
      now.states = vector_of(stepper.next(setup.parameters, point));
    }
  }
  return true;
}

}  // namespace

TrialRuns::TrialRuns(const ControllerDesign& design)
    : design_(&design), extents_(design.setup().start.size()) {
  run_trials(design.model().problem(), design.setup(),
             [&](const Vector& states, int /*iterations*/) {
               for (int i = 0; i < states.size(); ++i) extents_[i].add(states[i]);
               samples_.push_back(states);
               return true;
             });
}

std::optional<int> TrialRuns::iterations_with(int stopping_steps) const {
  constexpr double rounding = 1e-6;  // of a state's scale
  ControllerSetup setup = design_->setup();
  setup.stopping_steps = stopping_steps;
  std::size_t next = 0;
  int sum = 0;
  const auto agrees = [&](const Vector& states, int iterations) {
    sum += iterations;
    if (next == samples_.size()) return false;
    const Vector apart = states - samples_[next++];
    for (int i = 0; i < setup.visible_states(); ++i) {
      const double travel = extents_[i].most - extents_[i].least;
      if (!(std::abs(apart[i]) <= same_motion * travel + rounding * setup.scales[i])) return false;
    }
    return true;
  };
  const bool same = run_trials(design_->model().problem(), setup, agrees);
  return same && next == samples_.size() ? std::optional(sum) : std::nullopt;
}

// With barely enough room it takes many solves to find a way to stop, so it grows while that pays.
int TrialRuns::least_stopping_steps() const {
  const ControllerSetup& setup = design_->setup();
  int best = std::max(setup.foresight, setup.lookahead);
  std::optional<int> least;
  for (int steps = setup.lookahead; steps < setup.foresight; steps += (steps + 1) / 2) {
    const std::optional<int> work = iterations_with(steps);
    if (least && !(work && 2 * *work < *least)) break;
    least = work;
    if (work) best = steps;
  }
  return best;
}

}  // namespace etude::control
