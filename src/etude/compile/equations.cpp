#include "etude/compile/equations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "etude/base/error.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/compile/lookup.hpp"
#include "etude/compile/parameters.hpp"
#include "etude/compile/root.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::compile {
namespace {

Value is_nan(Value a) {
  return a.is_constant() && !std::isnan(a.node().constant()) ? a.graph->constant(0.0)
                                                             : apply(Opcode::not_equal, a, a);
}

// Both are NaN if either operand is.
Value lesser(Value a, Value b) { return select(either(less(b, a), is_nan(b)), b, a); }
Value greater(Value a, Value b) { return select(either(less(a, b), is_nan(b)), b, a); }

Value nonzero(Value a) { return apply(Opcode::not_equal, a, a.graph->constant(0.0)); }

// The offset is too small to change a value, yet keeps derivatives finite at zero, where formulas
// such as the drag `v * sqrt(v^2)` are smooth enough and models often start.
constexpr double root_of_offset = 0x1p-166;
constexpr double root_offset = root_of_offset * root_of_offset;

Value root(Value a) {
  if (a.is_constant()) return apply(Opcode::sqrt, a);
  return apply(Opcode::sqrt, a + root_offset) + -root_of_offset;
}

Value raised(Value a, Value b) {
  if (!b.is_constant()) return apply(Opcode::pow, a, b);
  const double exponent = b.node().constant();
  if (exponent == 0.5) return root(a);
  return power(exponent > 1.0 && exponent != std::floor(exponent) ? a + root_offset : a, exponent);
}

/// One division serves all the steps.
Value divided(Value a, Value b) { return a.is_wide() && !b.is_wide() ? a * (1.0 / b) : a / b; }

/// As `apply_operation` in problem/evaluate.cpp.
Value operate(Op op, std::span<const Value> x) {
  Graph& graph = *x[0].graph;
  const auto compare = [&](Opcode test, int a) { return truth(apply(test, x[a], x[1 - a])); };
  const Value turn = graph.constant(2.0 * std::numbers::pi);
  const Value nan = graph.constant(std::numeric_limits<double>::quiet_NaN());
  switch (op) {  // clang-format off
    case Op::negate: return -x[0];
    case Op::add: return x[0] + x[1];
    case Op::subtract: return x[0] - x[1];
    case Op::multiply: return x[0] * x[1];
    case Op::divide: return divided(x[0], x[1]);
    case Op::power: return raised(x[0], x[1]);
    case Op::less: return compare(Opcode::less, 0);
    case Op::less_equal: return compare(Opcode::less_equal, 0);
    case Op::greater: return compare(Opcode::less, 1);
    case Op::greater_equal: return compare(Opcode::less_equal, 1);
    case Op::equal: return compare(Opcode::equal, 0);
    case Op::not_equal: return compare(Opcode::not_equal, 0);
    case Op::logical_and: return truth(both(nonzero(x[0]), nonzero(x[1])));
    case Op::logical_or: return truth(either(nonzero(x[0]), nonzero(x[1])));
    case Op::logical_not: return truth(negation(nonzero(x[0])));
    case Op::sin: return apply(Opcode::sin, x[0]);
    case Op::cos: return apply(Opcode::cos, x[0]);
    case Op::tan: return apply(Opcode::tan, x[0]);
    case Op::asin: return apply(Opcode::asin, x[0]);
    case Op::acos: return apply(Opcode::acos, x[0]);
    case Op::atan: return apply(Opcode::atan, x[0]);
    case Op::atan2: return apply(Opcode::atan2, x[0], x[1]);
    case Op::sinh: return apply(Opcode::sinh, x[0]);
    case Op::cosh: return apply(Opcode::cosh, x[0]);
    case Op::tanh: return apply(Opcode::tanh, x[0]);
    case Op::exp: return apply(Opcode::exp, x[0]);
    case Op::log: return apply(Opcode::log, x[0]);
    case Op::sqrt: return root(x[0]);
    case Op::abs: return apply(Opcode::abs, x[0]);
    case Op::sign: return signum(x[0]) + keep(is_nan(x[0]), nan);
    case Op::min: return lesser(x[0], x[1]);
    case Op::max: return greater(x[0], x[1]);
    case Op::clip: return lesser(greater(x[0], x[1]), x[2]);
    case Op::wrap: return x[0] - turn * apply(Opcode::round, x[0] / turn);
    case Op::floor: return apply(Opcode::floor, x[0]);
    case Op::mod: return x[0] - x[1] * apply(Opcode::floor, x[0] / x[1]);
    case Op::select: return select(nonzero(x[0]), x[1], x[2]);
    default: throw Error("this node is no operation");
  }  // clang-format on
}

SparseMatrix sum_of(const SparseMatrix& a, const SparseMatrix& b) {
  std::map<std::pair<int, int>, Value> sums;
  for (const SparseMatrix* part : {&a, &b}) {
    for (std::size_t e = 0; e < part->entries.size(); ++e) {
      const auto [row, column] = part->entries[e];
      const auto [sum, is_new] = sums.try_emplace({column, row}, part->values[e]);
      if (!is_new) sum->second = sum->second + part->values[e];
    }
  }
  SparseMatrix result;
  for (const auto& [at, value] : sums) {
    result.entries.push_back({at.second, at.first});
    result.values.push_back(value);
  }
  return result;
}

}  // namespace

Equations::Equations(const Problem& problem, std::span<const Expression> resolved,
                     std::span<const std::string> differentiated) {
  const auto declare = [this](const std::vector<std::string>& names, bool wide) {
    Values variables = graph.variables(names.size(), wide);
    for (std::size_t i = 0; i < names.size(); ++i) named_.emplace(names[i], variables[i]);
    return variables;
  };
  const Values point = declare(point_names(problem), true);
  const auto first_control = point.begin() + std::ssize(problem.states);
  const auto first_signal = first_control + std::ssize(problem.controls);
  states.assign(point.begin(), first_control);
  controls.assign(first_control, first_signal);
  context.assign(first_signal, point.end());
  parameters = declare(parameter_names(problem), false);
  for (std::size_t i = 0; i < table_header_size * problem.tables.size(); ++i) {
    parameters.push_back(graph.variable(false));
  }
  for (const std::string& name : differentiated) by.push_back(named_.at(name));

  const std::vector<Expression> nodes = in_dependency_order(resolved);
  for (const Expression& node : nodes) {
    if (node.op() == Op::flow_state && problem::flow_share(node) < 1.0)
      taps_.emplace(Tap{problem::flow_share(node), problem::flow_index(node)}, taps_.size());
  }
  std::unordered_map<const void*, Value> converted;
  std::unordered_map<const void*, Values> ends;
  Values arguments;
  for (const Expression& node : nodes) {
    arguments.clear();
    for (const Expression& argument : node.arguments())
      arguments.push_back(converted[argument.id()]);
    if (node.op() == Op::flow || node.op() == Op::root) {
      ends[node.id()] = results_of(node, arguments);
    } else if (node.op() == Op::flow_state || node.op() == Op::root_value) {
      const Values& results = ends.at(node.arguments()[0].id());
      std::size_t index = problem::flow_index(node);
      if (node.op() == Op::flow_state && problem::flow_share(node) < 1.0)
        index = results.size() - taps_.size() + taps_.at({problem::flow_share(node), index});
      converted[node.id()] = results[index];
    } else {
      converted[node.id()] = convert(node, problem, arguments);
    }
  }
  for (const Expression& expression : resolved) values.push_back(converted.at(expression.id()));
}

Value Equations::convert(const Expression& node, const Problem& problem,
                         std::span<const Value> arguments) {
  if (node.op() == Op::number) return graph.constant(node.number());
  if (node.op() == Op::name) return named_.at(node.name());
  if (node.op() == Op::lookup) return look_up(problem, node.name(), parameters, arguments);
  if (node.op() == Op::flow_variable)
    return placeholders(flow_variables_, problem::flow_index(node) + 1).back();
  if (node.op() == Op::root_variable)
    return placeholders(root_variables_, problem::flow_index(node) + 1).back();
  if (arguments.empty()) throw Error("slew() has to be expanded before a problem is compiled");
  if (problem::has_tangent(node)) return apply(Opcode::with_tangent, arguments[1], arguments[2]);
  if (problem::is_scaled_change(node))
    return apply(Opcode::scaled_change, arguments[0], arguments[1]);
  return operate(node.op(), arguments);
}

std::span<const Value> Equations::placeholders(Values& pool, std::size_t count) {
  while (pool.size() < count) pool.push_back(graph.variable(true));
  return std::span(pool).first(count);
}

// Formulas that were resolved apart hold the same flow or root as different nodes.
const Values& Equations::results_of(const Expression& node, std::span<const Value> arguments) {
  std::vector<int> key{static_cast<int>(node.op())};
  for (const Value argument : arguments) key.push_back(argument.id);
  Values& results = results_[key];
  if (!results.empty()) return results;
  if (node.op() == Op::flow) return results = tapped({node, arguments});
  const std::size_t count = arguments.size() / 2;
  return results = root_of(placeholders(root_variables_, count), arguments.subspan(1, count),
                           arguments.last(count), static_cast<int>(node.arguments()[0].number()));
}

// A state within the step is one more state of the flow, which gathers a weighted share of its
// rate.
Values Equations::tapped(problem::FlowArguments<Value> flow) {
  const std::size_t count = flow.starts.size();
  const auto own = placeholders(flow_variables_, count + 1);
  Values variables(own.begin(), own.end() - 1);
  Values starts(flow.starts.begin(), flow.starts.end());
  Values rates(flow.rates.begin(), flow.rates.end());
  starts.resize(count + taps_.size(), graph.constant(0.0));
  rates.resize(starts.size());
  for (const auto& [tap, place] : taps_) {
    variables.push_back(graph.variable(true));
    rates[count + place] = dense_weight(flow.scheme, tap.first, own.back()) * rates[tap.second];
  }
  variables.push_back(own.back());
  flow.starts = starts;
  flow.rates = rates;
  Values ends = end_of(flow, variables);
  for (const auto& [tap, place] : taps_)
    ends[count + place] = ends[count + place] + starts[tap.second];
  return ends;
}

Values Equations::end_of(const problem::FlowArguments<Value>& flow,
                         std::span<const Value> variables) {
  if (!flow_ && !is_small_flow(flow, variables, by))
    return flow_.emplace(flow, variables, by).end();
  if (flow.scheme.is_implicit()) throw Error("a problem may have only one implicit flow");
  const std::vector<int> nodes = graph.needed_by(flow.rates);
  return flow.written_out([&](Values point, double elapsed) {
    point.push_back(graph.constant(elapsed));
    return graph.substitute(flow.rates, nodes, variables, point);
  });
}

const KnownPartials& Equations::partials() const {
  static const KnownPartials none;
  return flow_ ? flow_->partials() : none;
}

bool Equations::holds_flow(std::span<const Value> roots) const {
  return flow_ &&
         std::ranges::any_of(graph.needed_by(roots), [&](int id) { return flow_->gives(id); });
}

SparseMatrix Equations::jacobian(std::span<const Value> of, std::span<const Seed> seeds) const {
  return compile::jacobian(of, seeds, partials());
}

Values Equations::gradient(Value scalar, std::span<const Value> z) const {
  return compile::gradient(scalar, z, partials());
}

SparseMatrix Equations::second_derivatives(Value scalar, std::span<const Value> z,
                                           std::span<const Seed> seeds) {
  SparseMatrix around = jacobian(gradient(scalar, z), seeds);
  return holds_flow({&scalar, 1}) ? sum_of(around, flow_->curvature(scalar, z, seeds)) : around;
}

std::vector<Entry> Equations::hessian_pattern(const SparseMatrix& first,
                                              std::span<const Value> z) const {
  const std::size_t size = z.size();
  std::vector<char> changes(size * size);  // the derivative by one variable, with another
  for (const auto [entry, variable] :
       dependence(first.values, z, flow_ ? flow_->curved_partials() : KnownPartials{})) {
    changes[first.entries[entry].column * size + variable] = 1;
  }
  std::vector<Entry> entries;
  for (int column = 0; column < std::ssize(z); ++column) {
    for (int row = column; row < std::ssize(z); ++row) {
      if (changes[row * size + column] != 0 && changes[column * size + row] != 0) {
        entries.push_back({row, column});
      }
    }
  }
  return entries;
}

Routine Equations::routine(const KernelFormulas& formulas, int order) const {
  const bool chained = std::ranges::any_of(
      formulas.outputs, [&](const KernelOutput& output) { return holds_flow(output.values); });
  return chained ? flow_->routine(parameters, formulas, order)
                 : Routine{make_kernel(parameters, formulas)};
}

}  // namespace etude::compile
