#pragma once

#include "etude/solve/newton.hpp"

namespace etude::solve {

/// Differentiates an optimum, through the Newton system at it.
class Sensitivity {
 public:
  Sensitivity(Iterate& iterate, Newton& newton, int max_steps, std::pmr::memory_resource* memory);

  /// Factorises the exact system at the iterate, regularised only if it is not convex.
  void factorise(double response_steps);

  /// What that took, as `Newton::factorise` has it.
  [[nodiscard]] double regularisation() const { return regularisation_; }
  [[nodiscard]] const Iterate& iterate() const { return iterate_; }
  [[nodiscard]] const Newton& newton() const { return newton_; }

  /// The iterate after one more Newton step, which is all but free right after `factorise`. It
  /// then follows changes of the task that are smaller than the solver's tolerance.
  void polish(MutableRows states, MutableRows controls) const;

  /// Leaves the derivative along `change` in the path's step.
  void differentiate(const TaskChange& change);

 private:
  void size_rows_by_reach();
  [[nodiscard]] double reach_of(int variable) const;
  void add_parameters(const Stage& stage, std::span<const double> change);
  void add_rows(const Stage& stage, const TaskChange& change) const;

  Iterate& iterate_;
  Newton& newton_;
  Blocks cost_change_;
  Blocks rule_change_;
  const Blocks& next_change_;  ///< the trial point's defects, which no solution needs
  Buffer<Lanes> direction_;
  Buffer<double> sizes_;  ///< of the variables, then room for `size_rows_by_reach`
  double regularisation_ = 0.0;
};

}  // namespace etude::solve
