#include "etude/problem/plain_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "etude/base/error.hpp"
#include "etude/problem/algebraic.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/integral_costs.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/merge_phases.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/transform.hpp"

namespace etude::problem {
namespace {

using Replacements = std::map<std::string, Expression>;

/// Puts `values` for the nodes of this kind that have their names. Shared nodes stay shared.
void replace_in(const std::vector<Expression*>& places, const Replacements& values,
                Op kind = Op::name) {
  if (values.empty()) return;
  const std::vector<Expression> changed = rewrite(values_at(places), [&](const Expression& node) {
    return node.op() == kind && values.contains(node.name()) ? values.at(node.name()) : node;
  });
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = changed[i];
}

/// In a phase's own entries `duration` is that phase's, and elsewhere the whole task's.
void put_durations(Problem& problem) {
  if (declares(problem, "duration")) return;
  std::optional<Expression> total;
  for (std::size_t p = 0; const Period& period : periods_of(problem)) {
    total = total ? *total + period.length() : period.length();
    if (problem.phases.empty()) continue;
    replace_in(expressions_of(problem.phases[p++]), {{"duration", period.length()}});
  }
  replace_in(expressions_of(problem), {{"duration", *total}});
}

/// Makes the dynamics give the next states, so that names within a step are those at its start.
void make_discrete(Problem& problem) {
  const auto quaternions = std::exchange(problem.quaternions, {});
  problem.dynamics = next_states(problem);
  problem.quaternions = quaternions;
  problem.integrator = Integrator::discrete;
  problem.substeps = 0;
}

void add_memory(Problem& problem, const std::string& name, const Expression& next,
                const Interval& start) {
  if (std::ssize(problem.states) >= limits::states) {
    throw InputError(fmt::format("remembering {} takes over {} states", name, limits::states));
  }
  add_hidden_state(problem, name);
  problem.dynamics.push_back(next);
  problem.starts[name] = start;
}

void add_free_durations(Problem& problem) {
  for (const Period& period : periods_of(problem)) {
    if (!period.range) continue;
    add_memory(problem, period.state, period.length(), {period.duration, period.duration});
    problem.free.push_back(period.state);
    problem.bounds[period.state] = {period.range->low, period.range->high};
  }
}

/// A copy is made in the first step, so it needs no constraint even where the start is free.
void remember_starts(Problem& problem, const std::set<std::string>& states) {
  Replacements copies;
  for (const std::string& state : states) {
    const std::string name = "the start of " + state;
    const Expression next(
        Op::select, {at_steps(problem, 0, 0), Expression::named(state), Expression::named(name)});
    add_memory(problem, name, next,
               problem.starts.contains(state) ? problem.starts.at(state) : Interval{});
    copies.emplace(state, Expression::named(name));
  }
  replace_in(expressions_of(problem), copies, Op::start);
}

void use_real_time(Problem& problem) {
  if (!has_one_step_length(problem)) {
    std::vector<Expression> lengths;
    for (const Period& period : periods_of(problem))
      lengths.push_back(period.length() / period.steps);
    replace_in(expressions_of(problem),
               {{"t", real_time(problem)}, {"dt", by_period(problem, lengths)}});
  }
  problem.definitions.push_back({solver_time_name, Expression::named("t")});
}

}  // namespace

Problem with_plain_task(const Problem& problem) {
  if (declares(problem, solver_time_name)) return problem;
  Problem result = problem;
  std::set<std::string> started;
  bool names_duration = false;
  for (const Expression& node : in_dependency_order(values_at(expressions_of(result)))) {
    if (node.op() == Op::start) started.insert(node.name());
    names_duration = names_duration || (node.op() == Op::name && node.name() == "duration");
  }
  if (names_duration) put_durations(result);
  const bool has_memory = !started.empty() || problem.duration_range || !problem.phases.empty();
  const bool is_timed = has_memory || !problem.start_constraints.empty();
  Replacements jumped;
  if (is_timed) {
    MergedPhases merged = merge_phases(std::move(result));
    result = std::move(merged.problem);
    jumped = std::move(merged.jumped);
  }
  result = with_control_memory(with_algebraic_bounds(std::move(result)));
  if (has_memory || has_moving_integrand(result)) make_discrete(result);

  const std::size_t summed = result.running_cost.size();
  integrate_costs(result);
  std::vector<Expression*> stepped;
  for (Expression& next : result.dynamics) stepped.push_back(&next);
  for (CostTerm& cost : std::span(result.running_cost).subspan(summed))
    stepped.push_back(&cost.term);
  replace_in(stepped, jumped);

  add_free_durations(result);
  remember_starts(result, started);
  if (is_timed) use_real_time(result);
  return result;
}

Start with_durations(const Problem& problem, const Start& start, const Trajectory& run) {
  if (!has_free_duration(problem)) return start;
  const Problem plain = with_plain_task(problem);
  Start whole{make_start(plain).states, start.signals};
  whole.states.head(start.states.size()) = start.states;
  Timetable(plain, run.time, run.phases, "the run").put_durations(plain, whole.states);
  return whole;
}

}  // namespace etude::problem
