#include "etude/problem/semi_implicit.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace etude::problem {

std::vector<Expression> semi_implicit_rates(const Problem& problem,
                                            std::span<const Expression> rates,
                                            const Expression& h) {
  const std::set<std::string> states(problem.states.begin(), problem.states.end());
  const auto is_state = [&](const Expression& node) {
    return node.op() == Op::name && states.contains(node.name());
  };
  const auto is_control = [&](const Expression& node) {
    return node.op() == Op::name && std::ranges::count(problem.controls, node.name()) > 0;
  };
  std::set<std::string> named_speeds;
  for (const Expression& rate : rates) {
    if (is_state(rate)) named_speeds.insert(rate.name());
  }

  std::map<std::string, Expression> new_speeds;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const std::string& name = problem.states[i];
    const std::vector<Expression> nodes = in_dependency_order(rates.subspan(i, 1));
    const bool follows_others = std::ranges::any_of(
        nodes, [&](const Expression& node) { return is_state(node) && node.name() != name; });
    if (named_speeds.contains(name) || !follows_others || std::ranges::any_of(nodes, is_control))
      new_speeds.emplace(name, Expression::named(name) + h * rates[i]);
  }
  std::vector<Expression> result = substitute(rates, new_speeds);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (new_speeds.contains(problem.states[i])) result[i] = rates[i];
  }
  return result;
}

}  // namespace etude::problem
