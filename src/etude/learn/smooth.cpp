#include "etude/learn/smooth.hpp"

#include <algorithm>
#include <cmath>

#include "etude/estimate/smoother.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {

// Hidden states follow the controls alone, so only the visible ones are uncertain, and smoothed.
Trajectory smooth(const Model& model, const Trajectory& log) {
  const Problem& problem = model.problem();
  const int states = static_cast<int>(problem.states.size());
  const int visible = problem::visible_count(problem);
  const plan::Sensing sensing(problem);
  estimate::KalmanSetup setup = sensing.setup();
  setup.covariance = !sensing.exact || log.states.hasNaN();
  setup.tune = setup.covariance && problem.process_noise.empty();

  Trajectory result{log.time, Matrix(log.time.size(), states), log.controls, log.signals};
  Vector start = make_start(problem).states;  // as logged, so that angles keep their turn
  for (int i = 0; i < visible; ++i) {
    const auto column = log.states.col(i);
    const auto first =
        std::find_if(column.begin(), column.end(), [](double x) { return !std::isnan(x); });
    if (first != column.end()) start[i] = *first;
  }
  const estimate::Samples samples{span_of(start),       span_of(log.time),
                                  rows_of(log.states),  rows_of(log.controls),
                                  rows_of(log.signals), rows_of(log.outputs)};
  estimate::estimate_states(model.table(), model.parameters(), setup, samples, visible,
                            mutable_rows_of(result.states));
  plan::add_outputs(model, result);
  return result;
}

}  // namespace etude::learn
