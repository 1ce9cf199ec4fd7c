#include "etude/plan/accuracy.hpp"

#include <cmath>

#include "etude/base/random.hpp"
#include "etude/plan/accuracy_check.hpp"
#include "etude/plan/planner.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/robot/contacts.hpp"

namespace etude {
namespace {

/// A model that is kept meets states that nobody has looked at, so it stays well within stability.
constexpr double most_time_constants = 1.0;

/// The steps to look at, however many there are; and how many a run's errors add up over.
constexpr int most_samples = 256;
constexpr double usual_steps = 100;

/// A trial plan only has to show where the machine goes.
constexpr int trial_iterations = 200;

/// The start, and steps spread evenly over the trajectories. What they lack is the start's.
Trajectory samples_of(const Model& model, std::span<const Trajectory> trajectories) {
  const Start start = make_start(model.problem());
  const Vector guess = vector_of(model.task(start).guess_controls[0]);
  int total = 0;
  for (const Trajectory& trajectory : trajectories) total += trajectory.steps();
  const int count = 1 + std::min(total, most_samples);
  Trajectory samples{Vector::Zero(count + 1), start.states.transpose().replicate(count + 1, 1),
                     guess.transpose().replicate(count, 1),
                     start.signals.transpose().replicate(count + 1, 1)};
  int row = 1;
  std::int64_t passed = 0;
  for (const Trajectory& trajectory : trajectories) {
    for (int k = 0; k < trajectory.steps(); ++k) {
      if (++passed * (count - 1) < static_cast<std::int64_t>(row) * total) continue;
      for (const auto part : {&Trajectory::states, &Trajectory::controls, &Trajectory::signals}) {
        const Matrix& from = trajectory.*part;
        for (int i = 0; i < std::min(from.cols(), (samples.*part).cols()); ++i) {
          if (std::isfinite(from(k, i))) (samples.*part)(row, i) = from(k, i);
        }
      }
      samples.time[row++] = trajectory.time[k];
    }
  }
  return samples;
}

/// Puts a draw in the place of each value that has bounds on both sides, in every other row.
void draw_within_bounds(const Task& task, int first_variable, base::Random& random,
                        Matrix& values) {
  for (int k = 1; k < values.rows(); k += 2) {
    for (int i = 0; i < values.cols(); ++i) {
      const double low = task.lower[0][first_variable + i];
      const double high = task.upper[0][first_variable + i];
      if (std::isfinite(high - low)) values(k, i) = random.uniform(low, high);
    }
  }
}

/// A contact's force answers the state within a step, so a margin for the state's errors would
/// leave no force in its cone. A controller keeps no margins for soft constraints.
Problem with_soft_cones(Problem problem) {
  // One step's force that far outside its cone costs as much as a whole plan. More is stiffer.
  constexpr double share_of_weight = 1e-3;
  constexpr double least_cost = 1.0;
  std::optional<double> penalty;
  for (Constraint& rule : problem.path_constraints) {
    if (std::isfinite(rule.penalty) || !robot::is_friction_cone(problem, rule.name)) continue;
    if (!penalty) {
      const Plan plan =
          Planner(Model(problem))
              .solve(make_start(problem), {.solver = {.max_iterations = trial_iterations}});
      const double cost = plan.summary.usable ? std::abs(plan.summary.cost) : 0.0;
      penalty = std::max(cost, least_cost) /
                (share_of_weight * robot::weight_of(*robot::robot_of(problem)));
    }
    rule.penalty = *penalty;
  }
  return problem;
}

}  // namespace

Model with_refinement(const Model& model, const Refinement& refinement,
                      const ModelOptions& options) {
  Problem problem = model.problem();
  problem.refinement = refinement;
  return Model(problem, options);
}

Problem refined_for(const Problem& problem, std::span<const Trajectory> trajectories) {
  const Model model(problem, {.solver = false});
  plan::AccuracyCheck check(model.problem());
  if (!check.can_refine()) return problem;
  const Trajectory samples = samples_of(model, trajectories);
  const Task task = model.task({});
  Problem refined = problem;
  refined.refinement = check.stable(task, samples, problem.refinement, most_time_constants);
  if (samples.steps() > 1) {
    const double weight = std::min(1.0, usual_steps / samples.steps());
    refined.refinement = check.integration(task, samples, refined.refinement, weight).needed;
  }
  return refined;
}

Problem refined_for_control(const Problem& problem) {
  problem::require_task(problem, "a controller");
  problem::require_one_step_length(problem, "a controller");
  constexpr int drawn_starts = 2;
  Model model(problem);
  plan::AccuracyCheck check(model.problem());
  if (!check.can_refine() && !check.watches_limits()) return with_soft_cones(problem);
  Problem refined = problem;
  Refinement& refinement = refined.refinement;
  std::vector<Trajectory> plans;
  for (int i = 0; i <= drawn_starts; ++i) {
    const Start start = i == 0 ? make_start(problem) : draw_start(problem, 0, i);
    if (i > 0 && start.states == make_start(problem).states) break;
    Plan plan = Planner(model).solve(start, {.solver = {.max_iterations = trial_iterations}});
    if (!plan.summary.usable) continue;
    plans.push_back(std::move(plan.trajectory));
    if (plan.refinement == refinement) continue;
    refinement = plan.refinement;
    model = with_refinement(model, refinement);
  }

  const Task task = model.task({});
  if (plans.empty()) {
    Trajectory& still = plans.emplace_back(samples_of(model, {}));
    still = {Vector::Zero(most_samples + 1), still.states.row(0).replicate(most_samples + 1, 1),
             still.controls.replicate(most_samples, 1),
             still.signals.row(0).replicate(most_samples + 1, 1)};
  }
  Trajectory samples = samples_of(model, plans);
  base::Random random(0);
  draw_within_bounds(task, model.table().states, random, samples.controls);
  refinement = check.stable(task, samples, refinement, most_time_constants);
  // A stiff model leaves a drawn state at once, by a jump that says nothing of where it really
  // goes.
  if (refinement.implicit) return with_soft_cones(refined);
  draw_within_bounds(task, 0, random, samples.states);
  refinement = check.guarded(task, samples, refinement);
  return with_soft_cones(refined);
}

}  // namespace etude
