#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "etude/compile/formulas.hpp"
#include "etude/plan/planner.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/transform.hpp"
#include "etude/solve/constraints.hpp"
#include "etude/solve/iterate.hpp"

namespace etude {
namespace {

using Kind = Culprit::Kind;

/// A formula with its key in the problem file.
std::vector<Formula> suspects(const Problem& problem, const Culprit& culprit, int last_step) {
  if (culprit.kind == Kind::dynamics) {
    const std::vector<Expression> dynamics = problem::without_flows(problem.dynamics);
    std::vector<Formula> all;  // under an integrator, one state's NaN spreads to the others
    for (std::size_t i = 0; i < problem.states.size(); ++i) {
      all.push_back({"dynamics." + problem.states[i], dynamics[i]});
    }
    std::swap(all.front(), all[culprit.index]);
    return all;
  }
  if (culprit.kind == Kind::rule) {
    const auto path = static_cast<int>(problem.path_constraints.size());
    const bool on_path = culprit.index < path;
    const Constraint& rule = on_path ? problem.path_constraints[culprit.index]
                                     : problem.terminal_constraints[culprit.index - path];
    return {
        {fmt::format("constraints.{}.{}", on_path ? "path" : "terminal", rule.name), rule.slack}};
  }
  const bool at_end = culprit.step == last_step;
  std::vector<Formula> terms;
  for (const CostTerm& term : at_end ? problem.terminal_cost : problem.running_cost) {
    terms.push_back(
        {fmt::format("cost.{}.{}", at_end ? "terminal" : "running", term.name), term.term});
  }
  return terms;
}

std::string name_of(const Problem& problem, const Culprit& culprit, int last_step) {
  if (culprit.kind != Kind::lower_bound && culprit.kind != Kind::upper_bound) {
    return suspects(problem, culprit, last_step).front().name;
  }
  return fmt::format("the {} bound on {}", culprit.kind == Kind::lower_bound ? "lower" : "upper",
                     compile::point_names(problem)[culprit.index]);
}

std::string violated(const Problem& problem, const Task& task, const Summary& summary) {
  const Culprit& culprit = summary.culprit;
  return fmt::format("{} is missed at step {} by {:.4g}", name_of(problem, culprit, task.steps),
                     culprit.step, culprit.amount);
}

/// The other limits that keep the violation from falling, the strongest first. A multiplier times
/// its limit's size is what would be gained if the limit gave way by that size.
std::string in_the_way(const Problem& problem, const Task& task, const Solver& solver,
                       const Culprit& missed) {
  constexpr std::size_t most_names = 4;
  constexpr double least_share = 1e-2;  // of the strongest; the barrier leaves a little on all
  const ModelTable& table = solver.iterate().model;
  const int variables = table.path.variables;
  const Sizes sizes = solver.sizes();
  std::map<std::pair<Kind, int>, double> forces;
  for (int k = 0; k <= task.steps; ++k) {
    const StageTable& stage = k < task.steps ? table.path : table.end;
    for (int slot = 0; slot < 2 * variables + stage.rules; ++slot) {
      const Culprit limit =
          slot >= 2 * variables
              ? solve::culprit_of(stage.rule_info[slot - 2 * variables], k)
              : Culprit{slot < variables ? Kind::lower_bound : Kind::upper_bound, slot % variables};
      const bool is_rule = limit.kind == Kind::rule;
      if (is_rule && solve::rule_of(task, limit.index).penalty < infinity) continue;
      forces[{limit.kind, limit.index}] += std::abs(solver.multiplier(k, slot)) *
                                           (is_rule ? sizes.rules : sizes.variables)[limit.index];
    }
  }
  forces.erase({missed.kind, missed.index});
  std::vector<std::pair<double, std::pair<Kind, int>>> ranked;
  for (const auto& [limit, force] : forces) {
    if (force > 0.0) ranked.emplace_back(force, limit);
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<std::string> names;
  for (const auto& [force, limit] : ranked) {
    if (names.size() == most_names || force < least_share * ranked.front().first) break;
    names.push_back(name_of(problem, {limit.first, limit.second}, task.steps));
  }
  return names.empty() ? "" : fmt::format("; in its way: {}", fmt::join(names, ", "));
}

/// More than any message shows of a formula.
constexpr std::size_t quoted_bytes = 1000;

/// The innermost part of the formula that is not finite although its arguments are.
std::optional<std::string> origin_of_nan(const Problem& problem, const Expression& formula,
                                         const problem::ValueOf& value_of) {
  problem::Evaluator evaluator(problem);
  const auto bad = [&](const Expression& node) {
    return !std::isfinite(evaluator(node, value_of));
  };
  if (!bad(formula)) return std::nullopt;
  for (Expression node = formula;;) {
    std::vector<Expression> parts(node.arguments().begin(), node.arguments().end());
    const auto definition = std::ranges::find(problem.definitions, node.name(), &Formula::name);
    if (node.op() == Op::name && definition != problem.definitions.end())
      parts = {definition->expression};
    if (node.op() == Op::select)
      parts = {parts[0], parts[evaluator(parts[0], value_of) != 0.0 ? 1 : 2]};
    if (const auto part = std::ranges::find_if(parts, bad); part != parts.end()) {
      node = *part;
      continue;
    }
    // The evaluator does not know an algebraic unknown's value.
    if (std::ranges::count(problem.algebraic, node.name(), &Formula::name) > 0) return std::nullopt;
    std::vector<double> values;
    values.reserve(parts.size());
    for (const Expression& part : parts) values.push_back(evaluator(part, value_of));
    return fmt::format("`{:.200}` is {}{}{:.6g}", grammar::excerpt(node, quoted_bytes),
                       evaluator(node, value_of), values.empty() ? "" : ", from ",
                       fmt::join(values, " and "));
  }
}

std::string not_finite(const Problem& problem, const Task& task, const Solver& solver,
                       const Culprit& culprit) {
  const int step = culprit.step;
  std::vector<double> point;
  for (const Rows rows : {solver.states(), solver.controls(), task.signals}) {
    if (!rows.empty()) point.insert(point.end(), rows[step].begin(), rows[step].end());
  }
  point.push_back(task.start_time + step * problem.dt());
  const std::vector<std::string> names = compile::point_names(problem);
  const problem::ValueOf value_of = [&](const std::string& name) {
    return point.at(std::ranges::find(names, name) - names.begin());
  };
  const std::vector<Formula> formulas = suspects(problem, culprit, task.steps);
  for (const Formula& formula : formulas) {
    if (const auto origin = origin_of_nan(problem, formula.expression, value_of)) {
      return fmt::format("{} is not finite at step {}: {}", formula.name, step, *origin);
    }
  }
  const bool one = culprit.kind != Kind::cost || formulas.size() == 1;
  std::vector<std::string> texts;
  for (const Formula& formula : formulas) {
    if (one && !texts.empty()) break;
    texts.push_back(fmt::format("{} (`{:.200}`)", formula.name,
                                grammar::excerpt(formula.expression, quoted_bytes)));
  }
  return fmt::format("{}, or a derivative of it, is not finite within step {}",
                     texts.empty() ? "the cost" : fmt::to_string(fmt::join(texts, " or ")), step);
}

bool has_kink(Op op) {
  constexpr std::array kinked{Op::abs,  Op::sign,       Op::min,     Op::max,           Op::clip,
                              Op::wrap, Op::less_equal, Op::greater, Op::greater_equal, Op::less};
  return std::ranges::find(kinked, op) != kinked.end();
}

/// The first part of the problem that is not smooth in a state or a control.
std::optional<Expression> first_kink(const Problem& problem) {
  std::vector<Expression> roots;
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) roots.push_back(term.term);
  }
  for (const auto* rules : {&problem.path_constraints, &problem.terminal_constraints}) {
    for (const Constraint& rule : *rules) roots.push_back(rule.slack);
  }
  roots.insert(roots.end(), problem.dynamics.begin(), problem.dynamics.end());
  std::set<std::string> variables(problem.states.begin(), problem.states.end());
  variables.insert(problem.controls.begin(), problem.controls.end());
  std::set<const void*> varying;
  for (const Expression& node : in_dependency_order(problem::resolve(problem, roots))) {
    const auto varies = [&](const Expression& part) { return varying.contains(part.id()); };
    const bool is_variable = node.op() == Op::name && variables.contains(node.name());
    if (!is_variable && std::ranges::none_of(node.arguments(), varies)) continue;
    if (has_kink(node.op())) return node;
    varying.insert(node.id());
  }
  return std::nullopt;
}

}  // namespace

std::string explain(const Model& model, const Task& task, const Solver& solver,
                    const Summary& summary) {
  const Problem& problem = model.problem();
  const bool blames = summary.culprit.kind != Kind::none;
  const auto with_plan = [&](const std::string& cause) {
    if (summary.usable) return cause + "; the plan meets every constraint, but may not be the best";
    return blames ? fmt::format("{}: {}", cause, violated(problem, task, summary)) : cause;
  };
  switch (summary.status) {
    case Status::converged:
      return {};
    case Status::infeasible:
      return with_plan("no plan was found that meets the constraints") +
             in_the_way(problem, task, solver, summary.culprit);
    case Status::iteration_limit:
      return with_plan(fmt::format("it stopped after {} iterations", summary.iterations));
    case Status::time_limit:
      return with_plan("the time ran out");
    case Status::not_finite:
      return blames ? not_finite(problem, task, solver, summary.culprit)
                    : "the cost or the multipliers overflowed";
    case Status::unbounded:
      return "the cost falls without limit: a control needs a bound or a cost";
    case Status::inaccurate:
    case Status::stalled:
      break;
  }
  const std::optional<Expression> kink = first_kink(problem);
  if (!kink) return with_plan("no step makes progress");
  return with_plan(
      fmt::format("no step makes progress, as happens at a kink such as that of `{:.80}`",
                  grammar::excerpt(*kink, quoted_bytes)));
}

}  // namespace etude
