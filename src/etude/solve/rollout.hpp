#pragma once

#include "etude/solve/newton.hpp"

// Ways to fill an iterate's trial point, other than a step.

namespace etude {

/// How far inside its hard bounds a variable is put, as a share of their size.
struct Inset {
  double controls = 0.0;
  double states = -1.0;  ///< if negative, states may leave their bounds
};

/// Sets the start, and brings the trial controls within their bounds.
void place_start_and_controls(const Iterate& iterate, Inset inset);

/// Brings the trial states within their bounds.
void place_states(const Iterate& iterate, Inset inset);

/// The states that the trial controls lead to. False if they run away.
bool roll_out(Iterate& iterate, Inset inset);

/// The trial states all at the start.
void hold_start(const Iterate& iterate, Inset inset);

/// Follows the iterate's plan through the dynamics, under the factorisation's feedback if given.
void track(Iterate& iterate, const Newton* feedback, Inset inset);

}  // namespace etude
