#include "etude/plan/planner.hpp"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>

#include "etude/base/error.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/base/threads.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"

namespace etude {

Planner::Planner(Model model, int max_steps)
    : model_(std::move(model)),
      max_steps_(max_steps > 0 ? max_steps : model_.problem().steps),
      solver_(model_.table(), max_steps_) {}

Planner::Planner(const Planner& other) : Planner(other.model_, other.max_steps_) {}

Plan Planner::solve(const Start& start, const PlanOptions& options) {
  const Start whole = model_.complete(start);
  return solve(model_.task(whole), options);
}

Plan Planner::solve(const Task& given, const PlanOptions& options) {
  Task task = given;
  if (!options.signals.empty()) task.signals = options.signals;
  if (task.steps < 1)
    throw InputError(fmt::format("a plan needs a step or more, not {}", task.steps));
  if (task.steps > max_steps_) {
    max_steps_ = task.steps;
    solver_ = Solver(model_.table(), max_steps_);
  }
  SolveOptions solve_options = options.solver;
  solve_options.clock = steady_seconds;

  const Stopwatch stopwatch;
  Plan plan{.summary = options.warm ? solver_.resolve(task, 0, solve_options)
                                    : solver_.solve(task, solve_options)};
  const ModelTable& table = model_.table();
  if (options.gains && plan.summary.usable) {
    plan.gains.resize(task.steps, static_cast<Eigen::Index>(table.controls) * table.states);
    solver_.gains(task, mutable_rows_of(plan.gains));
  }
  plan.seconds = stopwatch.seconds();
  plan.message = explain(model_, task, solver_, plan.summary);
  plan.trajectory = timeline(model_, task.steps, task.signals, task.start_time);
  plan.trajectory.states = matrix_of(solver_.states());
  plan.trajectory.controls = matrix_of(solver_.controls());
  return plan;
}

std::vector<Plan> solve_all(const Model& model, std::span<const Start> starts,
                            const PlanOptions& options) {
  if (starts.size() == 1) return {Planner(model).solve(starts[0], options)};
  std::vector<Plan> plans(starts.size());
  tbb::enumerable_thread_specific<Planner> planners(model);
  parallel_for(starts.size(),
               [&](std::size_t i) { plans[i] = planners.local().solve(starts[i], options); });
  return plans;
}

}  // namespace etude
