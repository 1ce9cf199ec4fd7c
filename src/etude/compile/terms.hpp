#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "etude/problem/problem.hpp"

// What the rewriting of kinks needs to know of resolved formulas.

namespace etude::compile {

/// What a formula depends on. A variable of a flow or of a root counts only inside it.
enum Dependence : std::uint8_t {
  on_states = 1,
  on_controls = 2,
  on_signals = 4,
  on_flow_variables = 8,
  on_root_variables = 16,
};

/// `factor * part`, where the factor is free of states and controls.
struct Term {
  Expression factor;
  Expression part;
};

/// Reads formulas, and remembers what it found of each node.
class Terms {
 public:
  explicit Terms(const Problem& problem);

  int dependence(const Expression& formula) { return facts_of(formula).dependence; }

  /// Whether the solver can move it.
  bool varies(const Expression& formula) { return (dependence(formula) & ~on_signals) != 0; }

  /// Whether it is a product with an odd number of minus signs, at the parameters' present values.
  /// That is a guess at its sign, on which no result may depend.
  bool looks_negative(const Expression& formula) { return facts_of(formula).negative; }

  /// A sum's terms, with the factors that they share multiplied out. One that does not vary has
  /// the part 1. It stops at `most`.
  std::vector<Term> terms_of(const Expression& sum, std::size_t most = SIZE_MAX);

  /// The same with each part's square root in its place, if each part is a square.
  std::optional<std::vector<Term>> squares_of(const Expression& sum);

  /// The vector that a formula is the length of, if it is the root of a sum of squares.
  std::optional<std::vector<Term>> norm_of(const Expression& formula);

 private:
  struct Facts {
    Expression node;  ///< keeps its id from being used again
    int dependence = 0;
    bool negative = false;
  };

  const Facts& facts_of(const Expression& formula);
  [[nodiscard]] Facts derive(const Expression& node) const;

  std::unordered_map<std::string, Facts> names_;
  std::unordered_map<const void*, Facts> nodes_;
  std::unordered_map<const void*, std::optional<std::vector<Term>>> norms_;  ///< of such nodes
};

/// The same formulas, in which equal parts are one node.
std::vector<Expression> with_equal_parts_shared(std::span<const Expression> formulas);

inline bool is_number(const Expression& formula, double number) {
  return formula.op() == Op::number && formula.number() == number;
}

inline Expression chosen(Expression condition, Expression a, Expression b) {
  return {Op::select, {std::move(condition), std::move(a), std::move(b)}};
}

}  // namespace etude::compile
