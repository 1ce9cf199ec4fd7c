#pragma once

#include <string>
#include <vector>

#include "etude/problem/problem.hpp"

// The columns of a trajectory's `outputs`: the problem's sensors, then its algebraic unknowns.

namespace etude::problem {

std::vector<std::string> output_names(const Problem& problem);

/// Their formulas, resolved and ready to compile.
std::vector<Expression> output_formulas(const Problem& problem);

}  // namespace etude::problem
