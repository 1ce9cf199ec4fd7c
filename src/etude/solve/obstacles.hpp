#pragma once

#include "etude/solve/iterate.hpp"

namespace etude::solve {

/// Whether a row is an inequality on the states alone, at every step.
inline bool is_obstacle(const ModelTable& model, const RuleInfo& info) {
  return info.on_states_alone && !info.equality && info.rule >= 0 && info.rule < model.path_rules;
}

/// Whether the iterate is in one, touches one or is among many, in a model whose rules are curved.
bool is_obstructed(const Iterate& iterate);

/// Whether one holds a solution back in this stage: its multiplier is more than its slack, when
/// both are scaled.
bool presses_on_obstacle(const Iterate& iterate, const Stage& stage);

}  // namespace etude::solve
