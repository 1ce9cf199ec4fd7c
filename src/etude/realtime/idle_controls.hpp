#pragma once

#include "etude/realtime/probe.hpp"
#include "etude/solve/iterate.hpp"

// A control in a dead zone, in saturation or beyond a table's end has no effect, so its gradient is
// zero whatever it could do elsewhere. Pontryagin's principle tells: an optimal control minimises
// the Hamiltonian `l + λ'f` over all its values, and not only nearby.

namespace etude::realtime {

/// Whether the solution has an idle control, at a step where another value promises much.
bool has_wasted_control(const solve::Iterate& solution, const Probe& probe);

/// Whether some states matter, but none that a control moves: a flat lies behind a lag or a delay.
bool is_cut_off(const solve::Iterate& solution);

/// Moves each idle one of the solution's `controls` to the nearest value that does better.
void engage_controls(const solve::Iterate& solution, const Probe& probe, MutableRows controls);

}  // namespace etude::realtime
