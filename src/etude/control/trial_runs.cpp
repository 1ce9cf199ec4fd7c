#include "etude/control/trial_runs.hpp"

#include <algorithm>

#include "etude/base/interrupt.hpp"
#include "etude/plan/views.hpp"

namespace etude::control {
namespace {

constexpr int drawn_starts = 3;
/// A receding task runs for so many horizons, which is time to get up to speed and to stop again.
constexpr int trial_horizons = 10;
constexpr int most_trial_steps = 300;

}  // namespace

TrialRuns::TrialRuns(const ControllerDesign& design) : states(design.setup().start.size()) {
  const ControllerSetup& setup = design.setup();
  const Problem& problem = design.model().problem();
  const int steps =
      setup.receding ? std::min(trial_horizons * setup.steps, most_trial_steps) : setup.steps;
  Controller controller(setup);
  Stepper stepper(*setup.model);
  std::vector<Start> starts{make_start(problem)};
  for (int i = 0; i < drawn_starts; ++i) {
    const Start drawn = draw_start(problem, 0, i);
    if (drawn.states != starts[0].states || drawn.signals != starts[0].signals)
      starts.push_back(drawn);
  }
  for (Start& now : starts) {
    controller.reset(span_of(now.states));
    for (int k = 0; k < steps && !interrupted(); ++k) {
      const Reply& reply =
          controller.step({.time = k * setup.dt(),
                           .states = span_of(now.states).first(setup.visible_states()),
                           .signals = one_row(span_of(now.signals))});
      if (reply.has_failed() || reply.stop >= 0) break;
      for (int i = 0; i < now.states.size(); ++i) states[i].add(now.states[i]);
      const Point point{span_of(now.states), reply.controls, span_of(now.signals), k * setup.dt()};
      now.states = vector_of(stepper.next(setup.parameters, point));
    }
  }
  longest_stop = controller.longest_stop();
}

}  // namespace etude::control
