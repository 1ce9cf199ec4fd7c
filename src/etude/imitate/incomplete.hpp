#pragma once

#include "etude/imitate/findings.hpp"

namespace etude::imitation {

/// Whether a fit owes its plans to a cost that falls without end. A solve that gets nowhere stays
/// near its guess, which is the demonstration, and so can seem to explain it.
bool lacks_minimum(Demonstrator& demonstrator, const FitOutcome& outcome);

/// Learns from demonstrations that the declared cost does not explain, as those of people. It keeps
/// the simplest of three costs unless held-out demonstrations favour the next: the problem's own,
/// one with fitted values, and one with a smooth term too. `exact` is the fit that took them to be
/// best plans, and `posed` is the demonstrator's problem.
Imitation imitate_incomplete(const Problem& problem, const Problem& posed,
                             Demonstrator& demonstrator, const FitOutcome& exact,
                             const ImitateOptions& options);

}  // namespace etude::imitation
