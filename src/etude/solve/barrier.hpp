#pragma once

#include "etude/solve/constraint_rows.hpp"

namespace etude::solve {

/// What the line search needs to know of a point.
struct Merit {
  double cost = 0.0;             ///< the objective alone
  double penalties = 0.0;        ///< the slacks' prices
  double log_slacks = 0.0;       ///< the barrier is -mu times this
  double infeasibility = 0.0;    ///< a scaled 1-norm of all equations
  double defect = 0.0;           ///< the largest of the dynamics, in the user's units
  double violation = 0.0;        ///< the largest of the hard constraints, likewise
  double relative_defect = 0.0;  ///< the same two, each over its `violation_unit`
  double relative_violation = 0.0;
  double soft_cost = 0.0;     ///< the penalties that the user is charged
  double row_residual = 0.0;  ///< the largest residual of a constraint's own equation, scaled

  [[nodiscard]] double objective(double mu) const { return cost + penalties - mu * log_slacks; }
  [[nodiscard]] bool is_within(double max_violation) const {
    return relative_defect <= max_violation && relative_violation <= max_violation;
  }
};

/// What a Newton direction does to the slacks and their duals.
struct SlackStep {
  double primal_rate = 0.0;  ///< the fastest relative fall of a slack: a step of 1 / this ends it
  double dual_rate = 0.0;
  double penalty_slope = 0.0;
  double log_slope = 0.0;
  double by_primal = 0.0;  ///< the sum of slack x dual changes by these, times the step sizes
  double by_dual = 0.0;
  double by_both = 0.0;
};

/// How far the pairs are from `slack * dual = 0`.
struct Complementarity {
  double sum = 0.0;
  double undecided = 0.0;  ///< the largest, over pairs, of the smaller of the two when scaled
};

/// The interior-point treatment of one stage's constraints. Each method is one pass over them, and
/// adds to the result that it is given. `unit` is the size of a typical change of the cost.
class Barrier {
 public:
  Barrier(const ModelTable& model, Stage& stage, int max_steps, std::pmr::memory_resource* memory)
      : rows(model, stage, max_steps, memory), stage_(stage) {}

  [[nodiscard]] int pairs() const;

  /// Slacks and duals for the trial values, when nothing is known of the multipliers.
  void start_cold(double mu);

  /// The same, when `y` holds an earlier solution's.
  void start_warm(double mu, double unit);

  /// Lets each hard constraint yield at `penalty` over its scale, and centres every pair on the
  /// trial values, so that no row has a residual.
  void make_elastic(double mu, double penalty);

  /// Measures the trial values, with slacks `alpha` along their steps.
  void try_step(double alpha, Merit& merit);
  void accept(double alpha, double dual_alpha, double unit, Complementarity& result);

  /// Subtracts the multipliers' part from the stage's residual.
  void add_to_residual();

  /// Eliminates the rows from the Newton system: into the Hessian, and into the right side.
  void add_to_hessian(double unit, double gap);
  void add_to_right_side(double mu, bool corrector);

  /// Makes the right side aim at `alpha` times the residuals that it did, plus the trial point's.
  /// With `closes_room`, those include the room that a curved rule gave beyond what was expected.
  void correct(double alpha, bool closes_room);

  /// Recovers the steps of multipliers and slacks from the stage's step.
  void follow(SlackStep& slacks);

  ConstraintRows rows;

 private:
  Stage& stage_;
};

}  // namespace etude::solve
