#pragma once

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::learn {

/// The likeliest value of every state of the model, hidden ones too, at each sample of a log at its
/// `dt`, given the whole log and the problem's `[noise]`. A state that is measured exactly keeps
/// its numbers, and its gaps are filled.
Trajectory smooth(const Model& model, const Trajectory& log);

/// Those states alone. `expected` has every state, for those that the log does not measure.
Matrix smoothed_states(const Model& model, const Trajectory& log, Vector expected);

}  // namespace etude::learn
