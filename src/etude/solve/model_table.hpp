#pragma once

// Generated models include this file, so it includes nothing: that keeps their compilation quick.

namespace etude {

/// Steps are stored in blocks: one number for each of this many consecutive steps.
inline constexpr int block_steps = 8;

struct alignas(sizeof(double) * block_steps) Lanes {
  double at[block_steps];
};

/// Evaluates generated formulas at `count` steps. Each array holds, for one block after another,
/// its rows of Lanes.
using Kernel = void (*)(const double* parameters, int count, const Lanes* const* inputs,
                        Lanes* const* outputs);

/// Evaluates generated formulas at one point: states, controls, signals and time.
using PointKernel = void (*)(const double* parameters, const double* inputs, double* outputs);

struct Entry {
  int row;
  int column;
};

/// The entries of a matrix that can be other than zero, by column and then by row.
struct Pattern {
  int size;
  const Entry* entries;
};

/// One of the problem's constraints, as a stage sees it.
struct RuleInfo {
  int rule;  ///< its index in Task::rules
  bool equality;
  bool on_states_alone;
};

/// The functions of the steps before the end, or of the end. Their inputs begin with the variables
/// z and the context (signals, then time).
struct StageTable {
  int variables;
  int rules;
  const RuleInfo* rule_info;
  Pattern rule_jacobian;
  Pattern hessian;  ///< lower triangle; holds the diagonal and the rules' outer products

  Kernel values;       ///< (z, context) -> cost, rules
  Kernel derivatives;  ///< (z, context) -> cost gradient, cost Hessian, rule Jacobian
  Kernel curvature;    ///< (z, context, y) -> adds the Hessian of -y' rules; null if it is zero
};

/// The linear-quadratic problem of one Newton step, and room for its solution.
struct RiccatiData {
  int steps;
  const Lanes* jacobian;  ///< of the dynamics: the entries that are not constant
  const Lanes* hessian;
  const Lanes* gradient;
  const Lanes* defects;
  double regularisation;  ///< times `metric`, added to the Hessian's diagonal
  const double* metric;
  double* factors;      ///< `riccati_stride` numbers for each step 0..N
  double* end_hessian;  ///< states x states: in, at step N; out, at step 0
  double* end_vector;   ///< backward: the value's gradient, likewise; forward: dx in at 0, out at N
  Lanes* step;          ///< out: dz
  Lanes* costate_step;  ///< out: the change of the multipliers of the dynamics
};

/// A compiled model: all that the solver knows of a problem's structure.
struct ModelTable {
  int states;
  int controls;
  int signals;
  int path_rules;
  int terminal_rules;
  int running_terms;
  int terminal_terms;
  int stops;
};

}  // namespace etude
