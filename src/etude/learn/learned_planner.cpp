#include "etude/learn/learned_planner.hpp"

#include <fmt/core.h>
#include <tbb/enumerable_thread_specific.h>

#include "etude/base/stopwatch.hpp"
#include "etude/base/threads.hpp"
#include "etude/learn/adaptation.hpp"
#include "etude/learn/feedback.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {

/// For a solve of the learned model where a simpler one has a plan. Its iterations are dear, so
/// more would save a few plans, and make each failure slow.
constexpr int most_rich_iterations = 150;

/// One thread's workspaces, and the steps of a plan.
class LearnedPlanner::Job {
 public:
  Job(const LearnedPlanner* owner, const PlanOptions* options, const plan::ControlBox* limit)
      : owner_(*owner), options_(*options), limit_(limit), planner_(owner->model_) {
    if (owner_.guide_) guide_.emplace(*owner_.guide_);
    options_.gains = false;
    gains_ = options->gains;
  }

  Plan plan(const Start& given) {
    const base::Stopwatch stopwatch;
    const Start user{given.states.head(problem::visible_count(owner_.model_.problem())),
                     given.signals};
    const Start start = owner_.model_.complete(user);
    Task task = limited(owner_.model_, start, bounds_);
    iterations_ = 0;
    Plan plan =
        guide_ ? guided(task, start, user) : corrected(task, first_plan(planner_, task, user));
    if (plan.summary.usable && gains_) add_gains(task, plan);
    if (plan.summary.usable && !owner_.exact_) note_extrapolation(plan);
    plan.summary.iterations = iterations_;
    plan.seconds = stopwatch.seconds();
    return plan;
  }

 private:
  Task limited(const Model& model, const Start& start, plan::StepBounds& bounds) const {
    Task task = model.task(start);
    if (!options_.signals.empty()) task.signals = options_.signals;
    if (limit_ != nullptr) bounds.narrow(task, *limit_);
    return task;
  }

  Plan solve(Planner& planner, const Task& task, bool warm = false) {
    PlanOptions options = options_;
    options.warm = warm;
    if (guide_ && &planner == &planner_) {
      options.solver.max_iterations = std::min(options.solver.max_iterations, most_rich_iterations);
    }
    Plan plan = planner.solve(task, options);
    iterations_ += plan.summary.iterations;
    return plan;
  }

  /// From `[guess]`, as for a plain problem, and if that fails from the nearest nominal trajectory.
  Plan first_plan(Planner& planner, Task task, const Start& start) {
    Plan plan = solve(planner, task);
    if (plan.summary.usable || owner_.experience_->nominal_count() == 0) return plan;
    const Problem& problem = owner_.experience_->problem();
    experience::NeighbourIndex index(problem, experience::range_metric(problem));
    const Matrix starts = owner_.experience_->nominal_starts();
    for (int i = 0; i < starts.rows(); ++i) index.add(i, starts.row(i));
    const int nearest = index.nearest(index.space().point(start), 1).front().id;
    const Trajectory nominal = owner_.experience_->nominal(nearest);
    task.guess_controls = rows_of(nominal.controls);
    if (nominal.states.cols() == planner.model().table().states) {
      task.guess_states = rows_of(nominal.states);
    }
    Plan second = solve(planner, task);
    return second.summary.usable ? second : plan;
  }

  Plan guided(Task& task, const Start& start, const Start& user) {
    plan::StepBounds bounds;
    const Start simple_start = guide_->model().complete(user);
    const Task simple = limited(guide_->model(), simple_start, bounds);
    const Plan guide = first_plan(*guide_, simple, user);
    if (!guide.summary.usable) return corrected(task, solve(planner_, task));

    const Matrix& rough = guide.trajectory.controls;
    const Vector low = owner_.lowest_.cwiseMin(rough.colwise().minCoeff().transpose());
    const Vector high = owner_.highest_.cwiseMax(rough.colwise().maxCoeff().transpose());
    const plan::ControlBox support{((low + high) / 2).transpose(), high - low};
    const ModifierAdaptation adapt{*guide_, owner_.model_, start, owner_.correction_, support};
    if (const auto plan = adapt(simple, guide, options_)) {
      iterations_ += plan->summary.iterations;
      return *plan;
    }
    guess_ = guide.trajectory;
    simulate_states(owner_.model_, start.states, static_cast<int>(user.states.size()), guess_);
    task.guess_controls = rows_of(guess_.controls);
    task.guess_states = rows_of(guess_.states);
    support_bounds_.narrow(task, support);
    return corrected(task, solve(planner_, task));
  }

  Plan corrected(Task& task, Plan plan) {
    if (!plan.summary.usable) return plan;
    offsets_ = owner_.correction_.offsets(plan.trajectory.states);
    if (offsets_.size() == 0) return plan;
    task.offsets = rows_of(offsets_);
    plan = solve(planner_, task, true);
    if (plan.summary.usable) return plan;
    task.offsets = {};
    return solve(planner_, task);
  }

  // A status vouches for the constraints, which an inexact model cannot do far from its data: past
  // twice the range of the controls that it explains.
  void note_extrapolation(Plan& plan) const {
    const Problem& problem = owner_.model_.problem();
    if (problem.path_constraints.empty() && problem.terminal_constraints.empty()) return;
    for (int j = 0; j < owner_.lowest_.size(); ++j) {
      const double low = owner_.lowest_[j];
      const double high = owner_.highest_[j];
      const auto controls = plan.trajectory.controls.col(j);
      Eigen::Index step = 0;
      if ((controls.array() - (low + high) / 2).abs().maxCoeff(&step) <= high - low) continue;
      plan.extrapolated = true;
      plan.message = fmt::format(
          "the machine may not follow it: '{}' reaches {:.3g}, and the episodes explain only "
          "{:.3g} to {:.3g}",
          problem.controls[j], controls[step], low, high);
      return;
    }
  }

  void add_gains(Task task, Plan& plan) {
    const ModelTable& table = owner_.model_.table();
    if (plan.adapted) {
      task.anchor = {rows_of(plan.trajectory.states), rows_of(plan.trajectory.controls)};
      task.guess_states = task.anchor.states;
      task.guess_controls = task.anchor.controls;
      if (!solve(planner_, task).summary.usable) return;  // it then runs open loop
    }
    plan.gains.resize(task.steps, Eigen::Index{table.controls} * table.states);
    Solver& solver = planner_.solver();
    const double steps = owner_.exact_ ? 1.0 : response_steps_for(solver, task, table.controls);
    solver.gains(task, mutable_rows_of(plan.gains), steps);
    plan.hidden_names = hidden_names_of(owner_.model_.problem());
  }

  const LearnedPlanner& owner_;
  PlanOptions options_;
  bool gains_;
  const plan::ControlBox* limit_;
  Planner planner_;
  std::optional<Planner> guide_;
  int iterations_ = 0;

  // What the task views.
  plan::StepBounds bounds_;
  plan::StepBounds support_bounds_;
  Trajectory guess_;
  Matrix offsets_;
};

LearnedPlanner::LearnedPlanner(const Problem& learned, const Experience& experience,
                               const Memory& memory)
    : experience_(&experience),
      model_(learned),
      exact_(memory.knowledge.exact()),
      lowest_(memory.lowest),
      highest_(memory.highest) {}

std::vector<Plan> LearnedPlanner::plan(std::span<const Start> starts, const PlanOptions& options,
                                       const plan::ControlBox* limit) const {
  std::vector<Plan> plans(starts.size());
  tbb::enumerable_thread_specific<Job> jobs([&] { return Job(this, &options, limit); });
  parallel_for(starts.size(), [&](std::size_t i) { plans[i] = jobs.local().plan(starts[i]); });
  return plans;
}

}  // namespace etude::learn
