#pragma once

#include <cstdint>

namespace etude {

enum class Status : std::uint8_t {
  converged,        ///< optimal to tolerance, and nothing is violated
  infeasible,       ///< no plan near this one meets the constraints
  iteration_limit,  ///< more iterations were needed
  time_limit,       ///< more time was needed
  not_finite,       ///< an expression or a derivative is NaN or infinite
  unbounded,        ///< the cost falls without limit
  stalled,          ///< no step makes progress
  inaccurate,       ///< the plan solves the discretised problem, but the equations do not follow it
};

/// The name that users see.
const char* to_string(Status status);

/// Where a plan is violated most, or where it is not finite.
struct Culprit {
  enum class Kind : std::uint8_t { none, dynamics, lower_bound, upper_bound, rule, cost };
  Kind kind = Kind::none;
  int index = 0;  ///< of the state, variable or rule
  int step = 0;
  double amount = 0.0;  ///< of the violation, in the user's units
};

struct Summary {
  Status status = Status::stalled;
  bool usable = false;  ///< the plan obeys the dynamics and all hard constraints
  double cost = 0.0;    ///< with the penalties of soft constraints
  int iterations = 0;
  double violation = 0.0;  ///< the largest of the dynamics and hard constraints, in user's units
  Culprit culprit;
};

}  // namespace etude
