#include "etude/problem/merge_phases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "etude/problem/clock.hpp"
#include "etude/problem/depends_on_controls.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/transform.hpp"

namespace etude::problem {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

Expression choice(const Expression& condition, const Expression& a, const Expression& b) {
  return {Op::select, {condition, a, b}};
}

/// The lesser or the greater, without a node where that is plain.
Expression extreme(Op op, const Expression& a, const Expression& b) {
  if (a.op() == Op::number && b.op() == Op::number) {
    return (a.number() < b.number()) == (op == Op::min) ? a : b;
  }
  return to_string(a) == to_string(b) ? a : Expression(op, {a, b});
}

/// The line through waypoints, at `share` of the way.
Expression through(const std::vector<Expression>& waypoints, const Expression& share) {
  const Expression place = share * static_cast<double>(waypoints.size() - 1);
  Expression value = waypoints[0];
  for (std::size_t j = 1; j < waypoints.size(); ++j) {
    const Expression passed(Op::clip, {place - static_cast<double>(j - 1), 0.0, 1.0});
    value = value + (waypoints[j] - waypoints[j - 1]) * passed;
  }
  return value;
}

class PhaseMerger {
 public:
  explicit PhaseMerger(Problem problem) : file_(std::move(problem)), periods_(periods_of(file_)) {
    for (const Phase& phase : file_.phases) views_.push_back(view_of(phase));
    result_ = file_;
  }

  MergedPhases run() && {
    if (!views_.empty()) {
      merge_model();
      merge_jumps();
      merge_costs();
      merge_constraints();
      merge_guesses();
      merge_bounds();
    }
    for (const Constraint& rule : std::exchange(result_.start_constraints, {})) {
      add_at_start(0, rule);
    }
    for (std::size_t p = 0; Phase & phase : result_.phases) {
      phase = {phase.name, phase.steps, phase.duration, phase.duration_range};
      for (const std::string& control : file_.controls)
        phase.bounds[control] = bounds_in(p, control);
      ++p;
    }
    return {std::move(result_), std::move(jumped_)};
  }

 private:
  /// The problem in a phase, where that phase's parameters have their full names.
  [[nodiscard]] Problem view_of(const Phase& phase) const {
    Problem view = in_phase(file_, phase);
    for (const Parameter& parameter : phase.parameters) {
      view.definitions.push_back(
          {parameter.name, Expression::named(name_in(phase, parameter.name))});
    }
    if (has_one_step_length(file_)) return view;
    const Period& period = periods_[views_.size()];
    view.definitions.push_back({"dt", period.length() / period.steps});
    return view;
  }

  /// An expression, resolved, as it reads in phase p.
  [[nodiscard]] Expression in(std::size_t p, const Expression& expression) const {
    return resolve(views_.empty() ? file_ : views_[p], {&expression, 1})[0];
  }

  [[nodiscard]] Expression during(std::size_t p) const {
    return at_steps(file_, periods_[p].first, periods_[p].end() - 1);
  }

  [[nodiscard]] Expression at(int step) const { return at_steps(file_, step, step); }

  /// A resolved expression of phase p as a step begins: after the jump, if it is the first.
  [[nodiscard]] Expression departing(std::size_t p, const Expression& resolved) const {
    if (views_.empty()) return resolved;
    const std::vector<Formula>& jump = file_.phases[p].jump;
    return substitute({&resolved, 1}, [&](const std::string& name) -> std::optional<Expression> {
      const auto found = std::ranges::find(jump, name, &Formula::name);
      if (found == jump.end()) return std::nullopt;
      return choice(at(periods_[p].first), in(p, found->expression), Expression::named(name));
    })[0];
  }

  // Only the names that phases change are chosen by time, so that all else is evaluated once.
  void merge_model() {
    std::set<std::string> changed;
    for (const Phase& phase : file_.phases) {
      for (const std::string& name :
           joined({names_of(phase.parameters), names_of(phase.definitions)})) {
        changed.insert(name);
      }
      for (Parameter parameter : phase.parameters) {
        parameter.name = name_in(phase, parameter.name);
        result_.parameters.push_back(parameter);
      }
    }
    for (std::size_t i = 0; i < file_.states.size(); ++i) {
      std::vector<Expression> rates;
      for (const Problem& view : views_) rates.push_back(view.dynamics[i]);
      result_.dynamics[i] = by_period(file_, rates);
    }
    std::erase_if(result_.definitions,
                  [&](const Formula& own) { return changed.contains(own.name); });
    for (const std::string& name : changed) {
      const bool is_parameter = std::ranges::count(file_.parameters, name, &Parameter::name) > 0;
      if (is_parameter) renamed_.emplace(name, Expression::named(name + " by phase"));
    }
    for (Expression* place : expressions_of(result_)) *place = merged(*place);
    for (const std::string& name : changed) {
      result_.definitions.push_back(
          {renamed_.contains(name) ? renamed_.at(name).name() : name, meaning_of(name)});
    }
    const auto as_it_begins = [&](const Expression& own, Expression& place) { place = in(0, own); };
    for (const auto& [name, ends] : file_.starts) {
      as_it_begins(ends.low, result_.starts[name].low);
      as_it_begins(ends.high, result_.starts[name].high);
    }
    for (const auto& [name, value] : file_.guess) as_it_begins(value, result_.guess[name]);
    for (const auto& [name, value] : file_.safe) as_it_begins(value, result_.safe[name]);
  }

  /// An expression that reads at each step as it does in that step's phase.
  [[nodiscard]] Expression merged(const Expression& expression) const {
    if (renamed_.empty()) return expression;
    return substitute({&expression, 1}, renamed_)[0];
  }

  /// Phases that lack the name never use it.
  [[nodiscard]] Expression meaning_of(const std::string& name) const {
    const Expression own = renamed_.contains(name) ? Expression::named(name) : Expression(1.0);
    std::vector<Expression> meanings;
    for (const Problem& view : views_) {
      const auto found = std::ranges::find(view.definitions, name, &Formula::name);
      meanings.push_back(found == view.definitions.end() ? own : merged(found->expression));
    }
    return by_period(file_, meanings);
  }

  void merge_jumps() {
    for (std::size_t p = 0; p < views_.size(); ++p) {
      for (const auto& [state, value] : file_.phases[p].jump) {
        Expression& begun = jumped_.try_emplace(state, Expression::named(state)).first->second;
        begun = choice(at(periods_[p].first), in(p, value), begun);
      }
    }
  }

  /// The file's terms count in the phases that do not replace them.
  void merge_terms(std::vector<CostTerm> Phase::*own, std::vector<CostTerm>& terms) const {
    for (CostTerm& cost : terms) {
      for (std::size_t p = 0; p < views_.size(); ++p) {
        if (std::ranges::count(file_.phases[p].*own, cost.name, &CostTerm::name) == 0) continue;
        cost.term = choice(during(p), 0.0, cost.term);
      }
    }
    for (std::size_t p = 0; p < views_.size(); ++p) {
      for (const CostTerm& cost : file_.phases[p].*own) {
        terms.push_back({name_in(file_.phases[p], cost.name),
                         choice(during(p), in(p, cost.term), 0.0), cost.weight});
      }
    }
  }

  void merge_costs() {
    merge_terms(&Phase::running_cost, result_.running_cost);
    merge_terms(&Phase::integral_cost, result_.integral_cost);
    for (CostTerm& cost : result_.running_cost) {
      cost.term = substitute(resolve(result_, {&cost.term, 1}), jumped_)[0];
    }
    const std::size_t last = views_.size() - 1;
    result_.terminal_cost.clear();
    for (std::size_t p = 0; p <= last; ++p) {
      const Phase& phase = file_.phases[p];
      for (CostTerm cost : views_[p].terminal_cost) {
        const bool is_own = std::ranges::count(phase.terminal_cost, cost.name, &CostTerm::name) > 0;
        if (is_own) cost.name = name_in(phase, cost.name);
        cost.term = in(p, cost.term);
        if (p < last) cost.term = choice(at(periods_[p].end()), cost.term, 0.0);
        (p < last ? result_.running_cost : result_.terminal_cost).push_back(cost);
      }
    }
  }

  /// At other steps, an inequality is infinitely far from binding, so the solver leaves it out.
  void add_when(const Expression& condition, Constraint rule) {
    rule.slack = choice(condition, rule.slack, rule.equality ? 0.0 : no_limit);
    result_.path_constraints.push_back(std::move(rule));
  }

  /// Only a rule that names a control is imposed at step 0.
  void add_at_start(std::size_t p, Constraint rule) {
    rule.slack = departing(p, in(p, rule.slack));
    if (p == 0 && !file_.controls.empty()) {
      rule.slack = choice(0.0, Expression::named(file_.controls[0]), rule.slack);
    }
    add_when(at(periods_[p].first), std::move(rule));
  }

  /// A rule on states alone holds at both ends of a phase, but for a start that is a fact.
  void add_along(std::size_t p, Constraint rule) {
    const Period& period = periods_[p];
    const Expression slack = in(p, rule.slack);
    const Expression begun = departing(p, slack);
    if (depends_on_controls(file_, slack))
      return add_when(during(p), {rule.name, begun, rule.equality, rule.penalty});
    const bool jumps = begun.id() != slack.id();
    const bool is_chosen = p == 0 && std::ranges::any_of(file_.free, [&](const std::string& state) {
                             return names_reached(file_, slack).contains(state);
                           });
    if (jumps || is_chosen)
      add_at_start(p, {rule.name + " as it begins", rule.slack, rule.equality, rule.penalty});
    rule.slack = slack;
    add_when(at_steps(file_, period.first + (jumps ? 1 : 0), period.end()), std::move(rule));
  }

  /// Whether one of the file's path constraints is the same rule in every phase.
  [[nodiscard]] bool is_steady(const Constraint& rule) const {
    const auto names = names_reached(file_, rule.slack);
    const auto is_used = [&](const auto& entry) { return names.contains(entry.name); };
    return std::ranges::none_of(file_.phases, [&](const Phase& phase) {
      return std::ranges::count(phase.path_constraints, rule.name, &Constraint::name) > 0 ||
             std::ranges::any_of(phase.parameters, is_used) ||
             std::ranges::any_of(phase.definitions, is_used) ||
             std::ranges::any_of(phase.jump, is_used);
    });
  }

  void merge_constraints() {
    result_.path_constraints = file_.path_constraints;
    std::erase_if(result_.path_constraints,
                  [&](const Constraint& rule) { return !is_steady(rule); });
    const std::vector<std::string> steady = names_of(result_.path_constraints);
    result_.start_constraints = file_.start_constraints;
    result_.terminal_constraints = file_.terminal_constraints;
    const std::size_t last = views_.size() - 1;
    for (Constraint& rule : result_.terminal_constraints) rule.slack = in(last, rule.slack);
    for (std::size_t p = 0; p <= last; ++p) {
      const Phase& phase = file_.phases[p];
      const auto named = [&](Constraint rule) {
        rule.name = name_in(phase, rule.name);
        return rule;
      };
      for (const Constraint& rule : phase.start_constraints) add_at_start(p, named(rule));
      for (const Constraint& rule : views_[p].path_constraints) {
        if (std::ranges::count(steady, rule.name) == 0) add_along(p, named(rule));
      }
      for (Constraint rule : phase.terminal_constraints) {
        rule.slack = in(p, rule.slack);
        p < last ? add_when(at(periods_[p].end()), named(rule))
                 : result_.terminal_constraints.push_back(named(rule));
      }
    }
  }

  [[nodiscard]] Interval bounds_in(std::size_t p, const std::string& name) const {
    const auto found = views_[p].bounds.find(name);
    if (found == views_[p].bounds.end()) return {-no_limit, no_limit};
    return {in(p, found->second.low), in(p, found->second.high)};
  }

  // The widest are the problem's bounds, and a phase's narrower ones are constraints.
  void merge_bounds() {
    for (const std::string& name :
         joined({file_.states, file_.controls, names_of(file_.algebraic)})) {
      const auto has_it = [&](const Problem& view) { return view.bounds.contains(name); };
      if (std::ranges::none_of(views_, has_it)) continue;
      Interval& widest = result_.bounds[name] = bounds_in(0, name);
      for (std::size_t p = 1; p < views_.size(); ++p) {
        const auto [low, high] = bounds_in(p, name);
        widest = {extreme(Op::min, widest.low, low), extreme(Op::max, widest.high, high)};
      }
      for (std::size_t p = 0; p < views_.size(); ++p) add_bounds(p, name, widest);
    }
  }

  void add_bounds(std::size_t p, const std::string& name, const Interval& widest) {
    const Interval own = bounds_in(p, name);
    const Expression value = Expression::named(name);
    const Phase& phase = file_.phases[p];
    const auto label = [&](const char* side) { return fmt::format("{} of {}", side, name); };
    if (to_string(own.low) == to_string(own.high)) {
      if (to_string(widest.low) == to_string(widest.high)) return;
      return add_along(p, {name_in(phase, label("value")), value - own.low, true});
    }
    const bool jumps = std::ranges::count(phase.jump, name, &Formula::name) > 0;
    const auto add = [&](const char* side, const Expression& end, const Expression& outer,
                         const Expression& slack) {
      if (end.op() == Op::number && std::isinf(end.number())) return;
      const std::string full = name_in(phase, label(side));
      if (to_string(end) != to_string(outer)) {
        add_along(p, {full, choice({Op::not_equal, {end, outer}}, slack, no_limit)});
      }
      if (jumps) add_at_start(p, {full + " after the jump", slack});
    };
    add("lower bound", own.low, widest.low, value - own.low);
    add("upper bound", own.high, widest.high, own.high - value);
  }

  /// The guess in phase p: its own, or else the file's. A state without one is rolled out.
  [[nodiscard]] Expression guess_in(std::size_t p, const std::string& name, bool is_state) const {
    const Period& period = periods_[p];
    const auto& own = file_.phases[p].guessed_paths;
    Expression value = is_state ? Expression::named(name) : 0.0;
    if (own.contains(name)) {
      const Expression step = Expression::named(solver_time_name) / file_.dt();
      value = through(own.at(name), (step - period.first) / period.steps);
    } else if (file_.guessed_paths.contains(name)) {
      Expression duration;
      for (const Period& each : periods_) duration = duration + each.length();
      value = through(file_.guessed_paths.at(name), Expression::named("t") / duration);
    } else if (file_.guess.contains(name)) {
      value = file_.guess.at(name);
    }
    if (is_state) return in(p, value);
    const auto [low, high] = bounds_in(p, name);
    return {Op::clip, {in(p, value), low, high}};
  }

  void merge_guesses() {
    for (const std::string& name : joined({file_.states, file_.controls})) {
      const bool is_state = std::ranges::count(file_.states, name) > 0;
      bool is_needed = false;
      for (std::size_t p = 0; p < views_.size(); ++p) {
        is_needed = is_needed || views_[p].guessed_paths.contains(name) ||
                    (!is_state && file_.phases[p].bounds.contains(name));
      }
      if (!is_needed) continue;
      Expression value = guess_in(views_.size() - 1, name, is_state);
      for (std::size_t p = views_.size() - 1; p-- > 0;) {
        const int last = periods_[p].end() - (is_state ? 0 : 1);
        value = choice(at_steps(file_, 0, last), guess_in(p, name, is_state), value);
      }
      result_.guessed_paths[name] = {value};
    }
  }

  Problem file_;
  std::vector<Period> periods_;
  std::vector<Problem> views_;
  Problem result_;
  std::map<std::string, Expression> renamed_;  ///< the file's parameters that phases change
  std::map<std::string, Expression> jumped_;
};

}  // namespace

MergedPhases merge_phases(Problem problem) { return PhaseMerger(std::move(problem)).run(); }

}  // namespace etude::problem
