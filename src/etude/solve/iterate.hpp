#pragma once

#include <array>

#include "etude/math/features.hpp"
#include "etude/solve/barrier.hpp"
#include "etude/solve/dynamics.hpp"
#include "etude/solve/scaling.hpp"
#include "etude/solve/sizes.hpp"

namespace etude::solve {

/// The sizes that make the solver's tests independent of the user's units.
struct CostScales {
  double gradient = 1.0;   ///< the largest gradient or costate, times its variable's scale
  double curvature = 0.0;  ///< the cost's largest second derivative, times its scale squared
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
  [[nodiscard]] bool is_free(int state) const {
    return features::free_states && std::ranges::count(task_->free_states, state) > 0;
  }

  /// Whether the exact Hessian differs from the cost's.
  [[nodiscard]] bool curved() const {
    return dynamics.curved() || path.table.curvature || end.table.curvature;
  }

  /// Gives the end's trial point the path's last states.
  void share_last_states() const;

  /// While suspended, the model's kinks are exact.
  void suspend_smoothing(bool suspended) { path.kinks.suspended = end.kinks.suspended = suspended; }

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

  /// The same, after raising the typical sizes to what this point shows.
  void estimate_scales();

  /// Whether a variable has moved far beyond the size that the weights were fixed at, or has moved
  /// at all without a known one.
  [[nodiscard]] bool has_outgrown_weights() const;

  /// Fixes the weights of the infeasibility measure at the present scales.
  void fix_weights();

  /// Computes the gradient of the Lagrangian, and returns its largest scaled entry, or NaN.
  double stationarity();

  /// The sum of |costate x defect|: how much the cost may owe to the defects.
  [[nodiscard]] double defect_cost() const;

  /// The step's largest entry, over its variable's scale.
  [[nodiscard]] double step_size() const;

  /// The largest step of a costate, times its state's scale.
  [[nodiscard]] double costate_step_size() const;

  /// The largest magnitude in a row of a stage's array, leaving out a state's given start.
  [[nodiscard]] double largest(const Stage& stage, const Blocks& values, int row,
                               int state = -1) const;

  /// A variable's largest magnitude along the plan.
  [[nodiscard]] double magnitude(int variable) const;

  /// The objective alone, as last evaluated.
  [[nodiscard]] double cost() const { return trial_cost_; }

  /// What `violation_unit` makes of a state's scale.
  [[nodiscard]] double defect_unit(int state) const { return 1.0 / defect_tolerances_[state]; }

  void record_sizes();
  [[nodiscard]] Sizes recorded_sizes() const;

  /// The largest factor by which a control or a free state, unless it is bounded on both sides,
  /// exceeds its recorded size.
  [[nodiscard]] double growth() const;

  /// On an axis of symmetry a control is idle, and its size mere round-off, beside which anything
  /// is flat. This runs `test` with such controls at the size of their reach, and with the states
  /// that they determine undamped. If it holds, those sizes are recorded.
  template <class Test>
  bool test_at_reach(const Test& test) {
    constexpr double idle_share = 1e-6;  // of its reach: the solver's usual tolerance
    for (int j = 0; j < variables(); ++j) {
      const double reach = scaling.reach(j);
      spare_scale_[j] = reach < infinity && scale[j] < idle_share * reach ? reach : scale[j];
      if (j < model.states && !is_free(j)) spare_scale_[j] = infinity;
    }
    scale.swap(spare_scale_);
    const bool holds = test();
    for (int j = model.states; holds && j < variables(); ++j) recorded_[j] = scale[j];
    scale.swap(spare_scale_);
    return holds;
  }

  const ModelTable& model;
  Stage path;
  Stage end;
  Dynamics dynamics;
  std::array<Barrier, 2> barriers;  ///< the path's and the end's
  Scaling scaling;
  Buffer<double> scale;  ///< each variable's typical size, or its magnitude if more; at first 0

  CostScales scales;
  bool smooths_all_kinks = false;  ///< and not only those that an optimum is expected on

 private:
  void measure_curvature();

  const Task* task_ = nullptr;
  Buffer<double> spare_scale_;
  Buffer<double> fixed_scale_;  ///< as it was when the weights were fixed
  Buffer<double> defect_weights_;
  Buffer<double> defect_tolerances_;  ///< one over each defect's unit
  Buffer<double> recorded_;           ///< the variables' sizes, then the rules'
  double recorded_curvature_ = 0.0;
  bool moved_unknown_ = false;
  double trial_cost_ = 0.0;
  Merit measured_;
  Dynamics::Defect trial_defect_;
};

}  // namespace etude::solve
