#pragma once

#include "etude/solve/iterate.hpp"

namespace etude::solve {

/// The trial point holds the start. This puts its states on a line to the nearest end that meets
/// the terminal constraints.
void aim_at_end(Iterate& iterate);

}  // namespace etude::solve
