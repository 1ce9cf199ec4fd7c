#pragma once

#include "etude/integrate/chain.hpp"
#include "etude/math/blocks.hpp"

namespace etude::integrate {

/// The matrix of Radau's stage equations at a vector of steps, `inverse / h - df/dx`, factorised as
/// L U. It is sparse in blocks of 3 x 3, one for each pair of states. Lanes cannot pivot apart, and
/// need not: the eigenvalues of `inverse` have positive real parts, and decay only adds to them.
class StageMatrix {
 public:
  static constexpr int stages = Radau::stages;

  /// `blocks` has `stages * stages` rows for each of the chain's `factors`.
  StageMatrix(const Chain& chain, double* blocks) : chain_(&chain), blocks_(blocks) {}

  /// `gradients` has the rows of the chain's gradients, for one stage after another.
  void factorise(math::Slice gradients) const;

  /// Solves in place. Stage s of state i is in the rows from `(i * stages + s) * columns` on.
  void solve(math::Slice vectors, int columns) const;
  void solve_transposed(math::Slice vector) const;

 private:
  [[nodiscard]] math::Slice block(int entry) const {
    return math::Slice(blocks_ +
                       static_cast<std::ptrdiff_t>(entry) * stages * stages * block_steps);
  }
  void assemble(math::Slice gradients) const;

  const Chain* chain_;
  double* blocks_;  ///< L, U, and on the diagonal the inverse of U's block
};

}  // namespace etude::integrate
