#pragma once

#include <memory_resource>

#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/replanner.hpp"

namespace etude::realtime {

/// Values what lies beyond the lookahead. Every few steps it solves the whole of the remaining
/// task, loosely, and keeps that plan's cost-to-go at the points where the next lookaheads end:
///
///     V(x) = g' (x - c) + (x - c)' H (x - c) / 2
///
/// for the plan's state c there, and the gradient g and Hessian H of its Riccati recursion.
class TerminalCostSolver {
 public:
  TerminalCostSolver(const ControllerSetup& setup, SharedSolver& solver,
                     std::pmr::memory_resource* memory);

  void reset();
  void advance(int steps);

  /// Whether the values have run out.
  [[nodiscard]] bool is_stale() const { return age_ >= centres_.rows().rows; }

  void refresh(Task whole, ConstraintChecker& checker, const Deadline& deadline,
               const Bounds& leeway = {});

  /// The value at the end of the present lookahead; empty if no solve has given one.
  [[nodiscard]] Task::EndValue end_value() const;

  [[nodiscard]] Replanner& planner() { return planner_; }

 private:
  int lookahead_;
  int period_;
  int age_ = 0;
  Replanner planner_;
  RowStore centres_;
  RowStore gradients_;
  RowStore hessians_;
};

}  // namespace etude::realtime
