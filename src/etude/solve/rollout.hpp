#pragma once

#include "etude/solve/newton.hpp"

// Ways to fill an iterate's trial point, other than a step.

namespace etude::solve {

/// How far inside its hard bounds a variable is put, as a share of its size or theirs.
struct BoundPush {
  double controls = 0.0;
  double states = -1.0;  ///< if negative, states may leave their bounds
};

/// Ipopt's `bound_push` and `bound_frac`.
inline constexpr BoundPush cold_push{.controls = 1e-2, .states = 1e-2};

/// Copies the variables to the trial point, further inside any bound that is too near for the
/// sizes, which were not known when the guess was placed. False if there is none.
bool push_inside(const Iterate& iterate, double push);

/// Sets the start, and brings the trial controls within their bounds.
void place_start_and_controls(const Iterate& iterate, BoundPush push);

/// Brings the trial states within their bounds.
void place_states(const Iterate& iterate, BoundPush push);

enum class Rollout : std::uint8_t { clear, crashed, ran_away };

/// The states that the trial controls lead to, kept within their bounds: then they have crashed.
Rollout roll_out(Iterate& iterate, BoundPush push);

/// The trial states all at the start.
void hold_start(const Iterate& iterate, BoundPush push);

/// Follows the iterate's plan through the dynamics, under the factorisation's feedback if given.
void track(Iterate& iterate, const Newton* feedback, BoundPush push);

}  // namespace etude::solve
