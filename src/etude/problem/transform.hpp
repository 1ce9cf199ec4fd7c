#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The expressions with every definition and algebraic unknown put in place, each as one shared
/// node, and with flows and roots as fine as the problem's refinement says.
std::vector<Expression> resolve(const Problem& problem, std::span<const Expression> expressions);

/// Each state one step of `dt` later, resolved: the integrator with its substeps, then quaternions
/// brought back to unit length. Controls and signals hold over the step, and `t` advances.
std::vector<Expression> next_states(const Problem& problem);

/// How many past steps of its control a delay needs, over its whole range.
int delay_steps(const Problem& problem, const Parameter& delay);

/// An equivalent problem without `[delays]` and `slew()`: hidden states remember past controls,
/// and start at `[guess]`. They are listed by control, the most recent first. A delay becomes the
/// parameter `delay_name(control)`, and the integrator becomes `discrete`. Without either, the
/// problem is unchanged.
Problem with_control_memory(const Problem& problem);

}  // namespace etude::problem
