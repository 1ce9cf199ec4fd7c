#include "etude/problem/check_points.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "etude/problem/depends_on_controls.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/values.hpp"

namespace etude::problem {
namespace {

/// The parts of a formula that jump with time, and depend on no state or control.
std::vector<Expression> switches_in(const Problem& problem, const Expression& formula) {
  enum Dependence : std::uint8_t { on_time = 1, on_variables = 2 };
  std::unordered_map<const void*, int> dependences;
  std::vector<Expression> switches;
  for (const Expression& node : in_dependency_order({&formula, 1})) {
    const Op op = node.op();
    int dependence = op == Op::name && node.name() == "t" ? on_time : 0;
    for (const auto* names : {&problem.states, &problem.controls}) {
      if (op == Op::name && std::ranges::count(*names, node.name()) > 0) dependence = on_variables;
    }
    for (const Expression& argument : node.arguments()) dependence |= dependences[argument.id()];
    dependences[node.id()] = dependence;
    const bool jumps = op == Op::sign || op == Op::floor || (op >= Op::less && op <= Op::not_equal);
    if (jumps && dependence == on_time) switches.push_back(node);
  }
  return switches;
}

}  // namespace

Expression slack_within_step(const Problem& problem, const Expression& slack,
                             std::span<const Expression> moved, const Expression& share) {
  const Expression t = Expression::named("t");
  const Expression dt = Expression::named("dt");
  std::map<std::string, Expression> values{{"t", t + share * dt}};
  for (std::size_t i = 0; i < moved.size(); ++i) values.emplace(problem.states[i], moved[i]);
  const std::map<std::string, Expression> later{{"t", t + dt}};
  Expression within = substitute({&slack, 1}, values)[0];
  for (const Expression& now : switches_in(problem, slack)) {
    const Expression stays(Op::equal, {now, substitute({&now, 1}, later)[0]});
    within = Expression(Op::select, {stays, within, 1.0});
  }
  return within;
}

std::vector<CheckPoint> check_points(const Problem& problem) {
  const Refinement& refinement = problem.refinement;
  if (refinement.constraint_parts.empty() && refinement.bound_parts.empty()) return {};
  const std::optional<Expression> flow = flow_in(next_states(problem));
  if (!flow) return {};

  std::vector<CheckPoint> points;
  for (int rule = 0; rule < std::ssize(problem.path_constraints); ++rule) {
    const Constraint& constraint = problem.path_constraints[rule];
    const auto found = refinement.constraint_parts.find(constraint.name);
    if (found == refinement.constraint_parts.end()) continue;
    const int parts = found->second;
    const Expression slack = resolve(problem, {&constraint.slack, 1})[0];
    // The step's end is the next one's start, but for the controls.
    for (int part = 1; part <= (depends_on_controls(problem, slack) ? parts : parts - 1); ++part) {
      const double share = 1.0 * part / parts;
      std::vector<Expression> moved = states_after(*flow, share);
      moved.resize(moving_states(*flow));
      points.push_back({rule, -1, false, slack_within_step(problem, slack, moved, share)});
    }
  }
  const std::vector<Range> bounds = bounds_of(problem);
  for (int state = 0; state < std::ssize(problem.states); ++state) {
    const auto found = refinement.bound_parts.find(problem.states[state]);
    for (int part = 1; found != refinement.bound_parts.end() && part < found->second; ++part) {
      const Expression value = states_after(*flow, 1.0 * part / found->second).at(state);
      if (std::isfinite(bounds[state].low)) points.push_back({-1, state, false, value});
      if (std::isfinite(bounds[state].high)) points.push_back({-1, state, true, value});
    }
  }
  return points;
}

}  // namespace etude::problem
