#pragma once

#include <span>

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

// Refinement ahead of time, for those who keep one model. A Planner refines each plan by itself.

namespace etude {

/// The problem with the integration that steps from these samples need, and from its own start.
/// The trajectories are at the problem's `dt`, and may lack states or hold NaN.
Problem refined_for(const Problem& problem, std::span<const Trajectory> trajectories = {});

/// The problem with the integration that its plans need, and with check points wherever a step
/// within its bounds could break a constraint that holds at both its ends.
Problem refined_for_control(const Problem& problem);

/// The same model under another refinement. Its tasks and its parameters are interchangeable.
Model with_refinement(const Model& model, const Refinement& refinement,
                      const ModelOptions& options = {});

}  // namespace etude
