#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace etude {

// clang-format off
enum class Op : std::uint8_t {
  number,
  name,    // a state, control, signal, parameter, definition, `t` or `dt`
  lookup,  // name(arguments), where the name is a table's
  slew,    // slew(name), with no arguments
  start,   // start(name), with no arguments
  array,   // an operation on arrays, which the name tells; none is left in a Problem
  negate, add, subtract, multiply, divide, power,
  less, less_equal, greater, greater_equal, equal, not_equal,
  logical_and, logical_or, logical_not,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, exp, log, sqrt,
  abs, sign, min, max, clip, wrap, floor, mod,
  select,  // if(condition, a, b)
  flow, flow_state, flow_variable,  // Etude's own: see flow.hpp
  root, root_value, root_variable,  // Etude's own: see algebraic.hpp
};
// clang-format on

/// An immutable formula. Copies share nodes, so a formula is a graph: walk it with a memo on id().
class Expression {
 public:
  Expression(double number = 0.0);  // NOLINT(google-explicit-constructor): `2 * x` should read so
  Expression(Op op, std::vector<Expression> arguments, std::string name = {});
  static Expression named(std::string name);

  [[nodiscard]] Op op() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::span<const Expression> arguments() const;
  [[nodiscard]] const void* id() const { return node_.get(); }

 private:
  struct Node;
  std::shared_ptr<const Node> node_;
};

Expression operator-(const Expression& a);
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);

/// Throws InputError with the column and the cause.
Expression parse_expression(std::string_view text);

/// Text that parses back to the same formula.
std::string to_string(const Expression& expression);

/// Each distinct node once, arguments before their users.
std::vector<Expression> in_dependency_order(std::span<const Expression> roots);

/// Puts `replacement(name)` for each name that it answers, and keeps shared nodes shared.
std::vector<Expression> substitute(
    std::span<const Expression> roots,
    const std::function<std::optional<Expression>(const std::string&)>& replacement);
std::vector<Expression> substitute(std::span<const Expression> roots,
                                   const std::map<std::string, Expression>& values);

}  // namespace etude
