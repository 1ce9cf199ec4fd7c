#pragma once

#include <string>
#include <string_view>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The problem as it stands during one of its phases: with that phase's length, and with each of
/// the phase's entries in place of the file's entry of that name. The jump is left out.
Problem in_phase(const Problem& problem, const Phase& phase);

/// Whether phases hold entries of their own, which `with_plain_task` has yet to merge.
bool has_unmerged_phases(const Problem& problem);

/// What users call a phase's own parameter, cost term or constraint: `boost.thrust`.
std::string name_in(const Phase& phase, const std::string& name);

/// Whether the solver chooses the duration, or that of a phase.
bool has_free_duration(const Problem& problem);

/// Whether every step lasts `problem.dt()`, whatever the plan.
bool has_one_step_length(const Problem& problem);

/// Throws InputError unless it does. `user` names what needs that, such as "a controller".
void require_one_step_length(const Problem& problem, std::string_view user);

/// Throws InputError if the file gives `dt` alone.
void require_task(const Problem& problem, std::string_view user);

/// The same as `require_one_step_length`, and also if a phase changes the model.
void require_one_model(const Problem& problem, std::string_view user);

}  // namespace etude::problem
