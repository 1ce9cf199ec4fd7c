#include "etude/problem/transform.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "etude/problem/algebraic.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/semi_implicit.hpp"
#include "etude/problem/time_conditions.hpp"

namespace etude::problem {
namespace {

using Expressions = std::vector<Expression>;

/// A flow or a root, as fine as the problem's refinement says.
Expression refined(const Expression& node, const Problem& problem) {
  if (node.op() == Op::root) return with_iterations(node, problem.refinement.root_iterations);
  if (node.op() != Op::flow || !is_automatic(node)) return node;
  return with_scheme(node, scheme_of(problem.refinement));
}

/// The states a step later under these resolved dynamics, with quaternions left as they come.
Expressions stepped(const Problem& problem, const Expressions& dynamics) {
  Expressions rates = with_tolerant_time(problem, dynamics);
  if (problem.integrator == Integrator::discrete) return rates;
  if (problem.integrator == Integrator::rk4 && problem.substeps == 0)
    return states_after(refined(flow_of({}, problem.states, rates)[0].arguments()[0], problem), 1);

  integrate::Scheme scheme{integrate::Family::euler, std::max(problem.substeps, 1)};
  if (problem.integrator == Integrator::rk4) scheme.family = integrate::Family::rk4;
  if (problem.integrator == Integrator::radau) scheme.family = integrate::Family::radau;
  if (problem.integrator == Integrator::semi_implicit)
    rates = semi_implicit_rates(problem, rates, Expression::named("dt") / scheme.substeps);
  return flow_of(scheme, problem.states, rates);
}

/// `history[j]` is the control sent j steps ago. A held control that is s steps late is, on average
/// over a step, their linear interpolation at s. At a whole s, the derivative is the next piece's.
Expression delayed(const Expressions& history, const Expression& s) {
  Expression sum;
  Expression reached = 1.0;
  const std::size_t last = history.size() - 1;
  for (std::size_t j = 0; j < last; ++j) {
    const Expression z = s - static_cast<double>(j);
    const Expression within(Op::less, {z, j + 1 == last ? 1 + 1e-9 : 1.0});
    // Products, since an `if` would rule out reverse differentiation, and make the code far larger.
    const Expression passed = Expression(Op::greater_equal, {z, 0.0}) * (within * (z - 1.0) + 1.0);
    const Expression share = (reached - passed) * history[j];
    sum = j == 0 ? share : sum + share;
    reached = passed;
  }
  return sum + reached * history[last];
}

/// Adds hidden states that hold a control's last values, and gives the control and them.
Expressions add_history(Problem& problem, const std::string& control, int length,
                        FreshNames& fresh) {
  if (std::ssize(problem.states) + length > limits::states) {
    throw InputError(fmt::format("remembering {} steps of {} takes over {} states; use fewer steps",
                                 length, control, limits::states));
  }
  Expression start = problem.guess.contains(control) ? problem.guess.at(control) : 0.0;
  if (const auto bound = problem.bounds.find(control); bound != problem.bounds.end()) {
    start = Expression(Op::clip, {start, bound->second.low, bound->second.high});
  }
  Expressions history{Expression::named(control)};
  for (int age = 1; age <= length; ++age) {
    const std::string name = fresh(fmt::format("_{}_{}", control, age));
    add_hidden_state(problem, name);
    problem.dynamics.push_back(history.back());
    problem.starts[name] = {start, start};
    history.push_back(Expression::named(name));
  }
  return history;
}

}  // namespace

std::vector<Expression> resolve(const Problem& problem, std::span<const Expression> expressions) {
  const auto refine = [&](const Expression& node) { return refined(node, problem); };
  const Expressions resolved = rewrite(expressions, refine, definitions_of(problem));
  return problem.algebraic.empty() ? resolved : rewrite(with_roots(problem, resolved), refine);
}

std::vector<Expression> next_states(const Problem& problem) {
  Expressions next = stepped(problem, resolve(problem, problem.dynamics));
  for (const auto& names : problem.quaternions) {
    const auto part = [&](const std::string& name) -> Expression& {
      return *(next.begin() + (std::ranges::find(problem.states, name) - problem.states.begin()));
    };
    const auto square = [&](std::size_t i) { return part(names.at(i)) * part(names.at(i)); };
    const Expression scale =
        1.0 / Expression(Op::sqrt, {square(0) + square(1) + square(2) + square(3)});
    for (const std::string& name : names) part(name) = part(name) * scale;
  }
  return next;
}

int delay_steps(const Problem& problem, const Parameter& delay) {
  if (problem.steps == 0) throw Error("[delays] need a horizon, to know the length of a step");
  const double longest = std::max(delay.value, delay.range ? delay.range->high : 0.0);
  return static_cast<int>(std::clamp(std::ceil(longest / problem.dt() - 1e-9), 1.0, 1e9));
}

Problem with_control_memory(const Problem& problem) {
  Problem result = problem;
  std::set<std::string> slewed;
  for (const Expression& node : in_dependency_order(values_at(expressions_of(result)))) {
    if (node.op() == Op::slew) slewed.insert(node.name());
  }
  if (slewed.empty() && problem.delays.empty()) return result;

  const Expression dt = Expression::named("dt");
  FreshNames fresh(problem);
  std::map<std::string, Expression> applied;
  std::map<std::string, Expression> slews;
  for (const std::string& control : problem.controls) {
    const auto delay = std::ranges::find(problem.delays, control, &Parameter::name);
    const bool late = delay != problem.delays.end();
    if (!late && !slewed.contains(control)) continue;
    const Expressions history =
        add_history(result, control, late ? delay_steps(problem, *delay) : 1, fresh);
    slews.emplace(control, (history[0] - history[1]) / dt);
    if (!late) continue;
    result.parameters.push_back({delay_name(control), delay->value, delay->range});
    applied.emplace(control, delayed(history, Expression::named(delay_name(control)) / dt));
  }
  result.delays.clear();
  for (auto* formulas : {&result.algebraic, &result.outputs}) {
    for (Formula& formula : *formulas) {
      const Expressions plain =
          rewrite({&formula.expression, 1}, std::identity(), definitions_of(problem));
      formula.expression = substitute(plain, applied)[0];
    }
  }

  // Memory moves in whole steps, so the rest is integrated here.
  std::ranges::copy(stepped(problem, substitute(resolve(problem, problem.dynamics), applied)),
                    result.dynamics.begin());
  result.integrator = Integrator::discrete;
  result.substeps = 0;

  const std::vector<Expression*> places = expressions_of(result);
  const Expressions changed = rewrite(values_at(places), [&](const Expression& node) {
    return node.op() == Op::slew ? slews.at(node.name()) : node;
  });
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = changed[i];
  return result;
}

}  // namespace etude::problem
