#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "etude/problem/evaluate.hpp"

namespace etude::problem {

/// Formulas as flat lists of operations, for searches that evaluate them many times without
/// compiling them. Their values are the Evaluator's. It views the problem.
class Tape {
 public:
  /// `variables` names the entries of the points at which the formulas are evaluated.
  Tape(const Problem& problem, std::span<const Expression> formulas,
       std::span<const std::string> variables);

  void set_point(std::span<const double> point);

  double operator()(std::size_t formula);

  /// The places among the variables of those that a formula reads.
  [[nodiscard]] const std::vector<int>& variables_of(std::size_t formula) const {
    return programs_[formula].variables;
  }

 private:
  struct Operation {
    Expression node;
    Op op;
    std::size_t result;
    std::array<std::size_t, 3> arguments = {};
  };

  struct Program {
    std::vector<Operation> operations;
    std::vector<int> variables;
    std::size_t result = 0;
  };

  void run(std::span<const Operation> operations);

  Evaluator evaluator_;
  std::vector<Operation> shared_;  ///< run for each point
  std::vector<double> values_;     ///< of the variables, and then of each other node
  std::vector<Program> programs_;
};

}  // namespace etude::problem
