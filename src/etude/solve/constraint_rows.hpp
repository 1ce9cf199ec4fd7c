#pragma once

#include "etude/math/features.hpp"
#include "etude/solve/stage.hpp"
#include "etude/solve/summary.hpp"

namespace etude::solve {

/// A bound or an inequality that is this far from being met exactly is left out. It is beyond any
/// quantity in any units, and near enough for its square to be finite.
inline constexpr double remote_bound = by_precision(1e100, 1e18);

/// A positive slack and its positive dual, whose product the barrier holds at mu.
struct Pair {
  Simd slack;
  Simd dual;
  Simd step;  ///< of the slack
  Simd trial;
  Simd inverse_dual;
  Simd pull;  ///< the slack's step if the dual stays
};

/// One constraint at `simd_width` steps, as `value - surplus + shortfall = 0` with multiplier y.
struct Pack {
  Mask active;
  Simd bound;
  Simd value;
  Simd trial_value;
  Simd y;
  Simd y_step;
  Simd weight;  ///< y_step = -weight * (the value's step + shift)
  Simd shift;
  Pair surplus;    ///< its dual is y less the lowest y allowed
  Pair shortfall;  ///< its dual is the highest y allowed less y
};

/// A bound or a rule, over all the steps of a stage. Its value is `sign * (quantity - bound)`.
struct Row {
  Culprit::Kind kind;
  int index;  ///< of the variable, or among the stage's rules
  int slot;   ///< names the row from task to task: lower bounds, upper bounds, then rules
  double sign;
  bool equality;
  bool hard;
  bool elastic;    ///< it has a shortfall, at `penalty`: it is soft, or restoration made it elastic
  double penalty;  ///< bounds y
  double scale;    ///< its size, or its change over the variables' typical sizes if more
  double size;     ///< the same where it is nearest to being violated: its tolerance rests on this
  int count;       ///< how many steps it applies at
  std::span<Pack> packs;

  [[nodiscard]] bool has_surplus() const { return !equality || elastic; }
  [[nodiscard]] double surplus_penalty() const { return equality ? penalty : 0.0; }
  [[nodiscard]] bool is_rule() const { return features::rules && kind == Culprit::Kind::rule; }
};

/// Picks out the bounds and rules that a task turns on in a stage.
class ConstraintRows {
 public:
  ConstraintRows(const ModelTable& model, Stage& stage, int max_steps,
                 std::pmr::memory_resource* memory);

  void begin(const Task& task);

  [[nodiscard]] Row* begin() const { return rows_.data(); }
  [[nodiscard]] Row* end() const { return rows_.data() + size_; }

  /// Whether the row bounds a control. These always have room, so they never yield.
  [[nodiscard]] bool bounds_control(const Row& row) const {
    return !row.is_rule() && row.index >= model_.states;
  }

  /// The change of the row's value along `direction`, at the steps from `k` on.
  [[nodiscard]] ETUDE_INLINE Simd along(const Row& row, const Blocks& direction, int k) const {
    if (!row.is_rule()) return row.sign * direction[k][row.index];
    Simd sum{};
    for (int e = stage_.rule_starts[row.index]; e < stage_.rule_starts[row.index + 1]; ++e) {
      sum += stage_.rule_gradients[k][e] * direction[k][variable_of(e)];
    }
    return sum;
  }

  /// Adds `amount` times the row's gradient to `total`.
  ETUDE_INLINE void add_gradient(const Row& row, const Pack& pack, Simd amount, const Blocks& total,
                                 int k) const {
    if (!row.is_rule()) {
      total[k][row.index] += row.sign * amount;
      return;
    }
    for (int e = stage_.rule_starts[row.index]; e < stage_.rule_starts[row.index + 1]; ++e) {
      total[k][variable_of(e)] += keep(pack.active, amount * stage_.rule_gradients[k][e]);
    }
  }

  /// Adds `weight` times the outer product of the row's gradient to the Hessian.
  void add_outer_product(const Row& row) const;

  void measure_scales(const double* variable_scales) const;

  /// Leaves out the inequalities whose trial values are remote, and the first step's check points
  /// of a constraint that the start breaks.
  void drop_remote() const;

  /// Sets each `trial_value` from the stage's trial point.
  void read_values() const;

 private:
  [[nodiscard]] int variable_of(int entry) const {
    return stage_.table.rule_gradients.entries[entry].row;
  }
  void add_bounds(const Task& task, int variable);
  void add_rule(const Task& task, int index);
  void excuse_first_step() const;
  void measure_rule(Row& row, const double* variable_scales) const;

  /// Keeps the row if `bound_at` is finite at any step from `from` on.
  template <class BoundAt>
  void add(Row row, int from, bool constant, const BoundAt& bound_at);

  const ModelTable& model_;
  Stage& stage_;
  Buffer<Row> rows_;
  Buffer<Pack> packs_;
  int size_ = 0;
};

/// Calls `body(pack, k)` for each of the row's vectors of steps.
template <class Body>
ETUDE_INLINE void each_pack(const Row& row, const Body& body) {
  int k = 0;
  for (Pack& pack : row.packs) {
    body(pack, k);
    k += simd_width;
  }
}

/// By how much the row's trial values break it, at most.
inline double violation_of(const Row& row) {
  Simd most{};
  for (const Pack& pack : row.packs) {
    most = max(row.equality ? abs(pack.trial_value) : -pack.trial_value, most);
  }
  return max_of(most);
}

}  // namespace etude::solve
