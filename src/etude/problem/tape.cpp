#include "etude/problem/tape.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "etude/problem/flow.hpp"

namespace etude::problem {
namespace {

bool is_arithmetic(Op op) { return op >= Op::negate && op <= Op::select; }

}  // namespace

Tape::Tape(const Problem& problem, std::span<const Expression> formulas,
           std::span<const std::string> variables)
    : evaluator_(problem), values_(variables.size()) {
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  std::unordered_map<std::string, std::size_t> places;
  for (const std::string& name : variables) places.emplace(name, places.size());
  const std::vector<Expression> roots =
      rewrite(without_flows(formulas), std::identity(), definitions_of(problem));
  std::unordered_map<const void*, std::size_t> slots;
  for (const Expression& node : in_dependency_order(roots)) {
    const auto place = node.op() == Op::name ? places.find(node.name()) : places.end();
    slots[node.id()] = place != places.end() ? place->second : values_.size();
    if (place != places.end()) continue;
    const bool is_constant = node.op() == Op::number || node.op() == Op::name;
    values_.push_back(is_constant ? evaluator_(node, [&](const auto&) { return unknown; })
                                  : unknown);
  }
  for (const Expression& root : roots) {
    Program& program = programs_.emplace_back(Program{.result = slots.at(root.id())});
    for (const Expression& node : in_dependency_order({&root, 1})) {
      const std::size_t slot = slots.at(node.id());
      if (slot < variables.size()) program.variables.push_back(static_cast<int>(slot));
      if (!is_arithmetic(node.op()) && node.op() != Op::lookup) continue;
      Operation operation{node, node.op(), slot};
      std::ranges::transform(node.arguments(), operation.arguments.begin(),
                             [&](const Expression& argument) { return slots.at(argument.id()); });
      program.operations.push_back(std::move(operation));
    }
  }
}

void Tape::set_point(std::span<const double> point) { std::ranges::copy(point, values_.begin()); }

double Tape::operator()(std::size_t formula) {
  double* const values = values_.data();
  for (const auto& [node, op, result, arguments] : programs_[formula].operations) {
    const auto [a, b, c] = arguments;
    values[result] = op == Op::lookup ? evaluator_({op, {values[a], values[b]}, node.name()})
                                      : apply_operation(op, values[a], values[b], values[c]);
  }
  return values[programs_[formula].result];
}

}  // namespace etude::problem
