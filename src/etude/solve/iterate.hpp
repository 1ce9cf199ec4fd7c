#pragma once

#include <array>

#include "etude/solve/barrier.hpp"
#include "etude/solve/dynamics.hpp"

namespace etude {

/// The sizes that make the solver's tests independent of the user's units.
struct Magnitudes {
  double force = 1.0;      ///< the largest gradient or costate, times its variable's scale
  double stiffness = 0.0;  ///< the cost's largest second derivative, times its scale squared
  double box = 0.0;        ///< the same for the whole plan, with bounded controls at their bounds
  double gap = 0.0;        ///< the largest residual of a constraint's equation, over its scale
  double cost = 1.0;       ///< how much the cost alone can change over the variables' scales
};

/// A primal-dual point of the multiple-shooting problem, and a trial point beside it.
class Iterate {
 public:
  Iterate(const ModelTable& table, int max_steps, std::pmr::memory_resource* memory);

  /// Takes the task's data, and forgets all else.
  void begin(const Task& task);

  [[nodiscard]] const Task& task() const { return *task_; }
  void rebind(const Task& task);
  [[nodiscard]] int steps() const { return path.count; }
  [[nodiscard]] int variables() const { return path.table.variables; }
  [[nodiscard]] bool is_free(int state) const;

  /// Whether the exact Hessian differs from the cost's.
  [[nodiscard]] bool curved() const {
    return dynamics.curved() || path.table.curvature != nullptr || end.table.curvature != nullptr;
  }

  /// Evaluates the model at the path's `trial`, and says whether all is finite.
  bool evaluate();

  /// The merit of what was evaluated, with slacks `alpha` along their steps.
  Merit measure(double alpha);

  /// Evaluates and measures the point `alpha` along the step.
  Merit try_step(double alpha);

  /// Moves to the trial point.
  void accept_variables();
  Complementarity accept_multipliers(double alpha, double dual_alpha);

  /// First derivatives, and the cost's second derivatives.
  void differentiate();

  /// Sets `scale`, and `scales` in part, from the present variables and derivatives.
  void measure_scales();

  /// Fixes the weights of the infeasibility measure at the present scales.
  void fix_weights();

  /// Computes the gradient of the Lagrangian, and returns its largest scaled entry, or NaN.
  double stationarity();

  /// The sum of |costate x defect|: how much the cost may owe to the defects.
  [[nodiscard]] double defect_cost() const;

  /// The step's largest entry, over its variable's scale.
  [[nodiscard]] double step_size() const;

  const ModelTable& model;
  Stage path;
  Stage end;
  Dynamics dynamics;
  std::array<Barrier, 2> barriers;  ///< the path's and the end's
  Buffer<double> scale;             ///< each variable's typical size

  Magnitudes scales;

 private:
  /// The largest magnitude in a row of a stage's array, leaving out a state's given start.
  [[nodiscard]] double largest(const Stage& stage, const Blocks& values, int row, int state) const;

  const Task* task_ = nullptr;
  Buffer<double> defect_weights_;
  double trial_cost_ = 0.0;
  Merit measured_;
  Dynamics::Defect trial_defect_;
};

}  // namespace etude
