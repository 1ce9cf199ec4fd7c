#pragma once

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The problem as it stands during one of its phases: with that phase's length, and with each of
/// the phase's entries in place of the file's entry of that name. The jump is left out.
Problem in_phase(const Problem& problem, const Phase& phase);

/// Whether the solver chooses the duration, or that of a phase.
bool has_free_duration(const Problem& problem);

/// Whether every step lasts `problem.dt()`, whatever the plan.
bool has_one_step_length(const Problem& problem);

}  // namespace etude::problem
