#pragma once

#include "etude/math/blocks.hpp"
#include "etude/solve/kinks.hpp"
#include "etude/solve/model_table.hpp"
#include "etude/solve/task.hpp"

namespace etude::solve {

using namespace math;  // NOLINT(google-build-using-namespace): the solver is written in it

/// The cost and the rules of steps 0..N-1, or of step N, with their derivatives.
class Stage {
 public:
  Stage(const ModelTable& model, const StageTable& functions, int max_steps,
        std::pmr::memory_resource* memory);

  /// Takes the task's data for `steps` steps from `first_step` on, and zeroes the variables.
  void begin(const Task& task, int first_step, int steps);

  /// `task` is the one begun, perhaps at another address.
  void rebind(const Task& task) { task_ = &task; }

  /// The summed cost at `trial`. Fills `costs` and `rules`.
  double evaluate();

  /// The cost's gradient and Hessian, and the rules' gradients, at `z`.
  void differentiate();

  /// Adds the rules' second derivatives, weighted by `rule_duals`, to the Hessian, and those of a
  /// robot's functions in the cost. For those, the kernel also takes the cost's scale.
  void add_curvature();

  /// The derivative of the cost along `step`.
  [[nodiscard]] double slope() const;

  [[nodiscard]] bool is_end() const { return first > 0; }
  [[nodiscard]] double cost_scale() const;
  [[nodiscard]] const double* parameters() const { return task_->parameters.data(); }

  /// Where the Hessian keeps an entry of its lower triangle.
  [[nodiscard]] int hessian_index(int row, int column) const;

  const StageTable& table;
  int first = 0;
  int count = 0;

  Blocks z;  ///< the path's also holds the states of step N
  Blocks trial;
  Blocks step;
  Blocks context;
  Blocks costs;
  Blocks rules;
  Blocks gradient;
  Blocks hessian;
  Blocks rule_gradients;
  Blocks rule_duals;
  Blocks residual;    ///< the gradient of the Lagrangian
  Blocks right_side;  ///< the gradient of the Newton step's quadratic problem

  Buffer<int> diagonal;     ///< for each variable, its entry of the Hessian
  Buffer<int> rule_starts;  ///< for each rule, its first entry of `rule_gradients`
  Kinks kinks;

 private:
  void scale_cost(const Blocks& values) const;
  [[nodiscard]] double end_value(const Blocks& at, bool differentiate) const;

  const Task* task_ = nullptr;
  Blocks weights_;
  Blocks targets_;
};

}  // namespace etude::solve
