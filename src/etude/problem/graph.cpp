#include "etude/problem/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "etude/problem/node_index.hpp"

namespace etude::problem {
namespace {

struct Visit {
  const Expression* node;
  std::span<const Expression> remaining;
};

std::span<const Expression> inputs_of(const Expression& node, const Definitions& definitions) {
  if (node.op() != Op::name) return node.arguments();
  const auto found = definitions.find(node.name());
  if (found == definitions.end()) return {};
  return {found->second, 1};
}

std::vector<std::string> cycle_through(const Expression& node, const std::vector<Visit>& path) {
  std::vector<std::string> names;
  const auto first =
      std::ranges::find(path, node.id(), [](const Visit& visit) { return visit.node->id(); });
  for (const Visit& visit : std::span(first, path.end())) {
    if (visit.node->op() == Op::name) names.push_back(visit.node->name());
  }
  names.insert(names.begin(), std::string(names.back()));
  return names;
}

std::string describe_cycle(std::vector<std::string> names) {
  constexpr int shown = 8;
  if (names.size() > shown + 2) {
    names.erase(names.begin() + shown + 1, names.end() - 1);
    names[shown] = "...";
  }
  return fmt::format("the definitions form a cycle: {}", fmt::join(names, " -> "));
}

/// Adds the expressions that both a problem and a phase have.
template <class Stage>
void add_task_expressions(Stage& stage, std::vector<Expression*>& all) {
  for (auto* costs : {&stage.running_cost, &stage.integral_cost, &stage.terminal_cost}) {
    for (CostTerm& cost : *costs) all.push_back(&cost.term);
  }
  for (auto* rules :
       {&stage.start_constraints, &stage.path_constraints, &stage.terminal_constraints}) {
    for (Constraint& rule : *rules) all.push_back(&rule.slack);
  }
  for (auto& [name, ends] : stage.bounds) all.insert(all.end(), {&ends.low, &ends.high});
  for (auto& [name, path] : stage.guessed_paths) {
    for (Expression& point : path) all.push_back(&point);
  }
}

}  // namespace

CycleError::CycleError(const std::vector<std::string>& names)
    : InputError(describe_cycle(names)), definition_(names.front()) {}

Definitions definitions_of(const Problem& problem) {
  Definitions definitions;
  for (const auto* formulas : {&problem.definitions, &problem.outputs}) {
    for (const Formula& formula : *formulas) definitions.emplace(formula.name, &formula.expression);
  }
  return definitions;
}

std::vector<Expression> in_dependency_order(std::span<const Expression> roots,
                                            const Definitions& definitions) {
  std::vector<Expression> order;
  enum Progress : std::uint8_t { entered, finished };
  NodeIndex progress;
  std::vector<Visit> path;
  const auto enter = [&](const Expression& node) {
    int& known = progress[node.id()];
    if (known == NodeIndex::absent) {
      known = entered;
      path.push_back({&node, inputs_of(node, definitions)});
    } else if (known == entered) {
      throw CycleError(cycle_through(node, path));
    }
  };
  for (const Expression& root : roots) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.remaining.empty()) {
        progress[visit.node->id()] = finished;
        order.push_back(*visit.node);
        path.pop_back();
      } else {
        const Expression& next = visit.remaining.front();
        visit.remaining = visit.remaining.subspan(1);
        enter(next);
      }
    }
  }
  return order;
}

std::vector<Expression> rewrite(std::span<const Expression> roots,
                                const std::function<Expression(const Expression&)>& change,
                                const Definitions& definitions) {
  std::vector<Expression> nodes = in_dependency_order(roots, definitions);  // changed one by one
  NodeIndex places;
  const auto changed = [&](const Expression& node) -> const Expression& {
    return nodes[places[node.id()]];
  };
  const auto changed_of = [&](std::span<const Expression> originals) {
    std::vector<Expression> result;
    result.reserve(originals.size());
    for (const Expression& node : originals) result.push_back(changed(node));
    return result;
  };
  const auto is_kept = [&](const Expression& node) { return changed(node).id() == node.id(); };
  for (int place = 0; Expression & node : nodes) {
    places[node.id()] = place++;
    const std::span<const Expression> inputs = inputs_of(node, definitions);
    if (node.op() == Op::name && !inputs.empty()) {
      node = changed(inputs.front());
    } else if (std::ranges::all_of(inputs, is_kept)) {
      node = change(node);
    } else {
      node = change({node.op(), changed_of(inputs), node.name()});
    }
  }
  return changed_of(roots);
}

std::unordered_set<std::string> names_reached(const Problem& problem,
                                              const Expression& expression) {
  Definitions meanings = definitions_of(problem);
  for (const Formula& unknown : problem.algebraic) {
    meanings.emplace(unknown.name, &unknown.expression);
  }
  std::unordered_set<std::string> names;
  std::unordered_set<const void*> seen;
  std::vector<const Expression*> pending{&expression};
  while (!pending.empty()) {
    const Expression& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(node.id()).second) continue;
    if (node.op() == Op::name) names.insert(node.name());
    for (const Expression& input : inputs_of(node, meanings)) pending.push_back(&input);
  }
  return names;
}

bool declares(const Problem& problem, std::string_view name) {
  const auto has = [&](const auto& items) {
    return std::ranges::any_of(items, [&](const auto& item) { return item.name == name; });
  };
  return std::ranges::count(problem.states, name) > 0 ||
         std::ranges::count(problem.controls, name) > 0 || has(problem.parameters) ||
         has(problem.signals) || has(problem.definitions) || has(problem.algebraic) ||
         has(problem.outputs);
}

std::vector<Expression*> expressions_of(Problem& problem) {
  std::vector<Expression*> all;
  for (auto* formulas :
       {&problem.definitions, &problem.stops, &problem.algebraic, &problem.outputs}) {
    for (Formula& formula : *formulas) all.push_back(&formula.expression);
  }
  for (auto* expressions : {&problem.dynamics, &problem.start_requirements}) {
    for (Expression& expression : *expressions) all.push_back(&expression);
  }
  add_task_expressions(problem, all);
  for (auto& [name, ends] : problem.starts) all.insert(all.end(), {&ends.low, &ends.high});
  for (auto* controls : {&problem.guess, &problem.safe}) {
    for (auto& [name, value] : *controls) all.push_back(&value);
  }
  for (Phase& phase : problem.phases) {
    std::ranges::copy(expressions_of(phase), std::back_inserter(all));
  }
  return all;
}

std::vector<Expression*> expressions_of(Phase& phase) {
  std::vector<Expression*> all;
  for (auto* formulas : {&phase.jump, &phase.definitions, &phase.dynamics}) {
    for (Formula& formula : *formulas) all.push_back(&formula.expression);
  }
  add_task_expressions(phase, all);
  return all;
}

std::vector<Expression> values_at(const std::vector<Expression*>& places) {
  std::vector<Expression> values;
  values.reserve(places.size());
  for (const Expression* place : places) values.push_back(*place);
  return values;
}

}  // namespace etude::problem

namespace etude {

std::vector<Expression> in_dependency_order(std::span<const Expression> roots) {
  return problem::in_dependency_order(roots, {});
}

std::vector<Expression> substitute(
    std::span<const Expression> roots,
    const std::function<std::optional<Expression>(const std::string&)>& replacement) {
  std::unordered_map<std::string, std::optional<Expression>> answers;
  return problem::rewrite(roots, [&](const Expression& node) {
    if (node.op() != Op::name) return node;
    const auto [answer, is_new] = answers.try_emplace(node.name());
    if (is_new) answer->second = replacement(node.name());
    return answer->second.value_or(node);
  });
}

std::vector<Expression> substitute(std::span<const Expression> roots,
                                   const std::map<std::string, Expression>& values) {
  return substitute(roots, [&](const std::string& name) {
    return values.contains(name) ? std::optional(values.at(name)) : std::nullopt;
  });
}

}  // namespace etude
