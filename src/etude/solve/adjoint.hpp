#pragma once

#include <array>

#include "etude/math/blocks.hpp"
#include "etude/solve/model_table.hpp"

namespace etude {

/// The Lagrangian's gradient by some inputs of a model, differentiated along a step of the
/// variables and the multipliers. Each kernel is (z, context, y, costates, the steps of z, y and
/// costates, the kinks' inputs) -> a row for each input.
struct AdjointTable {
  int parameters;  ///< the first inputs; all the signals follow
  Kernel path;
  Kernel end;
};

namespace solve {

class Iterate;
class Sensitivity;
class Stage;

/// The gradient of a loss through an optimum, as docs/methods/adjoint.md derives it. It copies what
/// it needs of the factorised optimum, so the solver is free for other tasks.
class Adjoint {
 public:
  /// It views `model`, which has the structure of the solver's own.
  Adjoint(const ModelTable& model, const Sensitivity& optimum, std::pmr::memory_resource* memory);

  /// Whether the Hessian is positive definite along what the constraints allow.
  [[nodiscard]] bool is_strict_minimum() const { return strict_; }

  /// The least, over the inequalities, of the larger of a slack and its multiplier, both scaled.
  /// Near zero, a constraint is on the point of becoming active or inactive.
  [[nodiscard]] double complementarity_margin() const { return margin_; }

  /// The one sweep, for a loss with this gradient by the states (N + 1 rows) and the controls.
  void sweep(Rows by_states, Rows by_controls);

  // The rest describe the last sweep.

  /// How the plan would move if the loss were added to the cost, per unit of it.
  void response(MutableRows states, MutableRows controls) const;

  void by_start(std::span<double> gradient) const;

  /// By bounds that are the same at every step.
  void by_bounds(std::span<double> lower, std::span<double> upper) const;

  /// By the table's parameters, and by the signals at steps 0..N. `parameters` are the task's.
  void by_inputs(const AdjointTable& table, std::span<const double> parameters,
                 std::span<double> gradient, MutableRows by_signals) const;

 private:
  /// The steps before the end, or the end. A row's multiplier moves by -weight * (its value's
  /// step).
  struct Part {
    Part(const ModelTable& model, const StageTable& functions, const Stage& stage,
         std::pmr::memory_resource* memory);

    const StageTable& table;
    int count;
    math::Blocks z;
    math::Blocks context;
    math::Blocks kinks;
    math::Blocks duals;
    math::Blocks rule_gradients;
    math::Blocks weights;  ///< lower bounds, upper bounds, then rules
    math::Blocks step;
    math::Blocks dual_step;
  };

  void choose_free_start();
  void propagate();
  [[nodiscard]] double* end_gradient() const;
  [[nodiscard]] bool owes_little_to(double regularisation, const Iterate& iterate);

  const ModelTable& model_;
  std::pmr::memory_resource* memory_;
  int steps_;
  bool strict_ = false;
  double margin_;
  std::array<Part, 2> parts_;
  math::Blocks jacobian_;
  math::Blocks costates_;
  math::Blocks costate_step_;
  math::Blocks gradient_;
  math::Blocks no_defects_;
  math::Buffer<double> factors_;
  math::Buffer<double> scratch_;
  math::Buffer<int> free_;
  math::Buffer<double> free_factor_;  ///< of the first value Hessian's free part
};

}  // namespace solve
}  // namespace etude
