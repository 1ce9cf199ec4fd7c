#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/plan/planner.hpp"

namespace etude {

/// A plan and its derivatives, with the constraints that are active there held active.
struct Sensitivities {
  Plan plan;
  std::vector<std::string> names;
  std::vector<Trajectory> changes;  ///< for each name: the states and controls, per unit of it
};

/// Solves from `start`, and differentiates along each name: a state's start, or else a parameter
/// or a cost weight. No names is all of those. The model must have been compiled with
/// sensitivities. Throws InputError for an unknown name, and Error unless the solve converges.
Sensitivities sensitivities(const Model& model, const Start& start, std::vector<std::string> names,
                            const PlanOptions& options = {});

}  // namespace etude
