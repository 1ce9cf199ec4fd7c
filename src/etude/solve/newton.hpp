#pragma once

#include <array>

#include "etude/solve/factor_memo.hpp"
#include "etude/solve/iterate.hpp"
#include "etude/solve/secant_damping.hpp"

namespace etude::solve {

/// A system that this much regularisation leaves not convex holds a NaN. It is Ipopt's
/// `max_hessian_perturbation`.
inline constexpr double most_regularisation = 1e20;

/// The Newton system of an iterate, solved by the model's Riccati kernels.
class Newton {
 public:
  Newton(Iterate& iterate, int max_steps, std::pmr::memory_resource* memory);

  /// Completes the Hessians, which must be fresh from `differentiate`. Without `exact`, the
  /// curvature of dynamics and rules is left out, as Gauss-Newton does.
  void assemble(bool exact);

  /// Turns SecantDamping on, afresh, or off. While it is on, it learns from each step.
  void damp_kinks(bool on);
  void update_kinks(double alpha) const;

  /// Sets the right sides for the barrier parameter `mu`.
  void set_right_side(double mu, bool corrector);

  /// Factorises, with this much of the cost's scaled curvature added. False if that leaves the
  /// problem not convex. It also sweeps the present right sides and defects backward.
  bool factorise(double regularisation);

  /// The next factorisation is made anew. One that is kept may differ from that in its round-off.
  void forget_factors() { memo_.forget(); }

  /// The same as `factorise` for gains alone, with each control's weight raised at each step until
  /// it takes out no more than 1 / `response_steps` of an error.
  bool factorise_detuned(double regularisation, double response_steps);

  /// Sweeps other right sides and defects backward through the factorisation.
  void sweep(const Blocks& defects);

  /// Completes the step after either, for this change of the given start.
  void forward(const Blocks& defects, std::span<const double> start_change = {});

  /// `forward`, and then the steps of slacks and multipliers.
  SlackStep direction() { return direction(iterate_.dynamics.defects); }

  /// A second-order correction: the direction again, allowing for what the trial point at `alpha`
  /// showed of the constraints' curvature. `again` says that the last direction was one too.
  SlackStep correct(double alpha, bool again, bool closes_room);

  [[nodiscard]] const FactorLayout& layout() const { return iterate_.model.riccati.layout; }
  [[nodiscard]] double* factors(int step) const { return factors_.data() + step * step_size_; }

  /// du/dx, as it was at the last factorisation.
  [[nodiscard]] const double* gains(int step, int control) const {
    return factors(step) + layout().gains() + control * layout().width;
  }

  /// The share of an error that a control's feedback takes out in that step.
  [[nodiscard]] double share(int step, int control) const;

 private:
  [[nodiscard]] RiccatiData data(const Blocks& defects) const;
  [[nodiscard]] bool damps_kinks() const;
  SlackStep direction(const Blocks& defects);
  void start_recursion(double regularisation);
  void set_end_gradient() const;
  bool factorise_free_start();
  void choose_free_start() const;

  Iterate& iterate_;
  std::ptrdiff_t step_size_;  ///< of the factors
  Buffer<double> factors_;
  FactorMemo memo_;
  Buffer<double> scratch_;
  Buffer<double> damping_;
  std::array<SecantDamping, 2> kinks_;  ///< the path's and the end's
  bool damps_kinks_ = false;
  Blocks corrected_defects_;
  Blocks step_jacobian_;  ///< of one step, for `factorise_detuned`, unless it is constant
  Blocks step_hessian_;
  Buffer<double> start_factor_;  ///< Cholesky factor of the first value Hessian's free part
};

}  // namespace etude::solve
