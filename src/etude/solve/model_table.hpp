#pragma once

#include "etude/math/features.hpp"
#include "etude/math/lanes.hpp"

namespace etude {

/// A function of a model, with the data that it was made for. It may be empty.
template <class... Arguments>
struct Callback {
  void (*function)(const void* context, Arguments...) = nullptr;
  const void* context = nullptr;

  void operator()(Arguments... arguments) const { function(context, arguments...); }
  explicit operator bool() const { return function != nullptr; }
  bool operator==(const Callback&) const = default;
};

/// Evaluates formulas at `count` steps: (parameters, count, inputs, outputs). Each array holds, for
/// one block after another, its rows of Lanes.
using Kernel = Callback<const double*, int, const Lanes* const*, Lanes* const*>;

/// Evaluates formulas at one point: states, controls, signals and time.
struct PointKernel {
  Kernel kernel;  ///< made for rows of one number

  void operator()(const double* parameters, const double* inputs, double* outputs) const {
    const auto* const input = reinterpret_cast<const Lanes*>(inputs);
    auto* const output = reinterpret_cast<Lanes*>(outputs);
    kernel(parameters, 1, &input, &output);
  }
  bool operator==(const PointKernel&) const = default;
};

struct Entry {
  int row;
  int column;
};

/// The entries of a matrix that can be other than zero, by column and then by row.
struct Pattern {
  int size;
  const Entry* entries;
};

/// A row of a stage. One of the problem's constraints may have several, such as the two sides of
/// `abs(a) <= b`, or its check points within a step. It holds if they all do.
struct RuleInfo {
  int rule;  ///< the constraint's index in Task::rules, or -1 for a check point of a state's bound
  bool equality;
  bool on_states_alone;
  int state = -1;      ///< then the row is this state, held to its bound at the step's end
  bool upper = false;  ///< or it is minus the state, held to minus the upper bound
};

/// The functions of the steps before the end, or of the end. Their inputs begin with the variables
/// z and the context (signals, then time).
struct StageTable {
  int variables;
  int rules;  ///< its rows, which may be more than the problem's constraints
  const RuleInfo* rule_info;
  Pattern rule_gradients;  ///< a column for each rule
  Pattern hessian;  ///< lower triangle; holds the diagonal and the rule gradients' outer products

  Kernel values;       ///< (z, context) -> cost, rules
  Kernel derivatives;  ///< (z, context) -> cost gradient, cost Hessian, rule gradients
  Kernel curvature;    ///< (z, context, y) -> adds the Hessian of -y' rules; empty if it is zero
};

struct DynamicsTable {
  Pattern jacobian;
  Kernel values;          ///< (z, context) -> next states
  Kernel derivatives;     ///< (z, context) -> Jacobian
  Kernel curvature;       ///< (z, context, costates) -> adds to the Hessian; empty if it is zero
  bool costly_curvature;  ///< it takes about as long as the rest of an iteration
  bool constant_jacobian = false;  ///< it depends on the parameters alone
};

/// Derivatives along a change of the parameters, which is each kernel's last input: one row of
/// plain numbers. They are empty in a model without sensitivities.
struct ChangeTable {
  int parameters;  ///< how many can change: all but the tables
  Kernel path;  ///< (z, context, y, costates) -> cost gradient, other gradient, rules, next states
  Kernel end;   ///< (z, context, y) -> cost gradient, other gradient, rules
};

/// Where one step's part of the Riccati factorisation lies. Rows over states are `width` long.
struct FactorLayout {
  int states;
  int controls;
  int width;

  [[nodiscard]] constexpr int value_hessian() const { return 0; }
  [[nodiscard]] constexpr int value_gradient() const { return states * width; }
  [[nodiscard]] constexpr int gains() const { return value_gradient() + width; }
  [[nodiscard]] constexpr int feedforward() const { return gains() + controls * width; }
  [[nodiscard]] constexpr int pivots() const { return feedforward() + controls; }
  [[nodiscard]] constexpr int size() const {
    const int alignment = width % 8 == 0 ? 8 : width % 4 == 0 ? 4 : 1;
    return (pivots() + controls * controls + alignment - 1) / alignment * alignment;
  }
};

/// The linear-quadratic problem of one Newton step, and room for its solution.
struct RiccatiData {
  int steps;
  const Lanes* jacobian;
  int jacobian_stride;  ///< its rows from one block to the next: 0 if all steps share one
  const Lanes* hessian;
  const double* damping;  ///< for each variable, added to the Hessian's diagonal
  const Lanes* gradient;
  const Lanes* defects;
  double* factors;      ///< steps 0..N; the caller gives the value function at N
  Lanes* step;          ///< dz at steps 0..N; the caller gives the states' part at 0
  Lanes* costate_step;  ///< at k: of the multipliers of the dynamics from k to k + 1
  double* scratch;      ///< RiccatiTable::scratch numbers
};

/// The arrays that one step of the Riccati recursion works on. Those in blocks are at that step.
enum RiccatiArray : int {
  riccati_scratch,
  riccati_damping,
  riccati_jacobian,
  riccati_hessian,
  riccati_gradient,
  riccati_defects,
  riccati_factors,  ///< the next step's follow them
  riccati_step,
  riccati_next_step,
  riccati_costate_step,
  riccati_convexity,  ///< one number, which `factorise_step` makes 1 if the step is convex, or 0
  riccati_arrays
};

/// The Riccati recursion for one model. `riccati.hpp` has its steps.
struct RiccatiTable {
  FactorLayout layout;
  int hessian_size;
  int scratch;

  // Each takes a pointer for each RiccatiArray, and a count of 1.
  Callback<double**, int> factorise_step;
  Callback<double**, int> backward_step;
  Callback<double**, int> forward_step;

  /// Does `backward` too. False unless the problem is convex.
  [[nodiscard]] bool factorise(const RiccatiData& data) const;
  void backward(const RiccatiData& data) const;  ///< for a new gradient and new defects
  void forward(const RiccatiData& data) const;
};

/// Any compiled formulas of points: states, controls, signals and time.
struct FunctionTable {
  int outputs;
  Pattern jacobian;
  Kernel values;       ///< (points) -> outputs
  Kernel derivatives;  ///< (points) -> outputs, Jacobian
};

struct KinkTable;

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

  PointKernel next;
  PointKernel readings;  ///< running terms, terminal terms, slacks, stops

  // Of the rest, a model that only simulates has the Jacobian of its dynamics alone.
  DynamicsTable dynamics;
  StageTable path;
  StageTable end;  ///< its rules are the path's on states alone, then the terminal ones
  RiccatiTable riccati;
  ChangeTable change;
  const KinkTable* kinks = nullptr;  ///< in kink_table.hpp; a smooth model has none
  int bounded_state_sides = -1;      ///< if not negative, no task has more, which saves memory
  bool linear_quadratic = false;     ///< if it is known to be so and convex, which saves more

  /// Then a second guess would lead where the first did, and there is no kink to damp.
  [[nodiscard]] bool has_one_minimum() const { return !features::local_minima || linear_quadratic; }
};

}  // namespace etude
