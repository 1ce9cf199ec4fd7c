#pragma once

#include "etude/compile/graph.hpp"

// The derivative of each operation, and the arithmetic of derivatives.

namespace etude::compile {

/// `value` where the mask `guard` is set, and zero elsewhere. The mask is applied as late as it can
/// be, since a zero that is multiplied by the NaN of a branch not taken would not stay zero.
struct Guarded {
  Value value;
  int guard = -1;  ///< a node, or -1 for everywhere

  [[nodiscard]] Value applied() const {
    return guard < 0 ? value : keep({value.graph, guard}, value);
  }
};

Guarded operator*(const Guarded& a, const Guarded& b);
Guarded operator+(const Guarded& a, const Guarded& b);

/// Whether a node changes with this operand. Of the two of a square, only the first counts.
constexpr bool has_partial(const Instruction& node, int operand) {
  const Opcode op = node.op;
  if (op == Opcode::keep || op == Opcode::drop) return operand == 1;
  if (op == Opcode::with_tangent || op == Opcode::scaled_change) return operand == 1;
  if (op == Opcode::multiply && node.a == node.b) return operand == 0;
  return op != Opcode::floor && op != Opcode::round && op != Opcode::segment && !gives_mask(op);
}

/// The derivative of `y` by an operand for which it `has_partial`.
Guarded partial_derivative(Value y, int operand);

}  // namespace etude::compile
