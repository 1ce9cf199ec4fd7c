#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "etude/compile/flow.hpp"
#include "etude/problem/problem.hpp"

namespace etude::compile {

/// A problem's formulas as a Graph, with the calculus on them and the way to their code. It keeps
/// nothing of the problem.
class Equations {
 public:
  /// `differentiated` names all that any derivative will be taken by.
  Equations(const Problem& problem, std::span<const Expression> resolved,
            std::span<const std::string> differentiated);

  Graph graph;
  Values states;
  Values controls;
  Values context;     ///< signals, then time
  Values parameters;  ///< as packed, up to the tables' headers
  Values by;          ///< those differentiated
  Values values;      ///< of the expressions

  [[nodiscard]] SparseMatrix jacobian(std::span<const Value> of, std::span<const Seed> seeds) const;
  [[nodiscard]] Values gradient(Value scalar, std::span<const Value> z) const;

  /// The derivatives, along `seeds`, of a scalar's gradient by `z`. If the scalar holds a chained
  /// flow, a routine of order 2 can use those of one call.
  SparseMatrix second_derivatives(Value scalar, std::span<const Value> z,
                                  std::span<const Seed> seeds);

  /// The lower triangle's entries that any weighted sum of functions can have in its Hessian, from
  /// their Jacobian by `z`. It makes no second derivative.
  [[nodiscard]] std::vector<Entry> hessian_pattern(const SparseMatrix& first,
                                                   std::span<const Value> z) const;

  /// The code for formulas with derivatives up to this order.
  [[nodiscard]] Routine routine(const KernelFormulas& formulas, int order) const;

  [[nodiscard]] bool is_chained() const { return flow_.has_value(); }
  [[nodiscard]] bool holds_flow(std::span<const Value> roots) const;

 private:
  Value convert(const Expression& node, const Problem& problem, std::span<const Value> arguments);
  std::span<const Value> placeholders(Values& pool, std::size_t count);
  const Values& results_of(const Expression& node, std::span<const Value> arguments);
  Values tapped(problem::FlowArguments<Value> flow);
  Values end_of(const problem::FlowArguments<Value>& flow, std::span<const Value> variables);
  [[nodiscard]] const KnownPartials& partials() const;

  std::unordered_map<std::string, Value> named_;
  Values flow_variables_;
  Values root_variables_;
  using Tap = std::pair<double, std::size_t>;   ///< a share of the step, and a state
  std::map<Tap, std::size_t> taps_;             ///< each with its place after the flow's states
  std::map<std::vector<int>, Values> results_;  ///< of flows and roots, by their arguments
  std::optional<ChainedFlow> flow_;
};

}  // namespace etude::compile
