#include "etude/problem/evaluate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "etude/problem/flow.hpp"
#include "etude/problem/spline.hpp"

namespace etude::problem {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
constexpr double full_turn = 2 * std::numbers::pi;

double truth(bool condition) { return condition ? 1.0 : 0.0; }

}  // namespace

double apply_operation(Op op, double a, double b, double c) {
  switch (op) {  // clang-format off
    case Op::negate: return -a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::less: return truth(a < b);
    case Op::less_equal: return truth(a <= b);
    case Op::greater: return truth(a > b);
    case Op::greater_equal: return truth(a >= b);
    case Op::equal: return truth(a == b);
    case Op::not_equal: return truth(a != b);
    case Op::logical_and: return truth(a != 0 && b != 0);
    case Op::logical_or: return truth(a != 0 || b != 0);
    case Op::logical_not: return truth(a == 0);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::abs: return std::abs(a);
    case Op::sign: return std::isnan(a) ? a : truth(a > 0) - truth(a < 0);
    case Op::min: return std::isnan(b) ? b : std::min(a, b);
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    case Op::clip: return std::isnan(b) || std::isnan(c) ? b + c : std::min(std::max(a, b), c);
    case Op::wrap: return a - full_turn * std::nearbyint(a / full_turn);
    case Op::floor: return std::floor(a);
    case Op::mod: return a - b * std::floor(a / b);
    case Op::select: return a != 0 ? b : c;
    case Op::number: case Op::name: case Op::lookup: case Op::slew: case Op::start: case Op::array:
    case Op::root: case Op::root_value: case Op::root_variable:
    case Op::flow: case Op::flow_state: case Op::flow_variable: break;
  }  // clang-format on
  throw Error("this node is no operation");
}

double evaluate(const Expression& expression, const ValueOf& value_of) {
  static const Problem empty;
  return Evaluator(empty)(expression, value_of);
}

double Evaluator::operator()(const Expression& expression, const ValueOf& value_of) {
  if (expression.op() == Op::number) return expression.number();
  if (definitions_.empty()) definitions_ = definitions_of(*problem_);
  Known known;
  std::vector<const Expression*> pending{&expression};
  while (!pending.empty()) {
    const Expression& node = *pending.back();
    if (const Expression* input = missing_input(node, known)) {
      pending.push_back(input);
    } else {
      known.emplace(node.id(), compute(node, known, value_of));
      pending.pop_back();
    }
  }
  return known.at(expression.id());
}

// A learned problem has hundreds of parameters, and most evaluators want one or two of them.
const double* Evaluator::constant_named(const std::string& name) {
  constexpr int most_searches = 8;
  const std::vector<Parameter>& parameters = problem_->parameters;
  if (searches_ < most_searches) {
    ++searches_;
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    return found == parameters.end() ? nullptr : &found->value;
  }
  if (constants_.empty()) {
    for (const Parameter& parameter : parameters)
      constants_.emplace(parameter.name, &parameter.value);
  }
  const auto found = constants_.find(name);
  return found == constants_.end() ? nullptr : found->second;
}

const Expression* Evaluator::missing_input(const Expression& node, const Known& known) const {
  if (node.op() == Op::flow_state || node.op() == Op::root_value) return nullptr;
  std::span<const Expression> inputs = node.arguments();
  if (node.op() == Op::select && known.contains(inputs[0].id())) {
    inputs = inputs.subspan(known.at(inputs[0].id()) != 0 ? 1 : 2, 1);
  } else if (node.op() == Op::name && definitions_.contains(node.name())) {
    inputs = {definitions_.at(node.name()), 1};
  }
  for (const Expression& input : inputs) {
    if (!known.contains(input.id())) return &input;
  }
  return nullptr;
}

double Evaluator::compute(const Expression& node, const Known& known, const ValueOf& value_of) {
  const std::string& name = node.name();
  if (node.op() == Op::number) return node.number();
  if (node.op() == Op::array) throw InputError("must be one number, not an array");
  if (node.op() == Op::flow_state) return (*this)(without_flows({&node, 1})[0], value_of);
  if (node.op() == Op::root_value) return unknown;
  if (node.op() == Op::name) {
    if (value_of && std::ranges::count(problem_->algebraic, name, &Formula::name) > 0)
      return unknown;
    if (definitions_.contains(name)) return known.at(definitions_.at(name)->id());
    if (const double* value = constant_named(name)) return *value;
    if (name == "dt" && problem_->steps > 0) return problem_->dt();
    if (name == "duration" && problem_->steps > 0 && !declares(*problem_, name))
      return problem_->duration;
  }
  if (node.op() == Op::name || node.op() == Op::slew || node.op() == Op::start) {
    if (!value_of) throw InputError(fmt::format("'{}' is not a constant", to_string(node)));
    return value_of(node.op() == Op::name ? name : to_string(node));
  }
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < std::min(values.size(), node.arguments().size()); ++i) {
    const auto found = known.find(node.arguments()[i].id());
    if (found != known.end()) values.at(i) = found->second;
  }
  if (node.op() == Op::lookup) return look_up(name, values[0], values[1]);
  return apply_operation(node.op(), values[0], values[1], values[2]);
}

double Evaluator::look_up(const std::string& table, double x, double y) {
  const auto found = std::ranges::find(problem_->tables, table, &Table::name);
  if (found == problem_->tables.end())
    throw InputError(fmt::format("unknown function '{}'", table));
  std::vector<double>& segments = splines_[&*found];
  if (segments.empty()) segments = spline_segments(*found);
  return spline_at(*found, segments, x, y);
}

}  // namespace etude::problem
