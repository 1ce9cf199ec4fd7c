#include "etude/commands/describe.hpp"

#include <functional>

#include "etude/problem/clock.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/robot/robot.hpp"

namespace etude::commands {
namespace {

/// Calls `visit(stage, full_name)` for the problem and each phase.
template <class Visit>
void each_stage(const Problem& problem, const Visit& visit) {
  visit(problem, std::identity());
  for (const Phase& phase : problem.phases) {
    visit(phase, [&](const std::string& name) { return problem::name_in(phase, name); });
  }
}

template <class Stage>
Fields length_of(const Stage& stage, Fields fields = {}) {
  fields.add("steps", stage.steps).add("duration", stage.duration);
  if (const auto range = stage.duration_range) {
    fields.add("duration_range", std::vector{range->low, range->high});
  }
  return fields;
}

}  // namespace

Fields describe_names(const Problem& problem) {
  const Layout layout = layout_of(problem);
  Fields fields;
  fields.add("name", problem.name).add("states", layout.states);
  fields.add("controls", layout.controls).add("signals", layout.signals);
  if (const robot::Robot* robot = robot::robot_of(problem))
    fields.add("joints", problem::names_of(robot->joints));
  return fields;
}

Fields describe_weights(const Problem& problem) {
  Fields weights;
  each_stage(problem, [&](const auto& stage, const auto& full_name) {
    for (const auto* terms : {&stage.running_cost, &stage.integral_cost, &stage.terminal_cost}) {
      for (const CostTerm& term : *terms) weights.add(full_name(term.name), term.weight);
    }
  });
  return weights;
}

Fields describe_parameters(const Problem& problem) {
  Fields values;
  each_stage(problem, [&](const auto& stage, const auto& full_name) {
    for (const Parameter& each : stage.parameters) values.add(full_name(each.name), each.value);
  });
  for (const Parameter& delay : problem.delays)
    values.add(problem::delay_name(delay.name), delay.value);
  return values;
}

std::vector<std::string> constraint_names(const Problem& problem) {
  std::vector<std::string> names;
  each_stage(problem, [&](const auto& stage, const auto& full_name) {
    for (const auto* rules :
         {&stage.start_constraints, &stage.path_constraints, &stage.terminal_constraints}) {
      for (const Constraint& rule : *rules) names.push_back(full_name(rule.name));
    }
  });
  return names;
}

Fields describe_horizon(const Problem& problem) {
  Fields fields = problem.dt_only ? Fields() : length_of(problem);
  if (problem::has_one_step_length(problem)) fields.add("dt", problem.dt());
  std::vector<Fields> phases;
  for (const Phase& phase : problem.phases) {
    phases.push_back(length_of(phase, Fields().add("name", phase.name)));
  }
  if (!phases.empty()) fields.add("phases", phases);
  return fields;
}

Fields describe_durations(const Problem& problem, const Trajectory& plan) {
  Fields fields;
  if (!problem::has_free_duration(problem) || plan.time.size() != problem.steps + 1) return fields;
  fields.add("duration", plan.time[problem.steps] - plan.time[0]);
  if (problem.phases.empty()) return fields;
  Fields phases;
  for (std::size_t p = 0; const problem::Period& period : problem::periods_of(problem)) {
    phases.add(problem.phases[p++].name, plan.time[period.end()] - plan.time[period.first]);
  }
  return fields.add("phases", phases);
}

Fields describe(const EpisodeInfo& episode) {
  Fields fields;
  fields.add("episode", episode.number).add("cost", episode.cost).add("steps", episode.steps);
  fields.add("rank", episode.rank);
  fields.add("outcome", episode.outcome.empty() ? "recorded" : episode.outcome);
  return fields.add("origin", episode.origin);
}

Fields describe(const Findings& findings) {
  Fields values;
  Fields intervals;
  Fields notes;
  for (const auto& [name, value, interval] : findings.parameters) {
    values.add(name, value);
    if (interval) intervals.add(name, std::vector{interval->low, interval->high});
  }
  for (const auto& [label, text] : findings.notes) notes.add(label, text);
  return Fields().add("parameters", values).add("intervals", intervals).add("notes", notes);
}

}  // namespace etude::commands
