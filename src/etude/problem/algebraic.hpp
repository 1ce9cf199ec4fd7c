#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

// Algebraic unknowns as functions of the states and controls, so that the rest of Etude sees an
// ordinary differential equation.
//
//   root(Newton's iterations, n guesses, n residuals)
//   root_value(root, i)    the i-th unknown, where the residuals are zero
//   root_variable(i)       within the residuals: the i-th unknown

namespace etude::problem {

std::vector<Expression> root_variables(std::size_t count);

/// The unknowns that make `residuals` of `root_variables` zero, found from `guesses`.
std::vector<Expression> root_of(std::span<const Expression> guesses,
                                std::span<const Expression> residuals);

Expression with_iterations(const Expression& root, int iterations);

/// Formulas whose definitions are in place, with a root for each algebraic unknown. Each root has
/// the fewest equations that must be solved together. Throws InputError if the index is above 1.
std::vector<Expression> with_roots(const Problem& problem, std::span<const Expression> expressions);

/// The same problem, with the bounds on its algebraic unknowns as path constraints.
Problem with_algebraic_bounds(Problem problem);

}  // namespace etude::problem
