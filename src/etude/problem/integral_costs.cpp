#include "etude/problem/integral_costs.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/time_conditions.hpp"
#include "etude/problem/transform.hpp"

namespace etude::problem {
namespace {

bool moves(const Problem& problem, const Expression& term, std::span<const std::string> states) {
  const auto names = names_reached(problem, term);
  return names.contains("t") || std::ranges::any_of(states, [&](const std::string& state) {
           return names.contains(state);
         });
}

Expression variable_of_flow(std::size_t index) {
  return {Op::flow_variable, {static_cast<double>(index)}};
}

/// The flow with a state for each of the resolved `integrands`, after its own.
Expression with_quadratures(const Problem& problem, const Expression& flow,
                            std::span<const Expression> integrands) {
  const FlowArguments parts(flow, flow.arguments());
  const std::size_t states = parts.starts.size();
  const Expression elapsed = variable_of_flow(states + integrands.size());
  std::map<std::string, Expression> moving{{"t", Expression::named("t") + parts.dt * elapsed}};
  for (std::size_t i = 0; i < states; ++i) moving.emplace(problem.states[i], variable_of_flow(i));

  std::vector<Expression> arguments(flow.arguments().begin(),
                                    flow.arguments().end() - std::ssize(parts.rates));
  arguments.resize(arguments.size() + integrands.size(), 0.0);
  const auto append = [&](const std::vector<Expression>& rates) {
    arguments.insert(arguments.end(), rates.begin(), rates.end());
  };
  append(rewrite(parts.rates, [&](const Expression& node) {
    return node.op() == Op::flow_variable && flow_index(node) == states ? elapsed : node;
  }));
  append(substitute(with_tolerant_time(problem, integrands), moving));
  return {Op::flow, std::move(arguments), flow.name()};
}

}  // namespace

bool has_moving_integrand(const Problem& problem) {
  return std::ranges::any_of(problem.integral_cost, [&](const CostTerm& cost) {
    return moves(problem, cost.term, problem.states);
  });
}

void integrate_costs(Problem& problem) {
  if (problem.integral_cost.empty()) return;
  const std::optional<Expression> flow = flow_in(problem.dynamics);
  const std::size_t states = flow ? FlowArguments(*flow, flow->arguments()).starts.size() : 0;
  std::vector<std::size_t> places;
  std::vector<Expression> integrands;
  for (CostTerm& cost : std::exchange(problem.integral_cost, {})) {
    cost.term = resolve(problem, {&cost.term, 1})[0];
    if (flow && moves(problem, cost.term, std::span(problem.states).first(states))) {
      places.push_back(problem.running_cost.size());
      integrands.push_back(cost.term);
    }
    problem.running_cost.push_back({cost.name, Expression::named("dt") * cost.term, cost.weight});
  }
  if (places.empty()) return;
  const Expression longer = with_quadratures(problem, *flow, integrands);
  problem.dynamics = rewrite(problem.dynamics, [&](const Expression& node) {
    return node.id() == flow->id() ? longer : node;
  });
  const std::vector<Expression> ends = states_after(longer, 1.0);
  for (std::size_t i = 0; i < places.size(); ++i)
    problem.running_cost[places[i]].term = ends[states + i];
}

}  // namespace etude::problem
