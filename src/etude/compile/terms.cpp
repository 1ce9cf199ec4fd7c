#include "etude/compile/terms.hpp"

#include <algorithm>

#include "etude/problem/graph.hpp"

namespace etude::compile {

Terms::Terms(const Problem& problem) {
  for (const std::string& name : problem.states) names_[name].dependence = on_states;
  for (const std::string& name : problem.controls) names_[name].dependence = on_controls;
  for (const Signal& signal : problem.signals) names_[signal.name].dependence = on_signals;
  for (const Parameter& parameter : problem.parameters) {
    names_[parameter.name].negative = parameter.value < 0.0;
  }
}

Terms::Facts Terms::derive(const Expression& node) const {
  const Op op = node.op();
  Facts facts{node};
  if (const auto named = op == Op::name ? names_.find(node.name()) : names_.end();
      named != names_.end()) {
    return {node, named->second.dependence, named->second.negative};
  }
  facts.negative = op == Op::negate || (op == Op::number && node.number() < 0.0);
  const bool is_product = op == Op::negate || op == Op::multiply || op == Op::divide;
  for (const Expression& argument : node.arguments()) {
    const Facts& part = nodes_.at(argument.id());
    facts.dependence |= part.dependence;
    if (is_product && part.negative) facts.negative = !facts.negative;
  }
  if (op == Op::flow_variable) facts.dependence = on_states | on_flow_variables;
  if (op == Op::root_variable) facts.dependence = on_root_variables;
  if (op == Op::flow) facts.dependence &= ~on_flow_variables;
  if (op == Op::root) facts.dependence &= ~on_root_variables;
  return facts;
}

const Terms::Facts& Terms::facts_of(const Expression& formula) {
  if (const auto found = nodes_.find(formula.id()); found != nodes_.end()) return found->second;
  for (std::vector<const Expression*> pending{&formula}; !pending.empty();) {
    const Expression& node = *pending.back();
    const std::size_t waiting = pending.size();
    for (const Expression& argument : node.arguments()) {
      if (!nodes_.contains(argument.id())) pending.push_back(&argument);
    }
    if (pending.size() > waiting) continue;
    nodes_.try_emplace(node.id(), derive(node));
    pending.pop_back();
  }
  return nodes_.at(formula.id());
}

std::vector<Term> Terms::terms_of(const Expression& sum, std::size_t most) {
  constexpr int most_openings = 4096;  // shared parts can make a sum exponentially long
  std::vector<Term> terms;
  std::vector<Term> pending{{1.0, sum}};
  for (int openings = 0; !pending.empty() && terms.size() < most; ++openings) {
    const auto [factor, part] = std::move(pending.back());
    pending.pop_back();
    const auto x = part.arguments();
    const Op op = openings < most_openings ? part.op() : Op::name;
    if (!varies(part)) {
      if (!is_number(part, 0.0)) terms.push_back({factor * part, 1.0});
    } else if (op == Op::add || op == Op::subtract) {
      pending.push_back({op == Op::add ? factor : -factor, x[1]});
      pending.push_back({factor, x[0]});
    } else if (op == Op::negate) {
      pending.push_back({-factor, x[0]});
    } else if (op == Op::multiply && !varies(x[0])) {
      pending.push_back({factor * x[0], x[1]});
    } else if ((op == Op::multiply || op == Op::divide) && !varies(x[1])) {
      pending.push_back({Expression(op, {factor, x[1]}), x[0]});
    } else {
      terms.push_back({factor, part});
    }
  }
  return terms;
}

std::optional<std::vector<Term>> Terms::squares_of(const Expression& sum) {
  std::vector<Term> terms = terms_of(sum);
  for (auto& [factor, part] : terms) {
    if (!varies(part)) continue;
    const auto x = part.arguments();
    if (part.op() == Op::power && is_number(x[1], 2.0)) {
      part = Expression(x[0]);
      continue;
    }
    if (part.op() != Op::multiply) return std::nullopt;
    const std::vector<Term> left = terms_of(x[0], 2);
    const std::vector<Term> right = terms_of(x[1], 2);
    if (left.size() == 1 && right.size() == 1 && left[0].part.id() == right[0].part.id()) {
      factor = factor * left[0].factor * right[0].factor;
      part = left[0].part;
    } else if (x[0].id() == x[1].id()) {
      part = Expression(x[0]);
    } else if (left.size() == 1 && left[0].part.id() == x[1].id()) {
      factor = factor * left[0].factor;
      part = left[0].part;
    } else {
      return std::nullopt;
    }
  }
  return terms;
}

std::optional<std::vector<Term>> Terms::norm_of(const Expression& formula) {
  const bool is_root = formula.op() == Op::sqrt ||
                       (formula.op() == Op::power && is_number(formula.arguments()[1], 0.5));
  if (!is_root || !varies(formula)) return std::nullopt;
  const auto [known, is_new] = norms_.try_emplace(formula.id());
  if (!is_new) return known->second;
  auto squares = squares_of(formula.arguments()[0]);
  const auto subtracts = [this](const Term& term) { return looks_negative(term.factor); };
  if (squares && std::ranges::any_of(*squares, subtracts)) return std::nullopt;
  return known->second = std::move(squares);
}

std::vector<Expression> with_equal_parts_shared(std::span<const Expression> formulas) {
  std::unordered_map<std::string, Expression> known;
  return problem::rewrite(formulas, [&](const Expression& node) {
    std::string key = node.name();
    const auto put = [&key](auto value) {
      key.append(reinterpret_cast<const char*>(&value), sizeof value);
    };
    put(node.number());
    for (const Expression& argument : node.arguments()) {
      put(reinterpret_cast<std::uintptr_t>(argument.id()));
    }
    put(node.op());
    return known.try_emplace(std::move(key), node).first->second;
  });
}

}  // namespace etude::compile
