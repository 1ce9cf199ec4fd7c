#include "etude/compile/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "etude/compile/parameters.hpp"
#include "etude/problem/check_points.hpp"
#include "etude/problem/time_conditions.hpp"
#include "etude/problem/transform.hpp"

namespace etude::compile {

Formulas::Formulas(const Problem& problem) : next(problem::next_states(problem)) {
  for (const CostTerm& term : problem.running_cost) readings.push_back(term.term);
  for (const CostTerm& term : problem.terminal_cost) readings.push_back(term.term);
  for (const Constraint& rule : problem.path_constraints) readings.push_back(rule.slack);
  for (const Constraint& rule : problem.terminal_constraints) readings.push_back(rule.slack);
  for (const Formula& stop : problem.stops) readings.push_back(stop.expression);
  readings = problem::with_tolerant_time(problem, problem::resolve(problem, readings));

  const auto slacks =
      std::span(readings).subspan(problem.running_cost.size() + problem.terminal_cost.size());
  int index = 0;
  for (const auto* rules : {&problem.path_constraints, &problem.terminal_constraints}) {
    for (const Constraint& rule : *rules) {
      rows.push_back(slacks[index]);
      row_info.push_back({index++, rule.equality, !involves_controls(problem, rule.slack)});
    }
  }
  for (const problem::CheckPoint& point : problem::check_points(problem)) {
    if (point.rule < 0) {
      rows.push_back(point.upper ? -point.value : point.value);
      row_info.push_back({-1, false, false, point.state, point.upper});
    } else {
      rows.push_back(point.value);
      row_info.push_back({point.rule, false, false});
    }
  }
}

std::vector<std::string> point_names(const Problem& problem) {
  std::vector<std::string> names = problem.states;
  names.insert(names.end(), problem.controls.begin(), problem.controls.end());
  for (const Signal& signal : problem.signals) names.push_back(signal.name);
  names.emplace_back("t");
  return names;
}

bool involves_controls(const Problem& problem, const Expression& slack) {
  return std::ranges::any_of(in_dependency_order(problem::resolve(problem, std::span(&slack, 1))),
                             [&](const Expression& node) {
                               return node.op() == Op::name &&
                                      std::ranges::count(problem.controls, node.name()) > 0;
                             });
}

std::string fingerprint(const Problem& problem, std::span<const Expression> expressions) {
  std::string text = fmt::format(
      "{} {} {} {} {} {}\n", problem.states.size(), problem.controls.size(), problem.signals.size(),
      problem.parameters.size(), problem.running_cost.size(), problem.terminal_cost.size());
  std::unordered_map<std::string, std::size_t> places;
  for (const auto& names : {point_names(problem), parameter_names(problem)}) {
    for (const std::string& name : names) places.emplace(name, places.size());
  }
  std::unordered_map<std::string, std::size_t> tables;
  for (const Table& table : problem.tables) {
    tables.emplace(table.name, tables.size());
    text += table.periodic ? 'p' : 'h';
  }
  const auto put = [&text](auto value) {
    text.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  std::unordered_map<const void*, std::size_t> numbers;
  for (const Expression& node : in_dependency_order(expressions)) {
    numbers.emplace(node.id(), numbers.size());
    put(node.op());
    if (node.op() == Op::number) put(node.number());
    if (node.op() == Op::name) put(places.at(node.name()));
    if (node.op() == Op::lookup) put(tables.at(node.name()));
    put(node.arguments().size());
    for (const Expression& argument : node.arguments()) put(numbers.at(argument.id()));
  }
  for (const Expression& root : expressions) put(numbers.at(root.id()));
  put(expressions.size());
  return text;
}

std::string fingerprint(const Problem& problem, const Formulas& formulas) {
  std::vector<Expression> all = formulas.next;
  all.insert(all.end(), formulas.readings.begin(), formulas.readings.end());
  all.insert(all.end(), formulas.rows.begin(), formulas.rows.end());
  std::string text = fingerprint(problem, all);
  text +=
      fmt::format("{} {}\n", problem.path_constraints.size(), problem.terminal_constraints.size());
  for (const RuleInfo& info : formulas.row_info) {
    text += fmt::format("{} {} {} {} {}\n", info.rule, info.equality, info.on_states_alone,
                        info.state, info.upper);
  }
  return text;
}

}  // namespace etude::compile
