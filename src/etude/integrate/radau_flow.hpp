#pragma once

#include "etude/integrate/flow_block.hpp"
#include "etude/integrate/stage_matrix.hpp"

namespace etude::integrate {

/// The arrays that Radau's method has beyond the others'. Its unknowns are by state, then by stage.
struct RadauLayout : FlowLayout {
  explicit RadauLayout(const Chain& chain);

  int unknowns;
  std::size_t matrix, changes, correction, stage_gradients, stage_jacobians, weights;
};

/// The flow of one block of steps under Radau IIA. With Z[s] = X[s] - x, each substep solves
///
///   G[s] = sum(inverse[s][j] Z[j]) / h - f(x + Z[s]) = 0,   whose matrix is M = dG/dZ,
///
/// and is differentiated as an implicit function. It works on vectors at a single point too.
class RadauFlow : FlowBlock {
 public:
  RadauFlow(const Chain& chain, double* scratch, const double* parameters)
      : FlowBlock(chain, scratch, parameters, block_steps), arrays_(chain) {}

  /// Sets out from the arguments that `inputs` give.
  void begin(int count, const Lanes* const* inputs);

  /// x(1). With `record`, the tape gets the states at each stage.
  void move(bool record);

  /// Finds mu, the derivative of `weights' x(1)` by each stage's slope: M' mu = (0, 0, lambda).
  void weigh_stages(const Lanes* const* inputs);

  /// x(1) and its Jacobian, by M dZ = df/dx S + df/dv; at order 2 also the Hessian.
  void differentiate();

 private:
  [[nodiscard]] StageMatrix matrix(int lane) const { return {chain_, row(arrays_.matrix) + lane}; }
  [[nodiscard]] double* of_stage(std::size_t array, int state, int stage) const {
    return row(array + static_cast<std::size_t>(state) * Radau::stages + stage);
  }
  [[nodiscard]] std::size_t gradients_of(int stage) const {
    return arrays_.stage_gradients + static_cast<std::size_t>(stage) * chain_.gradients.size;
  }

  /// Of a correction: beside each state's own size, and plainly.
  struct Size {
    math::Simd relative;
    math::Simd absolute;
  };

  void solve_stages(int first_stage);
  bool solve_with_held_matrix(int first_stage);
  void solve_with_damping(int first_stage);
  void find_residuals(int first_stage, bool with_matrix);
  [[nodiscard]] Size correct(int lane, math::Simd damping) const;
  void go_to_stage(int first_stage, int stage) const;
  void factorise_on_tape(int first_stage);
  void factorise() const;
  void carry_jacobian(int first_stage) const;

  RadauLayout arrays_;
  bool has_matrix_ = false;
};

}  // namespace etude::integrate
