#include "etude/imitate/ends.hpp"

#include <algorithm>
#include <set>

#include "etude/imitate/unknowns.hpp"
#include "etude/problem/names.hpp"

namespace etude::imitation {

std::vector<int> steerable_states(const Problem& problem) {
  std::vector<std::set<std::string>> causes;
  for (const Expression& rate : problem.dynamics) causes.push_back(names_used(problem, {&rate, 1}));
  std::set<std::string> steered(problem.controls.begin(), problem.controls.end());
  const auto is_steered = [&](const std::string& name) { return steered.contains(name); };
  std::vector<int> states;
  for (bool grew = true; grew;) {
    grew = false;
    for (int i = 0; i < std::ssize(problem.states); ++i) {
      if (std::ranges::any_of(causes[i], is_steered) && steered.insert(problem.states[i]).second) {
        states.push_back(i);
        grew = true;
      }
    }
  }
  std::ranges::sort(states);
  return states;
}

Problem with_fixed_ends(Problem problem, const std::vector<int>& states) {
  problem.terminal_cost.clear();
  problem.terminal_constraints.clear();
  if (!problem.phases.empty()) {
    problem.phases.back().terminal_cost.clear();
    problem.phases.back().terminal_constraints.clear();
  }
  problem::FreshNames fresh(problem);
  for (const int state : states) {
    const std::string& name = problem.states[state];
    problem.terminal_constraints.push_back({.name = fresh("observed_end_of_" + name),
                                            .slack = Expression::named(name),
                                            .equality = true});
  }
  return problem;
}

}  // namespace etude::imitation
