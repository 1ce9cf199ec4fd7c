#pragma once

#include "etude/solve/iterate.hpp"

namespace etude {

/// The Newton system of an iterate, solved by the model's Riccati kernels.
class Newton {
 public:
  Newton(Iterate& iterate, int max_steps, std::pmr::memory_resource* memory);

  /// Completes the Hessians, which must be fresh from `differentiate`. Without `exact`, the
  /// curvature of dynamics and rules is left out, as Gauss-Newton does.
  void assemble(bool exact);

  /// Sets the right sides for the barrier parameter `mu`.
  void aim(double mu, bool corrector);

  /// Factorises, with this much of the variables' own stiffness added. False if that leaves the
  /// problem not convex. It also sweeps the present right sides and defects backward. `patience` is
  /// as in RiccatiData.
  bool factorise(double regularisation, double patience = 1.0);

  /// Sweeps other right sides and defects backward through the factorisation.
  void sweep(const Blocks& defects);

  /// Completes the step after either, for this change of the given start.
  void forward(const Blocks& defects, std::span<const double> start_change = {});

  /// `forward`, and then the steps of slacks and multipliers.
  Reach direction() { return direction(iterate_.dynamics.defects); }

  /// A second-order correction: the direction again, allowing for what the trial point at `alpha`
  /// showed of the constraints' curvature. `again` says that the last direction was one too.
  Reach correct(double alpha, bool again);

  [[nodiscard]] const FactorLayout& layout() const { return iterate_.model.riccati.layout; }
  [[nodiscard]] double* factors(int step) const {
    return factors_.data() + static_cast<std::ptrdiff_t>(step) * layout().size();
  }

  /// du/dx, as it was at the last factorisation.
  [[nodiscard]] double gain(int step, int control, int state) const {
    return factors(step)[layout().gains() + control * layout().width + state];
  }

  /// The share of an error that a control's feedback takes out in that step.
  [[nodiscard]] double share(int step, int control) const;

 private:
  [[nodiscard]] RiccatiData data(const Blocks& defects) const;
  Reach direction(const Blocks& defects);
  void set_end_gradient() const;
  bool factorise_free_start();
  void choose_free_start() const;

  Iterate& iterate_;
  Buffer<double> factors_;
  Buffer<double> damping_;
  Blocks corrected_defects_;
  Buffer<double> start_factor_;  ///< Cholesky factor of the first value Hessian's free part
};

}  // namespace etude
