#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "etude/problem/graph.hpp"
#include "etude/problem/problem.hpp"

// One value at a time: for constants, conditions and diagnoses. Plans run on compiled code.

namespace etude::problem {

/// An operator or a function of its arguments, of which it ignores those that it does not take.
double apply_operation(Op op, double a, double b, double c);

/// Gives the value of a name. For `slew(u)` and `start(x)` it is asked for that text.
using ValueOf = std::function<double(const std::string&)>;

/// Of `if`, only the chosen branch is evaluated. Throws InputError for a table's lookup.
double evaluate(const Expression& expression, const ValueOf& value_of);

/// The same with a problem's definitions, parameters, tables and `dt`. It views the problem.
class Evaluator {
 public:
  explicit Evaluator(const Problem& problem) : problem_(&problem) {}

  /// `value_of` gives states, controls, signals and `t`. Without it, they throw InputError.
  /// It solves no equations: an algebraic unknown, or an implicit step, is NaN.
  double operator()(const Expression& expression, const ValueOf& value_of = {});

 private:
  using Known = std::unordered_map<const void*, double>;

  const double* constant_named(const std::string& name);
  [[nodiscard]] const Expression* missing_input(const Expression& node, const Known& known) const;
  double compute(const Expression& node, const Known& known, const ValueOf& value_of);
  double look_up(const std::string& table, double x, double y);

  const Problem* problem_;

  Definitions definitions_;
  int searches_ = 0;
  std::unordered_map<std::string_view, const double*> constants_;
  std::unordered_map<const Table*, std::vector<double>> splines_;
};

}  // namespace etude::problem
