#pragma once

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// Whether a term of `[cost.integral]` changes within a step, since it depends on `t` or a state.
bool has_moving_integrand(const Problem& problem);

/// Makes each term of `[cost.integral]` a running term, which is its integral over one step. Where
/// the dynamics are a flow, that flow integrates it too, as one more state that starts at zero.
void integrate_costs(Problem& problem);

}  // namespace etude::problem
