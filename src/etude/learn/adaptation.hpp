#pragma once

#include <optional>

#include "etude/learn/correction.hpp"
#include "etude/plan/planner.hpp"
#include "etude/plan/step_bounds.hpp"

namespace etude::learn {

/// Modifier adaptation (Marchetti, Chachuat and Bonvin 2009), with modifiers of order zero. It
/// adapts a plan of a simple model to a rich one with the same visible states. The simple model is
/// solved again and again, with what the rich one adds along the last plan as its offsets, until
/// the plan obeys the rich one. That takes a tenth of the time of optimising on the rich model, and
/// the optimiser cannot exploit the small wrinkles that any free-form fit has.
struct ModifierAdaptation {
  Planner& simple;
  const Model& rich;
  const Start& start;  ///< with the rich model's hidden states
  const Correction& correction;
  plan::ControlBox support;  ///< where the rich model is known to hold

  /// `plan` is the last that `simple` made, for `task`. The result has every state of the rich
  /// model. There is none if the rounds do not settle.
  std::optional<Plan> operator()(Task task, Plan plan, const PlanOptions& options) const;
};

}  // namespace etude::learn
