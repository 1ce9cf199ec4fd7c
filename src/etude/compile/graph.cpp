#include "etude/compile/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "etude/base/interrupt.hpp"
#include "etude/problem/limits.hpp"

namespace etude::compile {
namespace {

constexpr Instruction all_bits{Opcode::constant, false, 0, -1, -1};

std::optional<Value> negated(Value a) {
  return a.node().op == Opcode::negate ? std::optional(a.operand(0)) : std::nullopt;
}

std::optional<Value> negated_mask(Value mask) {
  const bool is_negation = mask.node().op == Opcode::drop && mask.operand(1).node() == all_bits;
  return is_negation ? std::optional(mask.operand(0)) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): each rule takes a negation away

std::optional<Value> simpler_sum(Opcode op, Value a, Value b) {
  const bool adds = op == Opcode::add;
  if (b.is(0.0)) return a;
  if (a.is(0.0)) return adds ? b : -b;
  if (const auto inner = negated(b)) return adds ? a - *inner : a + *inner;
  if (const auto inner = negated(a)) return adds ? b - *inner : -(*inner + b);
  return std::nullopt;
}

/// Signs move outward, where a sum absorbs them.
std::optional<Value> simpler_product(Opcode op, Value a, Value b) {
  const bool multiplies = op == Opcode::multiply;
  if (a.is(0.0) || b.is(1.0)) return a;
  if (b.is(-1.0)) return -a;
  if (multiplies && (b.is(0.0) || a.is(1.0))) return b;
  if (multiplies && a.is(-1.0)) return -b;
  if (const auto inner = negated(a)) return -apply(op, *inner, b);
  if (const auto inner = negated(b)) return -apply(op, a, *inner);
  return std::nullopt;
}

std::optional<Value> simpler_masking(Opcode op, Value mask, Value a) {
  const bool keeps = op == Opcode::keep;
  const Value zero = a.graph->constant(0.0);
  if (mask.is_constant()) return (mask != zero) == keeps ? a : zero;
  if (a.is(0.0)) return zero;
  if (a == mask) return keeps ? a : zero;
  if (const auto inner = negated_mask(mask)) return keeps ? drop(*inner, a) : keep(*inner, a);
  if (keeps && a.node() == all_bits) return mask;
  return std::nullopt;
}

/// A condition that was turned into 1 or 0 is tested again.
std::optional<Value> simpler_equality(Opcode op, Value a, Value b) {
  if (!b.is(0.0) || a.node().op != Opcode::keep || !a.operand(1).is(1.0)) return std::nullopt;
  return op == Opcode::not_equal ? a.operand(0) : negation(a.operand(0));
}

std::optional<Value> simpler(Opcode op, Value a, Value b) {
  switch (op) {  // clang-format off
    case Opcode::negate: return negated(a);
    case Opcode::add: case Opcode::subtract: return simpler_sum(op, a, b);
    case Opcode::multiply: case Opcode::divide: return simpler_product(op, a, b);
    case Opcode::keep: case Opcode::drop: return simpler_masking(op, a, b);
    case Opcode::equal: case Opcode::not_equal: return simpler_equality(op, a, b);
    case Opcode::interleave: return a == b && !a.is_wide() ? std::optional(a) : std::nullopt;
    case Opcode::lane: return a.is_wide() ? std::nullopt : std::optional(a);
    default: return std::nullopt;
  }  // clang-format on
}

}  // namespace

Graph::Graph() : table_(1024) {}

Value Graph::make(Opcode op, Value a, Value b, int detail) {
  const bool unary = operand_count(op) == 1;
  if (unary) b = a;
  const bool arithmetic = op != Opcode::interleave && op != Opcode::lane && op != Opcode::segment;
  if (op == Opcode::with_tangent && a.is_constant()) return a;
  if (op == Opcode::scaled_change && b.is_constant()) return constant(0.0);
  if (op == Opcode::scaled_change && a.is_constant()) return a * b;
  if (arithmetic && a.is_constant() && b.is_constant()) {
    return constant(evaluate(op, a.node().constant(), b.node().constant()));
  }
  if (const auto value = simpler(op, a, b)) return *value;
  if (commutes(op) && a.id > b.id) std::swap(a, b);
  const bool wide =
      op == Opcode::interleave || (op != Opcode::lane && (a.is_wide() || b.is_wide()));
  return find_or_add({op, wide, a.id, unary ? 0 : b.id, detail});
}

// NOLINTEND(misc-no-recursion)

Value Graph::variable(bool wide) { return add({Opcode::variable, wide, 0, size(), 0}); }

Values Graph::variables(std::size_t count, bool wide) {
  Values values(count);
  for (Value& value : values) value = variable(wide);
  return values;
}

template <class Matches>
Graph::Slot& Graph::probe(std::uint32_t hash, const Matches& matches) {
  const auto last = static_cast<std::uint32_t>(table_.size() - 1);
  std::uint32_t at = hash >> std::countl_zero(last);
  while (table_[at].id >= 0 && !matches(table_[at])) at = (at + 1) & last;
  return table_[at];
}

Value Graph::find_or_add(const Instruction& node) {
  if (2 * nodes_.size() >= table_.size()) {
    for (const Slot& slot :
         std::exchange(table_, std::vector<Slot>(std::bit_ceil(3 * nodes_.size())))) {
      if (slot.id >= 0) probe(slot.hash, [](const Slot& /*other*/) { return false; }) = slot;
    }
  }
  // Multiplying by 2^64 over the golden ratio spreads each field over the high bits.
  auto mixed = static_cast<std::uint64_t>(node.op);
  for (const int field : {node.a, node.b, node.c}) {
    mixed = (std::rotl(mixed, 29) ^ static_cast<std::uint32_t>(field)) * 0x9E3779B97F4A7C15U;
  }
  const auto hash = static_cast<std::uint32_t>(mixed >> 32U);
  Slot& slot = probe(
      hash, [&](const Slot& other) { return other.hash == hash && nodes_[other.id] == node; });
  if (slot.id < 0) slot = {hash, add(node).id};
  return {this, slot.id};
}

Value Graph::add(const Instruction& node) {
  if (is_checkpoint(nodes_.size())) {
    check_interrupt();
    if (nodes_.size() > limits::derived_operations) {
      throw InputError(fmt::format("the model and its derivatives take over {} operations",
                                   limits::derived_operations));
    }
  }
  nodes_.push_back(node);
  return {this, size() - 1};
}

std::vector<int> Graph::needed_by(std::span<const Value> roots) const {
  int last = -1;
  for (const Value root : roots) last = std::max(last, root.id);
  std::vector<char> needed(last + 1);
  for (const Value root : roots) needed[root.id] = 1;
  std::vector<int> nodes;
  for (int id = last; id >= 0; --id) {
    if (needed[id] == 0) continue;
    nodes.push_back(id);
    for (int i = 0; i < operand_count(nodes_[id].op); ++i) needed[nodes_[id].operand(i)] = 1;
  }
  std::ranges::reverse(nodes);
  return nodes;
}

Values Graph::substitute(std::span<const Value> roots, std::span<const int> nodes,
                         std::span<const Value> from, std::span<const Value> to) {
  std::vector<int> changed(nodes.empty() ? 0 : nodes.back() + 1, -1);
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i].id < std::ssize(changed)) changed[from[i].id] = to[i].id;
  }
  for (const int id : nodes) {
    if (changed[id] >= 0) continue;
    const Instruction node = nodes_[id];
    const int count = operand_count(node.op);
    const auto operand = [&](int i) { return Value{this, changed[node.operand(i)]}; };
    changed[id] = count == 0 ? id : make(node.op, operand(0), operand(count - 1), node.c).id;
  }
  Values result;
  for (const Value root : roots) result.push_back({this, changed[root.id]});
  return result;
}

Values Graph::without_tangents(Values roots) {
  const auto operands = [](Opcode op) {
    return op == Opcode::with_tangent ? 1 : operand_count(op);
  };
  constexpr int unneeded = -1;
  std::vector<int> plain(size(), unneeded);
  for (const Value root : roots) plain[root.id] = root.id;
  for (int id = size() - 1; id >= 0; --id) {
    for (int i = 0; plain[id] != unneeded && i < operands(nodes_[id].op); ++i)
      plain[nodes_[id].operand(i)] = nodes_[id].operand(i);
  }
  for (int id = 0; id < std::ssize(plain); ++id) {
    const Instruction node = nodes_[id];
    const int count = operands(node.op);
    if (plain[id] == unneeded || count == 0) continue;
    const Value a{this, plain[node.a]};
    const Value b{this, plain[node.operand(count - 1)]};
    if (node.op == Opcode::with_tangent) {
      plain[id] = a.id;
    } else if (node.op == Opcode::scaled_change) {
      plain[id] = (a * b).id;
    } else if (a.id != node.a || b.id != node.operand(count - 1)) {
      plain[id] = make(node.op, a, b, node.c).id;
    }
  }
  for (Value& root : roots) root.id = plain[root.id];
  return roots;
}

Value power(Value a, double exponent) {
  // Beyond this, repeated squaring loses more digits than the library's function does.
  constexpr double largest_product = 64;
  if (exponent != std::floor(exponent) || std::abs(exponent) > largest_product) {
    return apply(Opcode::pow, a, a.graph->constant(exponent));
  }
  Value product = a.graph->constant(1.0);
  for (auto bits = static_cast<unsigned>(std::abs(exponent)); bits > 0; bits /= 2) {
    if (bits % 2 == 1) product = product * a;
    if (bits > 1) a = a * a;
  }
  return exponent < 0 ? 1.0 / product : product;
}

Value dot(Graph& graph, std::span<const Value> a, std::span<const Value> b) {
  Value sum = graph.constant(0.0);
  for (std::size_t i = 0; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

Value always(Graph& graph) { return graph.constant(all_bits.constant()); }

Value signum(Value a) {
  const Value zero = a.graph->constant(0.0);
  return truth(less(zero, a)) - truth(less(a, zero));
}

}  // namespace etude::compile
