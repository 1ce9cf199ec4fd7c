#pragma once

namespace etude {

/// How one run goes about its task.
struct Strategy {
  bool permissive = false;      ///< iterates may stray far from the dynamics
  bool until_feasible = false;  ///< the first usable plan counts as converged
  int first_iteration = 0;      ///< those of earlier runs, which count towards `max_iterations`
};

}  // namespace etude
