#include "etude/plan/planner.hpp"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>

#include <map>

#include "etude/base/error.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/base/threads.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/plan/guess.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/refining_search.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"

namespace etude {

Planner::Planner(Model model, int max_steps)
    : model_(std::move(model)),
      max_steps_(max_steps > 0 ? max_steps : model_.problem().steps),
      search_(std::make_unique<plan::RefiningSearch>(model_, max_steps_)) {}

Planner::Planner(const Planner& other) : Planner(other.model_, other.max_steps_) {}
Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

Solver& Planner::solver() { return search_->solver(); }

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
    search_ = std::make_unique<plan::RefiningSearch>(model_, max_steps_);
  }
  SolveOptions solve_options = options.solver;
  solve_options.clock = base::steady_seconds;
  solve_options.cancelled = interrupted;

  const base::Stopwatch stopwatch;
  const bool warm = options.warm && options.guess == nullptr;
  plan::Guess guess;
  if (!warm) guess.apply(model_, options.guess, task);
  auto [summary, first_guess, trajectory, message] =
      search_->solve(model_, task, solve_options, warm);
  Plan plan{.summary = summary,
            .trajectory = std::move(trajectory),
            .first_guess = first_guess,
            .refinement = search_->refinement()};
  check_interrupt();
  const ModelTable& table = model_.table();
  if (options.gains && plan.summary.usable) {
    plan.gains.resize(task.steps, static_cast<Eigen::Index>(table.controls) * table.states);
    solver().gains(task, mutable_rows_of(plan.gains));
    plan.hidden_names = hidden_names_of(model_.problem());
  }
  plan.seconds = stopwatch.seconds() - search_->compiling_seconds();
  plan.message = message.empty() ? explain(model_, task, solver(), summary) : message;
  if (plan.refinement.root_iterations == model_.problem().refinement.root_iterations) {
    plan::add_outputs(model_, plan.trajectory);
  } else {
    plan::add_outputs(with_refinement(model_, plan.refinement), plan.trajectory);
  }
  problem::stamp(model_.problem(), plan.trajectory);
  return plan;
}

std::vector<std::string> hidden_names_of(const Problem& problem) {
  std::map<std::string, std::pair<std::string, int>> memories;  // a control, and its age
  for (const std::string& control : problem.controls) memories[control] = {control, 0};
  problem::FreshNames fresh(problem);
  std::vector<std::string> names;
  int others = 0;
  for (int i = problem::visible_count(problem); i < std::ssize(problem.states); ++i) {
    const Expression& next = problem.dynamics[i];
    const bool copies = problem.integrator == Integrator::discrete && next.op() == Op::name;
    const auto source = copies ? memories.find(next.name()) : memories.end();
    if (source == memories.end()) {
      names.push_back(fresh(fmt::format("hidden_{}", ++others)));
      continue;
    }
    const auto& [control, age] = source->second;
    memories[problem.states[i]] = {control, age + 1};
    names.push_back(fresh(fmt::format("{}_prev_{}", control, age + 1)));
  }
  return names;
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
