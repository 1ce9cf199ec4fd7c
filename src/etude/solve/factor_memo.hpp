#pragma once

#include "etude/solve/iterate.hpp"

namespace etude::solve {

/// The matrices that were last factorised. With linear dynamics, a quadratic cost and no rows, each
/// step of MPC has the same ones again, and so needs only a sweep.
class FactorMemo {
 public:
  FactorMemo(const Iterate& iterate, int max_steps, std::pmr::memory_resource* memory);

  /// Whether the iterate's Jacobian and Hessians are just those of the last call.
  bool repeats();

  void forget() { steps_ = 0; }

 private:
  const Iterate& iterate_;
  Buffer<double> numbers_;  ///< none, for a model whose matrices always change
  int steps_ = 0;
};

}  // namespace etude::solve
