#pragma once

#include <vector>

#include "etude/compile/model.hpp"
#include "etude/plan/views.hpp"
#include "etude/solve/stepper.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// Step `k` of a trajectory, as a view.
inline Point point_of(const Trajectory& trajectory, int k) {
  return {rows_of(trajectory.states)[k], rows_of(trajectory.controls)[k],
          rows_of(trajectory.signals)[k], trajectory.time[k]};
}

/// A trajectory with only its times and signals filled in.
Trajectory timeline(const Model& model, int steps, Rows signals, double start_time = 0.0);

/// Rolls the controls out from `start`, whose hidden states may be left out. The result has every
/// state of the model. Without `signals`, the start's values hold. The default integrator is as
/// fine as the run needs.
Trajectory simulate(const Model& model, const Start& start, Rows controls, Rows signals = {});

/// Gives the trajectory every state of the model: those from column `known` on are simulated
/// beside the others, from their values in `start`.
void simulate_states(const Model& model, const Vector& start, int known, Trajectory& trajectory);

/// A row for each step: the states that the model expects after it. The trajectory has every state.
/// Steps are evaluated side by side, so this is several times quicker than a simulation.
Matrix expected_states(const Model& model, const Trajectory& trajectory);

struct Cost {
  double total = 0.0;
  std::vector<double> terms;  ///< running terms, terminal terms, then each constraint's penalty
};

/// The problem's cost of a trajectory at the model's `dt`, be it planned or measured. Hidden states
/// that it lacks are simulated from its controls.
Cost cost_of(const Model& model, const Trajectory& trajectory);

/// The most by which a trajectory breaks a state bound or a hard constraint, in the user's units.
/// The trajectory has every state.
double violation_of(const Model& model, const Trajectory& trajectory);

}  // namespace etude
