#include "etude/compile/gauss_newton.hpp"

namespace etude::compile {
namespace {

Values replaced(std::span<const Value> roots, std::span<const Value> from,
                std::span<const Value> to) {
  if (roots.empty()) return {};
  Graph& graph = *roots.front().graph;
  return graph.substitute(roots, graph.needed_by(roots), from, to);
}

}  // namespace

CompositeCost::CompositeCost(Value cost) : outer_(cost) {
  Graph& graph = *cost.graph;
  std::vector<char> reached(cost.id + 1);
  reached[cost.id] = 1;
  for (int id = cost.id; id >= 0; --id) {
    const Instruction& node = graph[id];
    if (reached[id] == 0 || !node.wide) continue;
    if (node.op == Opcode::with_tangent) {
      inner_.push_back({&graph, id});
      continue;
    }
    for (int i = 0; i < operand_count(node.op); ++i) reached[node.operand(i)] = 1;
  }
  if (inner_.empty()) return;
  variables_ = graph.variables(inner_.size(), true);
  weights_ = graph.variables(inner_.size(), true);
  outer_ = replaced({&cost, 1}, inner_, variables_)[0];
}

SparseMatrix CompositeCost::gauss_newton(std::span<const Value> z) const {
  const SparseMatrix slopes = jacobian(inner_, seeds_of(z));
  Values from = outer_.graph->variables(slopes.values.size(), true);
  KnownPartials linear;
  for (std::size_t e = 0; e < from.size(); ++e)
    linear[variables_[slopes.entries[e].row].id].push_back({z[slopes.entries[e].column], from[e]});
  SparseMatrix hessian = jacobian(gradient(outer_, z, linear), seeds_of(z), linear);
  Values to = slopes.values;
  from.insert(from.end(), variables_.begin(), variables_.end());
  to.insert(to.end(), inner_.begin(), inner_.end());
  hessian.values = replaced(hessian.values, from, to);
  return hessian;
}

Value CompositeCost::weighted_inner() const { return dot(*outer_.graph, weights_, inner_); }

Values CompositeCost::with_weights(std::span<const Value> derivatives, Value scale) const {
  Values slopes = replaced(gradient(outer_, variables_), variables_, inner_);
  for (Value& slope : slopes) slope = scale * slope;
  return replaced(derivatives, weights_, slopes);
}

}  // namespace etude::compile
