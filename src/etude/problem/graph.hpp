#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "etude/base/error.hpp"
#include "etude/problem/problem.hpp"

// Walks over formulas. None recurses, so a graph may have any depth.

namespace etude::problem {

/// A problem's definitions and outputs by name. It views the problem.
using Definitions = std::unordered_map<std::string_view, const Expression*>;

Definitions definitions_of(const Problem& problem);

class CycleError : public InputError {
 public:
  /// `names` begins and ends with the same definition.
  explicit CycleError(const std::vector<std::string>& names);
  [[nodiscard]] const std::string& definition() const { return definition_; }

 private:
  std::string definition_;
};

using etude::in_dependency_order;

/// Each distinct node once, arguments first, and a definition before its name. Throws CycleError.
std::vector<Expression> in_dependency_order(std::span<const Expression> roots,
                                            const Definitions& definitions);

/// Puts `change(node)` for each node, whose arguments are changed already, and each definition for
/// its name. Shared nodes stay shared.
std::vector<Expression> rewrite(std::span<const Expression> roots,
                                const std::function<Expression(const Expression&)>& change,
                                const Definitions& definitions = {});

/// The names that an expression depends on, through definitions and the equations of algebraic
/// unknowns too. Cycles do no harm.
std::unordered_set<std::string> names_reached(const Problem& problem, const Expression& expression);

/// Whether the problem has a name of its own like this, which then hides a built-in one.
bool declares(const Problem& problem, std::string_view name);

/// Where the problem keeps each of its expressions.
std::vector<Expression*> expressions_of(Problem& problem);
std::vector<Expression*> expressions_of(Phase& phase);

std::vector<Expression> values_at(const std::vector<Expression*>& places);

}  // namespace etude::problem
