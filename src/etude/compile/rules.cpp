#include "etude/compile/rules.hpp"

#include "etude/base/error.hpp"

namespace etude::compile {
namespace {

Guarded guarded(Value value, Value mask) {
  return {value, mask == always(*mask.graph) ? -1 : mask.id};
}

/// Factors that are the same at all steps are gathered, so that their product is made once.
Value gathered_product(Value a, Value b) {
  if (a.is_wide()) std::swap(a, b);
  if (a.is_wide() || a.is(1.0) || a.is(-1.0) || !b.is_wide() || b.node().op != Opcode::multiply) {
    return a * b;
  }
  for (const int i : {0, 1}) {
    if (!b.operand(i).is_wide()) return (a * b.operand(i)) * b.operand(1 - i);
  }
  return a * b;
}

Value unary_partial(Opcode op, Value y, Value a) {
  switch (op) {  // clang-format off
    case Opcode::negate: return a.graph->constant(-1.0);
    case Opcode::abs: return signum(a);
    case Opcode::sqrt: return 0.5 / y;
    case Opcode::sin: return apply(Opcode::cos, a);
    case Opcode::cos: return -apply(Opcode::sin, a);
    case Opcode::tan: return y * y + 1.0;
    case Opcode::asin: return 1.0 / apply(Opcode::sqrt, 1.0 - a * a);
    case Opcode::acos: return -(1.0 / apply(Opcode::sqrt, 1.0 - a * a));
    case Opcode::atan: return 1.0 / (a * a + 1.0);
    case Opcode::sinh: return apply(Opcode::cosh, a);
    case Opcode::cosh: return apply(Opcode::sinh, a);
    case Opcode::tanh: return 1.0 - y * y;
    case Opcode::exp: return y;
    case Opcode::log: return 1.0 / a;
    default: throw Error("this operation has no derivative");
  }  // clang-format on
}

Value binary_partial(Opcode op, Value y, Value a, Value b, bool by_a) {
  switch (op) {  // clang-format off
    case Opcode::scaled_change: return a;
    case Opcode::add: case Opcode::with_tangent: return y.graph->constant(1.0);
    case Opcode::subtract: return y.graph->constant(by_a ? 1.0 : -1.0);
    case Opcode::multiply: return a == b ? 2.0 * a : by_a ? b : a;
    case Opcode::divide: return by_a ? 1.0 / b : -(y * (1.0 / b));
    case Opcode::atan2: return (by_a ? b : -a) * (1.0 / (a * a + b * b));
    case Opcode::pow: return by_a ? b * apply(Opcode::pow, a, b + -1.0) : y * apply(Opcode::log, a);
    default: throw Error("this operation has no derivative");
  }  // clang-format on
}

}  // namespace

Guarded operator*(const Guarded& a, const Guarded& b) {
  Graph* const graph = a.value.graph;
  const Value product = gathered_product(a.value, b.value);
  if (a.guard < 0 || b.guard < 0) return {product, a.guard < 0 ? b.guard : a.guard};
  return guarded(product, both({graph, a.guard}, {graph, b.guard}));
}

Guarded operator+(const Guarded& a, const Guarded& b) {
  Graph* const graph = a.value.graph;
  if (a.guard == b.guard) return {a.value + b.value, a.guard};
  const Value sum = a.applied() + b.applied();
  if (a.guard < 0 || b.guard < 0) return {sum};
  return guarded(sum, either({graph, a.guard}, {graph, b.guard}));
}

Guarded partial_derivative(Value y, int operand) {
  const Opcode op = y.node().op;
  const Value a = y.operand(0);
  if (op == Opcode::keep || op == Opcode::drop) {
    return guarded(y.graph->constant(1.0), op == Opcode::keep ? a : negation(a));
  }
  if (operand_count(op) == 1) return {unary_partial(op, y, a)};
  return {binary_partial(op, y, a, y.operand(1), operand == 0)};
}

}  // namespace etude::compile
