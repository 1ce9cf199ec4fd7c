#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "etude/problem/depends_on_controls.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/validate.hpp"

namespace etude {
namespace {

/// What a value depends on. Each place that allows one also allows those before it.
enum class Reach : std::uint8_t { constant, time, state, control, slew };

struct Dependence {
  Reach reach = Reach::constant;
  std::string_view name;          ///< that gives it this reach
  std::string_view started = {};  ///< a state whose `start()` it holds
};

class ExpressionChecker {
 public:
  /// `controlled` are the algebraic unknowns that depend on a control.
  ExpressionChecker(const Problem& problem, const std::set<std::string>& controlled)
      : problem_(&problem), definitions_(problem::definitions_of(problem)) {
    const Reach length = problem.duration_range ? Reach::time : Reach::constant;
    reaches_ = {{"t", Reach::time}, {"dt", length}};
    if (problem.steps > 0 && !problem.dt_only) reaches_["duration"] = length;
    for (const auto& [name, formula] : definitions_) reaches_[name] = Reach::constant;
    for (const Parameter& parameter : problem.parameters)
      reaches_[parameter.name] = Reach::constant;
    for (const Signal& signal : problem.signals) reaches_[signal.name] = Reach::state;
    for (const std::string& state : problem.states) reaches_[state] = Reach::state;
    for (const std::string& control : problem.controls) reaches_[control] = Reach::control;
    for (const Formula& unknown : problem.algebraic) {
      reaches_[unknown.name] = controlled.contains(unknown.name) ? Reach::control : Reach::state;
    }
  }

  void check_definitions(const Locate& locate) {
    std::vector<Expression> roots;
    for (const auto* formulas : {&problem_->definitions, &problem_->outputs}) {
      for (const Formula& formula : *formulas) roots.push_back(formula.expression);
    }
    try {
      for (const Expression& node : problem::in_dependency_order(roots, definitions_)) trace(node);
    } catch (const problem::CycleError& error) {
      const std::string& name = error.definition();
      const bool is_output = std::ranges::count(problem_->outputs, name, &Formula::name) > 0;
      Place{locate, is_output ? "outputs" : "define", name}.fail(error.what());
    }
    for (const Formula& formula : problem_->definitions) {
      check({locate, "define", formula.name}, formula.expression, Reach::slew, true);
    }
    for (const Formula& formula : problem_->outputs) {
      check({locate, "outputs", formula.name}, formula.expression, Reach::control);
    }
  }

  void check(const Place& place, const Expression& expression, Reach allowed, bool at_end = false) {
    for (const Expression& node : in_dependency_order({&expression, 1})) {
      check_name(place, node);
      trace(node);
    }
    const auto [reach, name, started] = dependences_.at(expression.id());
    if (!started.empty() && !at_end) {
      place.fail(fmt::format("start({}) serves only in terminal costs and constraints", started));
    }
    if (reach <= allowed) return;
    if (allowed == Reach::constant) {
      place.fail(fmt::format("must be constant, but depends on '{}'", name));
    }
    if (allowed == Reach::time) {
      place.fail(fmt::format("may depend on t, but not on '{}'", name));
    }
    if (allowed == Reach::state &&
        std::ranges::count(problem_->algebraic, name, &Formula::name) > 0) {
      place.fail(fmt::format("'{}' depends on a control, which has no value here", name));
    }
    if (allowed == Reach::state) {
      place.fail(fmt::format("depends on the control '{}', which has no value here", name));
    }
    place.fail(fmt::format("slew({}) serves only in running costs and path constraints", name));
  }

 private:
  void trace(const Expression& node) {
    Dependence widest;
    if (node.op() == Op::slew) widest = {Reach::slew, node.name()};
    if (node.op() == Op::start) widest = {Reach::state, node.name(), node.name()};
    if (node.op() == Op::name && definitions_.contains(node.name())) {
      widest = dependences_.at(definitions_.at(node.name())->id());
    } else if (node.op() == Op::name && reaches_.contains(node.name())) {
      widest = {reaches_.at(node.name()), node.name()};
    }
    for (const Expression& argument : node.arguments()) {
      const Dependence& other = dependences_.at(argument.id());
      if (other.reach > widest.reach) widest = {other.reach, other.name, widest.started};
      if (!other.started.empty()) widest.started = other.started;
    }
    dependences_[node.id()] = widest;
  }

  void check_name(const Place& place, const Expression& node) const {
    const std::string& name = node.name();
    const auto is_table = [&] {
      return std::ranges::count(problem_->tables, name, &Table::name) > 0;
    };
    if (node.op() == Op::name && !reaches_.contains(name)) {
      if (is_table()) place.fail(fmt::format("'{0}' is a table: look it up, as in {0}(t)", name));
      std::vector<std::string> known{"pi"};
      for (const auto& [other, reach] : reaches_) known.emplace_back(other);
      place.fail(problem::unknown_name("name", name, known));
    }
    if (node.op() == Op::slew && std::ranges::count(problem_->controls, name) == 0) {
      place.fail("slew(): " + problem::unknown_name("control", name, problem_->controls));
    }
    if (node.op() == Op::start && std::ranges::count(problem_->states, name) == 0) {
      place.fail("start(): " + problem::unknown_name("state", name, problem_->states));
    }
    if (node.op() == Op::start && problem_->receding) {
      place.fail(fmt::format("start({}) needs a task that ends, not a receding horizon", name));
    }
    if (node.op() != Op::lookup) return;
    if (!is_table()) {
      if (reaches_.contains(name))
        place.fail(fmt::format("'{}' is no function; is a * missing?", name));
      const auto known =
          problem::joined({problem::names_of(problem_->tables), grammar::function_names()});
      place.fail(problem::unknown_name("function", name, known));
    }
    const bool is_map = !std::ranges::find(problem_->tables, name, &Table::name)->across.empty();
    if (node.arguments().size() != (is_map ? 2 : 1)) {
      place.fail(fmt::format("{}() takes {}", name, is_map ? "2 arguments" : "1 argument"));
    }
  }

  const Problem* problem_;
  problem::Definitions definitions_;
  std::map<std::string_view, Reach> reaches_;
  std::unordered_map<const void*, Dependence> dependences_;
};

void check_operations(const Problem& problem, const Locate& locate) {
  const std::size_t stages = (problem.integrator == Integrator::rk4 ? 4U : 1U) *
                             static_cast<std::size_t>(std::max(problem.substeps, 1));
  const std::size_t size =
      problem::in_dependency_order(problem.dynamics, problem::definitions_of(problem)).size();
  if (size * stages <= limits::operations) return;
  Place{locate, "model", "substeps"}.fail(
      fmt::format("one step takes {} operations, over {}", size * stages, limits::operations));
}

/// Checks the algebraic equations, and gives the unknowns that depend on a control.
std::set<std::string> check_equations(const Problem& problem, const Locate& locate) {
  if (problem.algebraic.empty()) return {};
  ExpressionChecker checker(problem, {});
  checker.check_definitions(locate);
  std::vector<Expression> unknowns;
  for (const auto& [name, zero] : problem.algebraic) {
    checker.check({locate, "algebraic", name}, zero, Reach::control);
    unknowns.push_back(Expression::named(name));
  }
  try {
    unknowns = problem::resolve(problem, unknowns);
  } catch (const InputError& error) {
    for (const Formula& unknown : problem.algebraic) {
      const std::string place = "algebraic." + unknown.name + ": ";
      const std::string_view message = error.what();
      if (!message.starts_with(place)) continue;
      Place{locate, "algebraic", unknown.name}.fail(message.substr(place.size()));
    }
    throw;
  }
  std::set<std::string> controlled;
  for (std::size_t i = 0; i < unknowns.size(); ++i) {
    if (problem::depends_on_controls(problem, unknowns[i]))
      controlled.insert(problem.algebraic[i].name);
  }
  return controlled;
}

void check_task_expressions(const Problem& problem, ExpressionChecker& checker,
                            const Locate& locate) {
  const auto check_costs = [&](const char* section, const auto& costs, bool at_end) {
    for (const CostTerm& cost : costs) {
      checker.check({locate, section, cost.name}, cost.term, at_end ? Reach::state : Reach::slew,
                    at_end);
    }
  };
  const auto check_rules = [&](const char* section, const auto& rules, bool at_end) {
    for (const Constraint& rule : rules) {
      checker.check({locate, section, rule.name}, rule.slack, at_end ? Reach::state : Reach::slew,
                    at_end);
    }
  };
  check_costs("cost.running", problem.running_cost, false);
  check_costs("cost.integral", problem.integral_cost, false);
  check_costs("cost.terminal", problem.terminal_cost, true);
  check_rules("constraints.start", problem.start_constraints, false);
  check_rules("constraints.path", problem.path_constraints, false);
  check_rules("constraints.terminal", problem.terminal_constraints, true);
  for (const auto& [name, path] : problem.guessed_paths) {
    const bool is_state = std::ranges::count(problem.states, name) > 0;
    const Reach allowed = is_state ? Reach::time : Reach::state;
    for (const Expression& point : path) {
      checker.check({locate, "guess", name}, point, path.size() > 1 ? Reach::constant : allowed);
    }
  }
}

}  // namespace

void validate_expressions(const Problem& problem, const std::vector<Formula>& jump,
                          const Locate& locate) {
  ExpressionChecker checker(problem, check_equations(problem, locate));
  checker.check_definitions(locate);
  const auto check = [&](const char* section, const std::string& key, const Expression& expression,
                         Reach allowed) {
    checker.check({locate, section, key}, expression, allowed);
  };
  using enum Reach;
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    check("dynamics", problem.states[i], problem.dynamics[i], control);
  }
  for (const auto& [name, value] : jump) check("jump", name, value, control);
  check_task_expressions(problem, checker, locate);
  for (const auto* intervals : {&problem.bounds, &problem.starts}) {
    const char* section = intervals == &problem.bounds ? "bounds" : "starts";
    for (const auto& [name, interval] : *intervals) {
      check(section, name, interval.low, constant);
      check(section, name, interval.high, constant);
    }
  }
  for (const auto& [name, value] : problem.guess) check("guess", name, value, constant);
  for (const auto& [name, value] : problem.safe) check("safe", name, value, constant);
  for (const auto& rule : problem.start_requirements) check("starts", "require", rule, state);
  for (const auto& stop : problem.stops) check("stop", stop.name, stop.expression, control);
  check_operations(problem, locate);
}

}  // namespace etude
