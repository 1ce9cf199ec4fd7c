#include "etude/problem/expression.hpp"

#include <utility>

namespace etude {

struct Expression::Node {
  Op op;
  double number;
  std::string name;
  mutable std::vector<Expression> arguments;  // only a sole owner's destructor changes them

  Node(Op kind, double value, std::string text, std::vector<Expression> operands)
      : op(kind), number(value), name(std::move(text)), arguments(std::move(operands)) {}
  Node(const Node&) = delete;
  Node(Node&&) = delete;
  Node& operator=(const Node&) = delete;
  Node& operator=(Node&&) = delete;

  // Takes over the arguments of each node about to die, so that a deep graph does not recurse.
  ~Node() {
    while (!arguments.empty()) {
      const Expression last = std::move(arguments.back());
      arguments.pop_back();
      if (last.node_.use_count() != 1) continue;
      for (Expression& argument : last.node_->arguments) arguments.push_back(std::move(argument));
      last.node_->arguments.clear();
    }
  }
};

Expression::Expression(double number)
    : node_(std::make_shared<Node>(Op::number, number, std::string(), std::vector<Expression>())) {}

Expression::Expression(Op op, std::vector<Expression> arguments, std::string name)
    : node_(std::make_shared<Node>(op, 0.0, std::move(name), std::move(arguments))) {}

Expression Expression::named(std::string name) { return {Op::name, {}, std::move(name)}; }

Op Expression::op() const { return node_->op; }
double Expression::number() const { return node_->number; }
const std::string& Expression::name() const { return node_->name; }
std::span<const Expression> Expression::arguments() const { return node_->arguments; }

Expression operator-(const Expression& a) {
  return a.op() == Op::number ? Expression(-a.number()) : Expression(Op::negate, {a});
}
Expression operator+(const Expression& a, const Expression& b) { return {Op::add, {a, b}}; }
Expression operator-(const Expression& a, const Expression& b) { return {Op::subtract, {a, b}}; }
Expression operator*(const Expression& a, const Expression& b) { return {Op::multiply, {a, b}}; }
Expression operator/(const Expression& a, const Expression& b) { return {Op::divide, {a, b}}; }

}  // namespace etude
