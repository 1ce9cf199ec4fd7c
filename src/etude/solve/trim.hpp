#pragma once

#include "etude/solve/iterate.hpp"

namespace etude::solve {

/// Finds the controls that keep the start where it is, such as an arm's torques against gravity.
class Trim {
 public:
  Trim(const ModelTable& model, std::pmr::memory_resource* memory);

  /// The trial point is a rollout. True if other controls take out nearly all of its first step.
  bool find(Iterate& iterate) const;

  /// Makes the trial point the start, held by those.
  void hold(Iterate& iterate) const;

 private:
  void measure_drift(const Iterate& iterate) const;
  [[nodiscard]] bool solve(const Iterate& iterate) const;

  Buffer<double> weights_;   ///< of each state: one over how far the rollout takes it
  Buffer<double> drift_;     ///< of each state in the first step, weighted
  Buffer<double> normal_;    ///< the matrix of the normal equations
  Buffer<double> controls_;  ///< their change, until they are found
};

}  // namespace etude::solve
