#include "etude/problem/tape.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "etude/problem/flow.hpp"
#include "etude/problem/tangents.hpp"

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
      without_tangents(rewrite(without_flows(formulas), std::identity(), definitions_of(problem)));
  std::unordered_map<const void*, std::size_t> slots;
  for (const Expression& node : in_dependency_order(roots)) {
    const auto place = node.op() == Op::name ? places.find(node.name()) : places.end();
    slots[node.id()] = place != places.end() ? place->second : values_.size();
    if (place != places.end()) continue;
    const bool is_constant = node.op() == Op::number || node.op() == Op::name;
    values_.push_back(is_constant ? evaluator_(node, [&](const auto&) { return unknown; })
                                  : unknown);
  }
  const auto operations_of = [&](std::span<const Expression> nodes) {
    std::vector<Operation> operations;
    for (const Expression& node : nodes) {
      if (!is_arithmetic(node.op()) && node.op() != Op::lookup) continue;
      Operation operation{node, node.op(), slots.at(node.id())};
      std::ranges::transform(node.arguments(), operation.arguments.begin(),
                             [&](const Expression& argument) { return slots.at(argument.id()); });
      operations.push_back(std::move(operation));
    }
    return operations;
  };
  // Formulas that each need most of the nodes, as a robot's accelerations do, are computed at once.
  std::vector<Expression> together;
  for (const Expression& root : roots) {
    Program& program = programs_.emplace_back(Program{.result = slots.at(root.id())});
    const std::vector<Expression> nodes = in_dependency_order({&root, 1});
    for (const Expression& node : nodes) {
      const std::size_t slot = node.op() == Op::name ? slots.at(node.id()) : variables.size();
      if (slot < variables.size()) program.variables.push_back(static_cast<int>(slot));
    }
    if (2 * nodes.size() > slots.size()) {
      together.push_back(root);
    } else {
      program.operations = operations_of(nodes);
    }
  }
  shared_ = operations_of(in_dependency_order(together));
}

void Tape::set_point(std::span<const double> point) {
  std::ranges::copy(point, values_.begin());
  run(shared_);
}

double Tape::operator()(std::size_t formula) {
  run(programs_[formula].operations);
  return values_[programs_[formula].result];
}

void Tape::run(std::span<const Operation> operations) {
  double* const values = values_.data();
  for (const auto& [node, op, result, arguments] : operations) {
    const auto [a, b, c] = arguments;
    values[result] = op == Op::lookup ? evaluator_({op, {values[a], values[b]}, node.name()})
                                      : apply_operation(op, values[a], values[b], values[c]);
  }
}

}  // namespace etude::problem
