#include "etude/learn/smooth.hpp"

#include <algorithm>
#include <cmath>

#include "etude/estimate/smoother.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {

// Hidden states follow the controls alone, so only the visible ones are uncertain, and smoothed.
Matrix smoothed_states(const Model& model, const Trajectory& log, Vector expected) {
  const Problem& problem = model.problem();
  const int visible = problem::visible_count(problem);
  const plan::Sensing sensing(problem);
  estimate::KalmanSetup setup = sensing.setup();
  setup.covariance = !sensing.exact || log.states.hasNaN();
  setup.tune = setup.covariance && problem.process_noise.empty();

  Matrix states(log.time.size(), expected.size());
  for (int i = 0; i < visible; ++i) {  // as logged, so that angles keep their turn
    const auto column = log.states.col(i);
    const auto first =
        std::find_if(column.begin(), column.end(), [](double x) { return !std::isnan(x); });
    if (first != column.end()) expected[i] = *first;
  }
  const estimate::Samples samples{span_of(expected),    span_of(log.time),
                                  rows_of(log.states),  rows_of(log.controls),
                                  rows_of(log.signals), rows_of(log.outputs)};
  estimate::estimate_states(model.table(), model.parameters(), setup, samples, visible,
                            mutable_rows_of(states));
  return states;
}

Trajectory smooth(const Model& model, const Trajectory& log) {
  return {log.time, smoothed_states(model, log, make_start(model.problem()).states), log.controls,
          log.signals};
}

}  // namespace etude::learn
