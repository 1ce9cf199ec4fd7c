#pragma once

#include "etude/solve/task.hpp"

namespace etude {

/// One line of the iteration log.
struct Iteration {
  int number = 0;
  double cost = 0.0;
  double violation = 0.0;
  double optimality = 0.0;  ///< the scaled error that is compared with the tolerance
  double barrier = 0.0;
  double step = 0.0;
  double regularisation = 0.0;
  bool exact_hessian = false;
};

struct SolveOptions {
  double tolerance =
      by_precision(1e-6, 1e-4);  ///< on optimality, relative to the problem's own scale
  double max_violation = by_precision(1e-6, 5e-5);  ///< a share of each quantity's `violation_unit`
  int max_iterations = 3000;
  double time_limit = infinity;  ///< seconds on `clock`
  Instant (*clock)() = nullptr;  ///< seconds from any origin; only a time limit needs it
  void (*log)(const Iteration&) = nullptr;
  bool (*cancelled)() = nullptr;  ///< asked at each iteration; true ends it as a time limit does
};

}  // namespace etude
