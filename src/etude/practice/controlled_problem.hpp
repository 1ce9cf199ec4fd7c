#pragma once

#include "etude/experience/method.hpp"

namespace etude::practising {

/// The learned problem with the safe controls of `user`, which has them all.
Problem controlled_problem(const Method& method, const Problem& user);

}  // namespace etude::practising
