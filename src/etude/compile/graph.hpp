#pragma once

#include <span>
#include <vector>

#include "etude/compile/instruction.hpp"

namespace etude::compile {

class Graph;

/// A node of a Graph.
struct Value {
  Graph* graph = nullptr;
  int id = 0;

  [[nodiscard]] Instruction node() const;
  [[nodiscard]] Value operand(int index) const { return {graph, node().operand(index)}; }
  [[nodiscard]] bool is_constant() const { return node().op == Opcode::constant; }
  [[nodiscard]] bool is(double number) const {
    return is_constant() && node().constant() == number;
  }
  [[nodiscard]] bool is_wide() const { return node().wide; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;

/// Formulas over plain operations. Equal formulas are one node, constants are folded, and a node
/// comes after its operands. A node is wide if an operand is: in a model, that means that it
/// differs from step to step. Making one may throw Interrupted, or InputError past
/// limits::derived_operations.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  const Instruction& operator[](int id) const { return nodes_[id]; }

  Value constant(double value) { return find_or_add(Instruction::of_constant(value)); }

  /// New unknowns. A program says where each is read from.
  Value variable(bool wide);
  Values variables(std::size_t count, bool wide);

  /// `detail` is an instruction's `c`. For `segment`, it says which of the results this is.
  Value make(Opcode op, Value a, Value b = {}, int detail = 0);

  /// The nodes that `roots` need, themselves included, in order.
  [[nodiscard]] std::vector<int> needed_by(std::span<const Value> roots) const;

  /// `roots`, with each of `to` in the place of that of `from`. `nodes` is `needed_by(roots)`.
  Values substitute(std::span<const Value> roots, std::span<const int> nodes,
                    std::span<const Value> from, std::span<const Value> to);

  /// The same values from plain operations alone, as a program needs them.
  Values without_tangents(Values roots);

 private:
  /// It holds the hash, so that neither probing nor growing has to read the nodes.
  struct Slot {
    std::uint32_t hash = 0;
    int id = -1;
  };

  Value find_or_add(const Instruction& node);
  Value add(const Instruction& node);

  /// The first slot for this hash that is free, or that `matches`.
  template <class Matches>
  Slot& probe(std::uint32_t hash, const Matches& matches);

  std::vector<Instruction> nodes_;
  std::vector<Slot> table_;  ///< of nodes by their hash, with linear probing
};

inline Instruction Value::node() const { return (*graph)[id]; }

inline Value apply(Opcode op, Value a, Value b = {}) { return a.graph->make(op, a, b); }
inline Value operator-(Value a) { return apply(Opcode::negate, a); }
inline Value operator+(Value a, Value b) { return apply(Opcode::add, a, b); }
inline Value operator-(Value a, Value b) { return apply(Opcode::subtract, a, b); }
inline Value operator*(Value a, Value b) { return apply(Opcode::multiply, a, b); }
inline Value operator/(Value a, Value b) { return apply(Opcode::divide, a, b); }
inline Value operator+(Value a, double b) { return a + a.graph->constant(b); }
inline Value operator-(double a, Value b) { return b.graph->constant(a) - b; }
inline Value operator*(double a, Value b) { return b.graph->constant(a) * b; }
inline Value operator/(double a, Value b) { return b.graph->constant(a) / b; }

/// `a` to a constant power. A small whole one is a product.
Value power(Value a, double exponent);

Value dot(Graph& graph, std::span<const Value> a, std::span<const Value> b);

// Masks
Value always(Graph& graph);
inline Value keep(Value mask, Value a) { return apply(Opcode::keep, mask, a); }
inline Value drop(Value mask, Value a) { return apply(Opcode::drop, mask, a); }
inline Value negation(Value mask) { return drop(mask, always(*mask.graph)); }
inline Value both(Value a, Value b) { return keep(a, b); }
inline Value either(Value a, Value b) { return a == b ? a : negation(drop(a, negation(b))); }
inline Value select(Value mask, Value a, Value b) { return keep(mask, a) + drop(mask, b); }
inline Value less(Value a, Value b) { return apply(Opcode::less, a, b); }

/// 1 where the mask is set, and 0 elsewhere.
inline Value truth(Value mask) { return keep(mask, mask.graph->constant(1.0)); }

/// 1, -1, or 0 at zero and for NaN.
Value signum(Value a);

}  // namespace etude::compile
