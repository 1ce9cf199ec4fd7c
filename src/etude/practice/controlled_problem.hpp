#pragma once

#include "etude/experience/method.hpp"

namespace etude::practising {

/// The learned problem as a controller takes it: a fitted parameter is doubted only as far as its
/// fit is, and the safe controls are those of `user`, which has them all.
Problem controlled_problem(const Method& method, const Problem& user);

}  // namespace etude::practising
