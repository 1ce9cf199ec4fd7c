#pragma once

#include <span>
#include <vector>

#include "etude/compile/function.hpp"
#include "etude/imitate/weighting.hpp"

namespace etude::imitation {

/// The terms of a problem's own cost, apart from any solver: running, then terminal.
class DeclaredCost {
 public:
  /// It views the demonstrator. The group's replays are solved, and show where plans lie.
  DeclaredCost(const Demonstrator& demonstrator, std::span<const Replay> replays,
               const Group& group);

  /// The model's parameters under these values of the unknowns.
  [[nodiscard]] Vector parameters_under(const Vector& values) const;

  /// A weighted running term at each step of a plan of a demonstration, and its gradient there.
  struct Along {
    Vector values;
    Matrix gradients;
  };
  [[nodiscard]] Along along(int term, const Vector& values, int index, const Matrix& plan) const;

  /// Whether a step's cost does not fall without end along any state or control, where the
  /// problem's own does not. Then it has a minimum over any horizon, whatever the bounds.
  [[nodiscard]] bool has_minimum(const Vector& values) const;

  /// The least that each value may be, for a fit that begins at `values`. A weight that keeps the
  /// cost from falling stays above zero.
  [[nodiscard]] Vector floors(const Vector& values) const;

  /// `values` without the negative weights that make the cost fall.
  [[nodiscard]] Vector mended(Vector values) const;

 private:
  [[nodiscard]] Matrix points_of(int index, const Matrix& plan) const;

  /// A row for each probe, and a column for each term: how far it rises between far and twice as
  /// far along a variable, unweighted.
  [[nodiscard]] Matrix growth(const Vector& values) const;

  /// For each probe, whether the running or the terminal cost falls.
  [[nodiscard]] Eigen::ArrayX<bool> falls(const Vector& values) const;

  const Demonstrator* demonstrator_;
  compile::Function function_;
  Vector parameters_;
  int first_weight_;        ///< among them
  std::vector<int> slots_;  ///< of the unknowns, among them
  Matrix centres_;          ///< points of plans
  Matrix probes_;           ///< for each centre and variable: at -2, -1, 1 and 2 times far
  Eigen::ArrayX<bool> given_falls_;
};

}  // namespace etude::imitation
