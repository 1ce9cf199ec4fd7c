#include "etude/compile/smoothing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/compile/kink_uses.hpp"
#include "etude/compile/lookup.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::compile {
namespace {

/// An argument beyond this is left alone, so that an infinite one stays harmless.
constexpr double remote_argument = 1e100;

Expression held_between(const Expression& x, const Expression& low, const Expression& high) {
  return {Op::min, {{Op::max, {x, low}}, high}};
}

/// `if(a < b, a, b)` as `min(a, b)`, and likewise `max` and `abs`. Any other stays as it is.
Expression choice_as_kink(const Expression& choice) {
  const auto x = choice.arguments();
  const Op test = x[0].op();
  if (test < Op::less || test > Op::greater_equal) return choice;
  const bool is_less = test == Op::less || test == Op::less_equal;
  const Expression& small = x[0].arguments()[is_less ? 0 : 1];
  const Expression& large = x[0].arguments()[is_less ? 1 : 0];
  if (x[1].id() == small.id() && x[2].id() == large.id()) return {Op::min, {small, large}};
  if (x[1].id() == large.id() && x[2].id() == small.id()) return {Op::max, {small, large}};
  const auto is_size = [](const Expression& d, const Expression& above, const Expression& below) {
    return above.id() == d.id() && below.op() == Op::negate && below.arguments()[0].id() == d.id();
  };
  if (is_number(small, 0.0) && is_size(large, x[1], x[2])) return {Op::abs, {large}};
  if (is_number(large, 0.0) && is_size(small, x[2], x[1])) return {Op::abs, {small}};
  return choice;
}

/// The same formulas with each `clip`, and each table's ends, as a `min` and a `max`.
std::vector<Expression> with_limits_written_out(const Problem& problem,
                                                std::span<const Expression> formulas,
                                                Terms& terms) {
  return with_equal_parts_shared(problem::rewrite(formulas, [&](const Expression& node) {
    const auto x = node.arguments();
    if (node.op() == Op::select) return choice_as_kink(node);
    if (node.op() == Op::clip) return held_between(x[0], x[1], x[2]);
    if (node.op() != Op::lookup || !terms.varies(node)) return node;
    const std::string& name = node.name();
    const Table& table = *std::ranges::find(problem.tables, name, &Table::name);
    const std::vector<double>& values = table.values;
    const bool ends_flat = table.across.empty() && values.size() > 2 && values[0] == values[1] &&
                           values.back() == values[values.size() - 2];
    if (table.periodic || ends_flat) return node;
    std::vector<Expression> held;
    for (int i = 0; i < std::ssize(x); ++i) {
      held.push_back(held_between(x[i], table_end(name, i, false), table_end(name, i, true)));
    }
    return Expression(Op::lookup, held, name);
  }));
}

/// Puts `change(node, its arguments as changed)` for each node that it answers.
template <class Change>
std::vector<Expression> with_changes(std::span<const Expression> formulas, const Change& change) {
  std::unordered_map<const void*, Expression> changed;
  for (const Expression& node : in_dependency_order(formulas)) {
    std::vector<Expression> x;
    for (const Expression& argument : node.arguments()) x.push_back(changed.at(argument.id()));
    const bool same = std::ranges::equal(x, node.arguments(), {}, &Expression::id, &Expression::id);
    const Expression rebuilt = same ? node : Expression(node.op(), std::move(x), node.name());
    changed.emplace(node.id(), change(node, rebuilt));
  }
  std::vector<Expression> result;
  for (const Expression& formula : formulas) result.push_back(changed.at(formula.id()));
  return result;
}

class Smoother {
 public:
  Smoother(Uses uses, Terms& terms) : uses_(std::move(uses)), terms_(&terms) {}

  /// `rebuilt` is the node with its arguments smoothed.
  Expression smooth(const Expression& node, const Expression& rebuilt) {
    const auto found = uses_.find(node.id());
    const int dependence = terms_->dependence(node);
    if (found == uses_.end() || (dependence & on_root_variables) != 0) return rebuilt;
    const Op op = node.op();
    const int use = found->second;
    const bool convex = (use & (op == Op::min ? helps : harms)) != 0;
    if (!convex && (use & unclear) == 0) return rebuilt;
    // The size of a control, in the dynamics, is nearly always fuel that is spent.
    const bool is_fuel =
        op != Op::min && op != Op::max && (use & in_dynamics) != 0 && (dependence & on_states) == 0;
    KinkInfo info{.first_input = static_cast<int>(result.inputs.size()),
                  .first_argument = static_cast<int>(result.arguments.size()),
                  .has_duals = (dependence & on_flow_variables) == 0,
                  .expected = convex || is_fuel,
                  .relaxes = convex && (use & in_inequality) != 0,
                  .in_path = (use & in_path) != 0,
                  .in_end = (use & in_end) != 0,
                  .in_dynamics = (use & in_dynamics) != 0};
    if (op == Op::abs || op == Op::min || op == Op::max) return corner(rebuilt, info);
    const auto vector = terms_->norm_of(rebuilt);
    // A root in the dynamics with a constant under it has been rounded off on purpose.
    const auto is_constant = [this](const Term& term) { return !terms_->varies(term.part); };
    if (vector && info.in_dynamics && std::ranges::any_of(*vector, is_constant)) return rebuilt;
    return vector ? tip(rebuilt, *vector, info) : rebuilt;
  }

  Smoothing result;

 private:
  struct Inputs {
    Expression width;
    Expression correction;  ///< the offset, and what turns the Hessian into the primal-dual one
  };

  Expression input() {
    result.inputs.push_back(fmt::format("#{}", result.inputs.size()));
    return Expression::named(result.inputs.back());
  }

  Inputs declare(KinkInfo info, const std::vector<Expression>& arguments) {
    info.size = static_cast<int>(arguments.size());
    result.kinks.push_back(info);
    result.arguments.insert(result.arguments.end(), arguments.begin(), arguments.end());
    const Expression width = input();
    const Expression offset = input();
    if (!info.has_duals) return {width, -offset};
    Expression along = 0.0;
    Expression leaning = 0.0;
    for (const Expression& argument : arguments) {
      const Expression centre = input();
      along = along + centre * (argument - centre);
      leaning = leaning + input() * (argument - centre);
    }
    return {width, 0.5 * along * leaning - offset};
  }

  // sqrt(d^2 + e^2) - |d| is added to the exact formula, in a form that does not cancel.
  Expression corner(const Expression& node, const KinkInfo& info) {
    const auto x = node.arguments();
    const bool is_abs = node.op() == Op::abs;
    const Expression d = is_abs ? x[0] : x[0] - x[1];
    const Expression below(Op::less, {d, 0.0});
    const Expression size = chosen(below, -d, d);
    const auto [width, correction] = declare(info, {d});
    const Expression radius(Op::sqrt, {d * d + width * width});
    const Expression is_off(Op::logical_or,
                            {{Op::equal, {width, 0.0}}, {Op::greater, {size, remote_argument}}});
    const Expression excess = chosen(is_off, 0.0, width * width / (radius + size) + correction);
    if (is_abs) return size + excess;
    if (node.op() == Op::max) return chosen(below, x[1], x[0]) + 0.5 * excess;
    return chosen(below, x[0], x[1]) - 0.5 * excess;
  }

  Expression tip(const Expression& node, const std::vector<Term>& vector, KinkInfo info) {
    std::vector<Expression> arguments;
    for (const auto& [factor, part] : vector) {
      arguments.push_back(Expression(Op::sqrt, {{Op::max, {factor, 0.0}}}) * part);
      if (!terms_->varies(part)) info.expected = info.relaxes = false;  // its user has smoothed it
    }
    const auto [width, correction] = declare(info, arguments);
    return chosen({Op::equal, {width, 0.0}}, node,
                  Expression(Op::sqrt, {node.arguments()[0] + width * width}) + correction);
  }

  Uses uses_;
  Terms* terms_;
};

/// Arguments from within the formulas' flow, as they are at its start.
std::vector<Expression> at_flow_start(std::span<const Expression> arguments,
                                      std::span<const Expression> formulas, Terms& terms) {
  const std::vector<Expression> nodes = in_dependency_order(formulas);
  const auto flow = std::ranges::find(nodes, Op::flow, &Expression::op);
  std::vector<Expression> result(arguments.begin(), arguments.end());
  if (flow == nodes.end()) return result;
  const auto starts = problem::FlowArguments<Expression>(*flow, flow->arguments()).starts;
  const std::vector<Expression> started = problem::rewrite(arguments, [&](const Expression& node) {
    if (node.op() != Op::flow_variable) return node;
    const std::size_t index = problem::flow_index(node);
    return index < starts.size() ? starts[index] : 0.0;
  });
  for (std::size_t i = 0; i < result.size(); ++i) {
    if ((terms.dependence(result[i]) & on_flow_variables) != 0) result[i] = started[i];
  }
  return result;
}

}  // namespace

std::optional<Smoothing> smoothed(const Problem& problem, std::span<const Expression> formulas,
                                  std::span<const int> uses, Terms& terms) {
  const std::vector<Expression> plain = with_limits_written_out(problem, formulas, terms);
  Smoother smoother(uses_of(plain, uses, terms), terms);
  Smoothing& result = smoother.result;
  result.formulas = with_changes(plain, [&](const Expression& node, const Expression& rebuilt) {
    return smoother.smooth(node, rebuilt);
  });
  if (result.kinks.empty()) return std::nullopt;
  result.arguments = at_flow_start(result.arguments, result.formulas, terms);
  return std::move(result);
}

std::vector<Expression> with_ridges_tilted(std::span<const Expression> formulas,
                                           std::span<const int> uses, Terms& terms) {
  const Uses found = uses_of(formulas, uses, terms);
  return with_changes(formulas, [&](const Expression& node, const Expression& rebuilt) {
    const auto use = node.op() == Op::abs ? found.find(node.id()) : found.end();
    if (use == found.end() || (use->second & (harms | helps | unclear)) != helps) return rebuilt;
    const Expression& d = rebuilt.arguments()[0];
    return chosen({Op::less, {d, 0.0}}, -d, d);
  });
}

std::string initialiser_of(const KinkInfo& kink) {
  return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}, {}}}", kink.size, kink.first_input,
                     kink.first_argument, kink.has_duals, kink.expected, kink.relaxes, kink.in_path,
                     kink.in_end, kink.in_dynamics);
}

bool may_have_kinks(std::span<const Expression> formulas) {
  return std::ranges::any_of(in_dependency_order(formulas), [](const Expression& node) {
    const Op op = node.op();
    return (op >= Op::sqrt && op <= Op::clip) || op == Op::lookup ||
           (op == Op::select && !problem::has_tangent(node)) ||
           (op == Op::power && is_number(node.arguments()[1], 0.5));
  });
}

}  // namespace etude::compile
