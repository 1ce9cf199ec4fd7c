#include "etude/problem/algebraic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "etude/problem/graph.hpp"

namespace etude::problem {
namespace {

using Incidence = std::vector<std::vector<int>>;  ///< the unknowns that each equation holds

/// Gives `equation` an unknown of its own, along an augmenting path (Kuhn, 1955).
// NOLINTNEXTLINE(misc-no-recursion): once at most for each unknown
bool assign(int equation, const Incidence& holds, std::vector<int>& equation_of,
            std::vector<char>& tried) {
  for (const bool must_be_free : {true, false}) {
    for (const int unknown : holds[equation]) {
      if (tried[unknown] != 0 || (equation_of[unknown] < 0) != must_be_free) continue;
      tried[unknown] = 1;
      if (!must_be_free && !assign(equation_of[unknown], holds, equation_of, tried)) continue;
      equation_of[unknown] = equation;
      return true;
    }
  }
  return false;
}

/// For each unknown, the equation that is solved for it.
std::vector<int> matching(const Problem& problem, const Incidence& holds) {
  std::vector<int> equation_of(holds.size(), -1);
  for (int equation = 0; equation < std::ssize(holds); ++equation) {
    std::vector<char> tried(holds.size());
    if (assign(equation, holds, equation_of, tried)) continue;
    throw InputError(fmt::format(
        "algebraic.{}: this equation has no unknown left to determine, so the index is above 1; "
        "differentiate it along the dynamics until one appears",
        problem.algebraic[equation].name));
  }
  return equation_of;
}

/// The unknowns in groups that need each other, each after those that it needs.
std::vector<std::vector<int>> blocks_of(const Incidence& holds, std::span<const int> equation_of) {
  // Those of one block need the same unknowns, and a block needs more than any that it needs.
  std::map<std::pair<std::size_t, std::set<int>>, std::vector<int>> by_needs;
  for (int unknown = 0; unknown < std::ssize(holds); ++unknown) {
    std::set<int> needs{unknown};
    for (std::vector<int> pending{unknown}; !pending.empty();) {
      const int equation = equation_of[pending.back()];
      pending.pop_back();
      for (const int other : holds[equation]) {
        if (needs.insert(other).second) pending.push_back(other);
      }
    }
    by_needs[{needs.size(), needs}].push_back(unknown);
  }
  std::vector<std::vector<int>> blocks;
  blocks.reserve(by_needs.size());
  for (auto& [needs, block] : by_needs) blocks.push_back(std::move(block));
  return blocks;
}

/// The user's, or else the point nearest to zero in the middle half of its bounds.
Expression first_value(const Problem& problem, const std::string& name) {
  if (problem.guess.contains(name)) return problem.guess.at(name);
  if (!problem.bounds.contains(name)) return 0.0;
  const auto& [low, high] = problem.bounds.at(name);
  const Expression width(Op::min, {high - low, 4.0});
  return {Op::clip, {0.0, low + 0.25 * width, high - 0.25 * width}};
}

}  // namespace

std::vector<Expression> root_variables(std::size_t count) {
  std::vector<Expression> variables;
  variables.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    variables.emplace_back(Op::root_variable, std::vector<Expression>{static_cast<double>(i)});
  return variables;
}

std::vector<Expression> root_of(std::span<const Expression> guesses,
                                std::span<const Expression> residuals) {
  std::vector<Expression> arguments{static_cast<double>(Refinement{}.root_iterations)};
  arguments.insert(arguments.end(), guesses.begin(), guesses.end());
  arguments.insert(arguments.end(), residuals.begin(), residuals.end());
  const Expression root(Op::root, std::move(arguments));
  std::vector<Expression> values;
  values.reserve(guesses.size());
  for (std::size_t i = 0; i < guesses.size(); ++i)
    values.emplace_back(Op::root_value, std::vector<Expression>{root, static_cast<double>(i)});
  return values;
}

Expression with_iterations(const Expression& root, int iterations) {
  std::vector<Expression> arguments(root.arguments().begin(), root.arguments().end());
  if (arguments[0].number() == iterations) return root;
  arguments[0] = iterations;
  return {Op::root, std::move(arguments)};
}

std::vector<Expression> with_roots(const Problem& problem,
                                   std::span<const Expression> expressions) {
  std::map<std::string, int> places;
  std::vector<Expression> parts;  // residuals, then guesses
  for (const Formula& unknown : problem.algebraic) {
    places.emplace(unknown.name, static_cast<int>(parts.size()));
    parts.push_back(unknown.expression);
  }
  for (const Formula& unknown : problem.algebraic)
    parts.push_back(first_value(problem, unknown.name));
  parts = rewrite(parts, std::identity(), definitions_of(problem));

  Incidence holds(places.size());
  for (std::size_t equation = 0; equation < holds.size(); ++equation) {
    for (const Expression& node : in_dependency_order({&parts[equation], 1})) {
      if (node.op() == Op::name && places.contains(node.name()))
        holds[equation].push_back(places.at(node.name()));
    }
  }
  const std::vector<int> equation_of = matching(problem, holds);

  std::vector<Expression> values(places.size());
  const auto value_of = [&](const std::string& name) {
    return places.contains(name) ? std::optional(values[places.at(name)]) : std::nullopt;
  };
  for (const std::vector<int>& block : blocks_of(holds, equation_of)) {
    const std::vector<Expression> variables = root_variables(block.size());
    std::vector<Expression> guesses;
    std::vector<Expression> residuals;
    for (const int unknown : block) {
      values[unknown] = variables[guesses.size()];
      guesses.push_back(parts[places.size() + unknown]);
      residuals.push_back(parts[equation_of[unknown]]);
    }
    const std::vector<Expression> solved = root_of(guesses, substitute(residuals, value_of));
    for (std::size_t i = 0; i < block.size(); ++i) values[block[i]] = solved[i];
  }
  return substitute(expressions, value_of);
}

Problem with_algebraic_bounds(Problem problem) {
  for (const Formula& unknown : problem.algebraic) {
    const auto found = problem.bounds.find(unknown.name);
    if (found == problem.bounds.end()) continue;
    const auto add = [&](const char* side, const Expression& end, const Expression& slack) {
      const std::string name = fmt::format("{} bound of {}", side, unknown.name);
      const bool open = end.op() == Op::number && std::isinf(end.number());
      if (open || std::ranges::count(problem.path_constraints, name, &Constraint::name) > 0) return;
      problem.path_constraints.push_back({name, slack});
    };
    const auto& [low, high] = found->second;
    add("lower", low, Expression::named(unknown.name) - low);
    add("upper", high, high - Expression::named(unknown.name));
  }
  return problem;
}

}  // namespace etude::problem
