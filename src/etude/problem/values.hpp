#pragma once

#include <string>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The value of an expression of parameters, definitions and `dt`.
double constant(const Problem& problem, const Expression& expression);

/// Changes a parameter, a signal or a cost weight, as `--set` does. Throws InputError.
void set_value(Problem& problem, const std::string& name, double value);

/// The bounds of each state, then each control. Those of phases are the widest of any.
std::vector<Range> bounds_of(const Problem& problem);

/// `[guess]` for each control, inside its bounds.
std::vector<double> guess_of(const Problem& problem);

/// `[safe]` for each control, inside its bounds.
std::vector<double> safe_controls_of(const Problem& problem);

}  // namespace etude::problem
