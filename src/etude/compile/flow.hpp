#pragma once

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "etude/compile/derivatives.hpp"
#include "etude/compile/elimination.hpp"
#include "etude/compile/kernel.hpp"
#include "etude/integrate/chain.hpp"
#include "etude/problem/flow.hpp"

namespace etude::compile {

/// The parts of an integrate::Chain, but for its `results`.
struct ChainCode {
  integrate::FlowShape shape;
  std::vector<int> input_rows;
  std::vector<int> output_rows;
  std::vector<Entry> gradients;
  std::vector<Entry> hessian;
  FactorPattern factors;
  std::optional<KernelCode> arguments;
  std::optional<KernelCode> rates;
  std::optional<KernelCode> derivatives;
  std::optional<KernelCode> weights;
  std::optional<KernelCode> adjoint;
  std::optional<KernelCode> jacobian;
};

/// A Kernel's code. With a chain, `results` has the flow's rows as one more input.
struct Routine {
  KernelCode results;
  std::optional<ChainCode> chain;
};

/// What a state's rate is weighted by at each stage, for the sum to be its change after `share` of
/// the step.
Value dense_weight(integrate::Scheme scheme, double share, Value elapsed);

/// Whether a flow is better written out than chained at run time. Written out, it keeps the
/// sparsity of each stage and stays in registers, but its code grows with the stages.
bool is_small_flow(const problem::FlowArguments<Value>& flow, std::span<const Value> variables,
                   std::span<const Value> by);

/// A flow that is chained at run time. In the graph, its end and its derivatives are variables.
class ChainedFlow {
 public:
  /// `variables` stand for the flow's own in its rates. It will be differentiated by `by` at most.
  ChainedFlow(const problem::FlowArguments<Value>& flow, std::span<const Value> variables,
              std::span<const Value> by);

  [[nodiscard]] const Values& end() const { return end_; }

  /// Whether a node is a state of `end()`, or one of its derivatives.
  [[nodiscard]] bool gives(int id) const { return given_.contains(id); }

  /// Of `end()`. In `curved_partials`, those derivatives also change with the flow's arguments, by
  /// placeholders that serve only to find dependence.
  [[nodiscard]] const KnownPartials& partials() const { return partials_; }
  [[nodiscard]] KnownPartials curved_partials() const;

  /// What the flow's own curvature adds to the derivatives, along `seeds`, of a scalar's gradient
  /// by `z`. A routine of order 2 can compute that curvature for one scalar.
  SparseMatrix curvature(Value scalar, std::span<const Value> z, std::span<const Seed> seeds);

  /// The code for formulas that use the flow's derivatives up to this order.
  [[nodiscard]] Routine routine(std::span<const Value> parameters, KernelFormulas formulas,
                                int order) const;

 private:
  /// The Hessian of a weighted sum of `end()`: its lower triangle, over `curved_`.
  struct Curvature {
    Values weights;
    std::vector<Values> hessian;
  };

  void hold_inputs(const problem::FlowArguments<Value>& flow, std::span<const Value> variables,
                   std::span<const Value> by);
  void find_patterns();
  Values results(std::size_t count);
  [[nodiscard]] integrate::FlowShape shape(int order, bool at_point) const;
  [[nodiscard]] Values rows(const integrate::FlowShape& shape, const Curvature* curvature) const;
  [[nodiscard]] const Curvature* curvature_in(const KernelFormulas& formulas) const;
  [[nodiscard]] Values variables() const { return {point_.begin(), point_.begin() + variables_}; }

  Graph& graph_;
  integrate::Scheme scheme_;
  int states_;
  int variables_ = 0;
  int first_column_ = 0;
  Values arguments_;  ///< (x, w) at the start
  Values point_;      ///< variables for (x, w, s)
  Values rates_;      ///< f, by the share of the step
  SparseMatrix gradients_;
  std::vector<std::vector<int>> reach_;  ///< for each state, the columns of its Jacobian
  std::vector<int> curved_;              ///< the columns of the Hessian

  std::unordered_set<int> given_;
  Values end_;
  KnownPartials partials_;
  std::vector<Curvature> curvatures_;
};

}  // namespace etude::compile
