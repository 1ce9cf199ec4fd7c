#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etude/problem/expression.hpp"

namespace etude {

struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Two constant expressions. They stay formulas, so that they follow the parameters.
struct Interval {
  Expression low;
  Expression high;
};

struct Formula {
  std::string name;
  Expression expression;
};

/// A parameter, or a control's dead time in seconds. A range marks it as uncertain.
struct Parameter {
  std::string name;
  double value = 0.0;
  std::optional<Range> range = {};
};

struct Signal {
  std::string name;
  double value = 0.0;
  Range range = {};
  double max_rate = std::numeric_limits<double>::infinity();
  double max_acceleration = std::numeric_limits<double>::infinity();
};

/// The samples of a smooth lookup. `over` strictly increases. With a second argument, so does
/// `across`, and `values` has a row for each of `over`.
struct Table {
  std::string name;
  std::vector<double> over;
  std::vector<double> values;
  bool periodic = false;
  std::vector<double> across = {};
};

struct CostTerm {
  std::string name;
  Expression term;
  double weight = 1.0;
};

/// `slack >= 0`, or `slack == 0`: the rule `a <= b` has the slack `b - a`, and the others `a - b`.
struct Constraint {
  std::string name;
  Expression slack;
  bool equality = false;
  double penalty = std::numeric_limits<double>::infinity();  ///< finite makes it soft
};

/// A stretch of the task with its own length. It holds only what it changes or adds.
struct Phase {
  std::string name;
  int steps = 0;
  double duration = 0.0;
  std::optional<Range> duration_range = {};  ///< makes `duration` a guess
  std::vector<Formula> jump = {};            ///< states' new values, as it begins

  std::vector<Parameter> parameters = {};
  std::vector<Formula> definitions = {};
  std::vector<Formula> dynamics = {};
  std::vector<CostTerm> running_cost = {};
  std::vector<CostTerm> integral_cost = {};
  std::vector<CostTerm> terminal_cost = {};
  std::map<std::string, Interval> bounds = {};
  std::vector<Constraint> start_constraints = {};
  std::vector<Constraint> path_constraints = {};
  std::vector<Constraint> terminal_constraints = {};
  std::map<std::string, std::vector<Expression>> guessed_paths = {};
};

/// A name that stands for elements such as `p[0]` or `drag[1][2]`, which are names of their own.
struct Array {
  std::string name;
  std::vector<int> shape;
};

namespace problem {
struct WrittenForm;
}

enum class Integrator : std::uint8_t { rk4, euler, discrete, semi_implicit, radau };

/// What Etude has found that accuracy needs. It is no part of the file.
struct Refinement {
  int substeps = 1;          ///< where the problem gives none
  bool implicit = false;     ///< Radau IIA in place of the default integrator
  int root_iterations = 12;  ///< of Newton's method, for algebraic equations that are not linear

  /// Into how many parts a step is cut, to impose a constraint or a bound between them too.
  std::map<std::string, int> constraint_parts = {};
  std::map<std::string, int> bound_parts = {};

  bool operator==(const Refinement&) const = default;
};

/// A problem file or a plant file as plain data. Lists keep the file's order.
struct Problem {
  std::string name;
  std::vector<std::string> states;
  std::vector<std::string> controls;
  int hidden_states = 0;  ///< this many last states were added by Etude; users never see them
  Integrator integrator = Integrator::rk4;
  int substeps = 0;  ///< 0 leaves them to `refinement`
  Refinement refinement;
  std::vector<std::string> angles;
  std::vector<std::array<std::string, 4>> quaternions;
  std::vector<std::string> free;
  std::vector<std::string> smooth_inputs;  ///< controls that a log sampled, and did not hold

  std::vector<Parameter> parameters;
  std::vector<Signal> signals;
  std::vector<Table> tables;
  std::vector<Parameter> delays;  ///< named by their controls
  std::vector<Formula> definitions;
  std::vector<Expression> dynamics;  ///< one for each state
  std::vector<Formula> algebraic;    ///< an unknown, and what is zero at every instant
  std::vector<Formula> outputs;      ///< sensors

  int steps = 0;  ///< 0 in a plant file without a horizon
  double duration = 0.0;
  std::optional<Range> duration_range;  ///< makes `duration` a guess
  bool receding = false;
  bool dt_only = false;       ///< the file gives `dt` alone, so it has no task; `steps` is nominal
  std::vector<Phase> phases;  ///< `steps` and `duration` are their sums

  std::vector<CostTerm> running_cost;
  std::vector<CostTerm> integral_cost;
  std::vector<CostTerm> terminal_cost;
  std::map<std::string, Interval> bounds;
  std::vector<Constraint> start_constraints;
  std::vector<Constraint> path_constraints;
  std::vector<Constraint> terminal_constraints;

  std::map<std::string, Expression> guess;  ///< of controls, where it is one constant
  /// Any other guess: one formula, or waypoints that are evenly spaced in time.
  std::map<std::string, std::vector<Expression>> guessed_paths;
  std::map<std::string, Expression> safe;
  std::map<std::string, Interval> starts;  ///< a single value has equal ends
  std::vector<Expression> start_requirements;
  std::vector<Formula> stops;
  std::map<std::string, double> measurement_noise;
  std::map<std::string, double> process_noise;
  std::map<std::string, std::string> units;  ///< what a file's columns are converted to, by name

  std::vector<Array> arrays;
  std::shared_ptr<const problem::WrittenForm> written;  ///< entries with arrays, as they were typed

  [[nodiscard]] double dt() const { return duration / steps; }
};

}  // namespace etude
