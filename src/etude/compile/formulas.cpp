#include "etude/compile/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>
#include <utility>

#include "etude/compile/kink_uses.hpp"
#include "etude/compile/parameters.hpp"
#include "etude/compile/pieces.hpp"
#include "etude/problem/check_points.hpp"
#include "etude/problem/depends_on_controls.hpp"
#include "etude/problem/time_conditions.hpp"
#include "etude/problem/transform.hpp"

namespace etude::compile {

namespace {

/// Only such a row may be rewritten: a penalty is paid on the slack as it was written.
bool is_hard_inequality(const Problem& problem, const RuleInfo& info) {
  if (info.rule < 0 || info.equality) return false;
  const auto path = std::ssize(problem.path_constraints);
  const Constraint& rule = info.rule < path ? problem.path_constraints[info.rule]
                                            : problem.terminal_constraints[info.rule - path];
  return rule.penalty == std::numeric_limits<double>::infinity();
}

bool is_terminal(const Problem& problem, const RuleInfo& info) {
  return info.rule >= std::ssize(problem.path_constraints);
}

/// One for each of `all()`.
std::vector<int> uses_in(const Problem& problem, const Formulas& formulas) {
  std::vector<int> uses(formulas.next.size(), unclear | in_path | in_dynamics);
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    const int place = terms == &problem.running_cost ? in_path : in_end;
    for (const CostTerm& term : *terms) uses.push_back((term.weight < 0.0 ? helps : harms) | place);
  }
  uses.resize(formulas.next.size() + formulas.readings.size());
  for (const RuleInfo& info : formulas.row_info) {
    uses.push_back((info.equality ? unclear : helps | in_inequality) |
                   (is_terminal(problem, info) ? 0 : in_path) |
                   (info.on_states_alone ? in_end : 0));
  }
  return uses;
}

void assign(Formulas& formulas, std::span<const Expression> all) {
  for (auto* list : {&formulas.next, &formulas.readings, &formulas.rows}) {
    std::ranges::copy(all.first(list->size()), list->begin());
    all = all.subspan(list->size());
  }
}

void split_rows(const Problem& problem, Formulas& formulas, Terms& terms) {
  const std::vector<Expression> rows = std::exchange(formulas.rows, {});
  const std::vector<RuleInfo> infos = std::exchange(formulas.row_info, {});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool splits = is_hard_inequality(problem, infos[i]);
    for (const Expression& piece : splits ? smooth_pieces(rows[i], terms) : std::vector{rows[i]}) {
      formulas.rows.push_back(piece);
      formulas.row_info.push_back(infos[i]);
    }
  }
}

/// The rows, with each cone that is written in squares as a norm. Nothing if there is none.
std::optional<std::vector<Expression>> with_cones(const Problem& problem, const Formulas& formulas,
                                                  Terms& terms) {
  std::array<std::vector<Expression>, 2> hard;  // the path's, and the terminal ones
  for (std::size_t i = 0; i < formulas.rows.size(); ++i) {
    const RuleInfo& info = formulas.row_info[i];
    if (!is_hard_inequality(problem, info)) continue;
    hard[is_terminal(problem, info) ? 1 : 0].push_back(formulas.rows[i]);
  }
  std::optional<std::vector<Expression>> rows;
  for (std::size_t i = 0; i < formulas.rows.size(); ++i) {
    const RuleInfo& info = formulas.row_info[i];
    if (!is_hard_inequality(problem, info)) continue;
    const auto cone = as_cone(formulas.rows[i], hard[is_terminal(problem, info) ? 1 : 0], terms);
    if (cone && !rows) rows = formulas.rows;
    if (cone) (*rows)[i] = *cone;
  }
  return rows;
}

void rewrite_kinks(const Problem& problem, Formulas& formulas) {
  Terms terms(problem);
  const bool kinked = may_have_kinks(formulas.all());
  if (kinked) {
    assign(formulas, with_equal_parts_shared(formulas.all()));
    split_rows(problem, formulas, terms);
  } else {
    formulas.rows = with_equal_parts_shared(formulas.rows);
  }
  const std::vector<int> uses = uses_in(problem, formulas);
  if (kinked) assign(formulas, with_ridges_tilted(formulas.all(), uses, terms));
  const auto cones = with_cones(problem, formulas, terms);
  if (!kinked && !cones) return;
  std::vector<Expression> all = formulas.all();
  if (cones) std::ranges::copy_backward(*cones, all.end());
  formulas.smoothing = smoothed(problem, all, uses, terms);
}

}  // namespace

Formulas::Formulas(const Problem& problem, bool solver) : next(problem::next_states(problem)) {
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
  if (solver) rewrite_kinks(problem, *this);
}

std::vector<Expression> Formulas::all() const {
  std::vector<Expression> list = next;
  list.insert(list.end(), readings.begin(), readings.end());
  list.insert(list.end(), rows.begin(), rows.end());
  return list;
}

std::vector<std::string> point_names(const Problem& problem) {
  std::vector<std::string> names = problem.states;
  names.insert(names.end(), problem.controls.begin(), problem.controls.end());
  for (const Signal& signal : problem.signals) names.push_back(signal.name);
  names.emplace_back("t");
  return names;
}

bool involves_controls(const Problem& problem, const Expression& slack) {
  return problem::depends_on_controls(problem, problem::resolve(problem, {&slack, 1})[0]);
}

std::string fingerprint(const Problem& problem, std::span<const Expression> expressions,
                        const std::vector<std::string>& more_names) {
  std::string text = fmt::format(
      "{} {} {} {} {} {}\n", problem.states.size(), problem.controls.size(), problem.signals.size(),
      problem.parameters.size(), problem.running_cost.size(), problem.terminal_cost.size());
  std::unordered_map<std::string, std::size_t> places;
  for (const auto& names : {point_names(problem), parameter_names(problem), more_names}) {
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
  std::string text = fingerprint(problem, formulas.all());
  text +=
      fmt::format("{} {}\n", problem.path_constraints.size(), problem.terminal_constraints.size());
  for (const RuleInfo& info : formulas.row_info) {
    text += fmt::format("{} {} {} {} {}\n", info.rule, info.equality, info.on_states_alone,
                        info.state, info.upper);
  }
  if (!formulas.smoothing) return text;
  text += fingerprint(problem, formulas.smoothing->formulas, formulas.smoothing->inputs);
  for (const KinkInfo& kink : formulas.smoothing->kinks) text += initialiser_of(kink);
  return text;
}

}  // namespace etude::compile
