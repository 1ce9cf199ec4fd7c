#pragma once

#include <array>
#include <cstddef>

#include "etude/integrate/runge_kutta.hpp"
#include "etude/solve/model_table.hpp"

// A kernel whose formulas hold the flow of a differential equation over one step. The equation is
// compiled and differentiated once, and its stages are chained here, at run time, so that the code
// does not grow with stages or substeps. docs/methods/compiler.md derives the derivatives.

namespace etude::integrate {

/// The flow is x(1) for dx/ds = f(x, w, s), where w is held over the step.
struct FlowShape {
  Scheme scheme;
  int states;
  int held;
  int variables;     ///< f is differentiated by this many of (x, w)
  int first_column;  ///< the flow is differentiated by the variables from this one on
  int order;         ///< of the flow's highest derivative that the kernel needs
  int lanes;         ///< the numbers in a row: `block_steps`, or 1 at a single point
  bool linear;       ///< f's Jacobian is the same at all steps

  [[nodiscard]] constexpr int columns() const { return order == 0 ? 0 : variables - first_column; }

  /// The rows that the flow gives: its Jacobian by rows, x(1), and its Hessian by rows.
  [[nodiscard]] constexpr int jacobian_row(int state, int column) const {
    return state * columns() + column;
  }
  [[nodiscard]] constexpr int state_row(int state) const { return states * columns() + state; }
  [[nodiscard]] constexpr int hessian_row(int row, int column) const {
    return state_row(states) + row * columns() + column;
  }
  [[nodiscard]] constexpr int rows() const { return hessian_row(order == 2 ? columns() : 0, 0); }
};

/// The most inputs or outputs that a kernel has.
inline constexpr int most_arrays = 8;

struct Chain {
  FlowShape shape;
  int inputs;
  int outputs;
  std::array<int, most_arrays> input_rows;  ///< 0 for plain numbers that all steps share
  std::array<int, most_arrays> output_rows;
  Pattern gradients;  ///< of f: a column for each state
  Pattern hessian;    ///< of mu' f: both triangles

  // Of an implicit flow: the states that meet in the factors of I - df/dx, by row and then by
  // column in the order of elimination; and for each state, where its row begins and has its
  // diagonal.
  Pattern factors;
  Pattern factor_rows;

  Kernel arguments;    ///< (inputs) -> (x, w) at the start
  Kernel rates;        ///< (x, w, s) -> f
  Kernel derivatives;  ///< (x, w, s), mu -> f, its gradients, and at order 2 the Hessian
  Kernel weights;      ///< (inputs, flow) -> the weight of each state in the flow's Hessian
  Kernel adjoint;      ///< (x, w, s), mu -> mu' df/dx
  Kernel jacobian;     ///< (x, w, s) -> f, its gradients; an implicit flow has it for `adjoint`
  Kernel results;      ///< (inputs, flow) -> outputs

  /// How many numbers `run` needs, aligned as Lanes.
  [[nodiscard]] std::size_t scratch() const;

  /// Does what a Kernel does.
  void run(double* scratch, const double* parameters, int count, const Lanes* const* in,
           Lanes* const* out) const;
};

}  // namespace etude::integrate
