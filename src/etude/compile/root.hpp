#pragma once

#include <span>

#include "etude/compile/graph.hpp"

namespace etude::compile {

/// The values of `unknowns` at which `residuals` are zero, as straight-line code: so many damped
/// Newton steps from `guesses`, or one if the equations are linear. Their first and second
/// derivatives are those of the implicit function, and do not pass through the iterations.
/// Where those do not converge, they are NaN.
Values root_of(std::span<const Value> unknowns, std::span<const Value> guesses,
               std::span<const Value> residuals, int iterations);

}  // namespace etude::compile
