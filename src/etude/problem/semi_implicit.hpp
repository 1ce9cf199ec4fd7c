#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The rates under which Euler's method is semi-implicit: those of positions are taken at the
/// speeds of a substep `h` later. A position is a state whose rate is another state; or one that is
/// no such rate itself, and whose own holds other states and no control. `rates` are resolved.
std::vector<Expression> semi_implicit_rates(const Problem& problem,
                                            std::span<const Expression> rates, const Expression& h);

}  // namespace etude::problem
