#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/problem/transform.hpp"

namespace etude::design {

/// The bounds and safe controls that change with the parameters, as ControllerSetup takes them.
struct LimitFormulas {
  explicit LimitFormulas(const Problem& problem) {
    const auto add = [&](const Expression& formula, std::size_t place) {
      const std::vector<Expression> resolved = problem::resolve(problem, {&formula, 1});
      if (std::ranges::count(in_dependency_order(resolved), Op::name, &Expression::op) == 0) return;
      formulas.push_back(resolved[0]);
      places.push_back(static_cast<int>(place));
    };
    std::vector<std::string> names = problem.states;
    names.insert(names.end(), problem.controls.begin(), problem.controls.end());
    for (std::size_t j = 0; j < names.size(); ++j) {
      if (const auto bound = problem.bounds.find(names[j]); bound != problem.bounds.end()) {
        add(bound->second.low, j);
        add(bound->second.high, names.size() + j);
      }
      if (const auto safe = problem.safe.find(names[j]); safe != problem.safe.end()) {
        add(safe->second, 2 * names.size() + j - problem.states.size());
      }
    }
  }

  std::vector<Expression> formulas;  ///< resolved
  std::vector<int> places;
};

}  // namespace etude::design
