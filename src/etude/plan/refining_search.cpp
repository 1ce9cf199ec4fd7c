#include "etude/plan/refining_search.hpp"

#include "etude/base/stopwatch.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/simulator.hpp"
#include "etude/plan/views.hpp"

namespace etude::plan {
namespace {

/// Each round at least doubles some substeps or check points, and most plans need one or none.
constexpr int most_rounds = 16;

/// An iterate that is no plan may ask for any fineness, so it is believed only this often.
constexpr int most_failures = 2;

constexpr std::size_t most_levels = 4;

Trajectory first_step(const Model& model, const Task& task) {
  Trajectory step = timeline(model, 1, task.signals, task.start_time);
  step.states = vector_of(task.start).transpose();
  step.controls = Matrix::Zero(1, model.table().controls);
  if (!task.guess_controls.empty()) step.controls.row(0) = vector_of(task.guess_controls[0]);
  step.controls = step.controls.array().isNaN().select(0.0, step.controls);
  return step;
}

}  // namespace

RefiningSearch::RefiningSearch(const Model& model, int max_steps) : max_steps_(max_steps) {
  levels_.push_back({model.problem().refinement, model, Multistart(model.table(), max_steps)});
}

void RefiningSearch::go_to(const Model& model, const Refinement& refinement, bool compile_all) {
  const base::Stopwatch stopwatch;
  const auto found = std::ranges::find(levels_, refinement, &Level::refinement);
  if (found == levels_.end()) {
    Model finer = with_refinement(model, refinement,
                                  {.sensitivities = static_cast<bool>(model.table().change.path)});
    Multistart search(finer.table(), max_steps_);
    levels_.push_front({refinement, std::move(finer), std::move(search)});
    if (levels_.size() > most_levels) levels_.pop_back();
  } else {
    levels_.splice(levels_.begin(), levels_, found);
  }
  if (compile_all) levels_.front().model.compile_all();
  compiling_seconds_ += stopwatch.seconds();
}

RefiningSearch::Result RefiningSearch::result_of(const Model& model, const Task& task,
                                                 const Summary& summary) {
  Result result{summary, levels_.front().search.winner(),
                timeline(model, task.steps, task.signals, task.start_time)};
  result.trajectory.states = matrix_of(solver().states());
  result.trajectory.controls = matrix_of(solver().controls());
  return result;
}

// A plan that was nearly right is the best guess. One that was far off has used the error, and
// leads nowhere.
RefiningSearch::Result RefiningSearch::solve_finer(const Model& model, Task task,
                                                   const SolveOptions& options, const Result& last,
                                                   const Verdict& verdict) {
  const bool near = last.summary.usable && !verdict.is_far_off;
  if (near) {
    task.guess_states = rows_of(last.trajectory.states);
    task.guess_controls = rows_of(last.trajectory.controls);
  }
  const bool resumes = near && solver().can_resume() &&
                       verdict.needed.constraint_parts == refinement().constraint_parts &&
                       verdict.needed.bound_parts == refinement().bound_parts;
  std::pmr::vector<double> snapshot;
  if (resumes) solver().save(snapshot);
  go_to(model, verdict.needed, true);
  if (resumes) solver().restore(snapshot);
  Multistart& search = levels_.front().search;
  Result result = result_of(
      model, task, resumes ? search.resolve(task, 0, options) : search.solve(task, options));
  if (near && result.first_guess <= FirstGuess::given) result.first_guess = last.first_guess;
  result.summary.iterations += last.summary.iterations;
  return result;
}

// The iterate shows why a solve failed only if it got anywhere. A scheme that diverges just beside
// it is shown by a run under the guess, or under controls well inside their bounds.
Verdict RefiningSearch::diagnose(const Model& model, const Task& task, const Result& failed) {
  const Trajectory& iterate = failed.trajectory;
  const Status status = failed.summary.status;
  Verdict verdict{refinement()};
  if (failed.summary.usable) {
    verdict = check_->judge(task, iterate, refinement());
  } else if (iterate.states.allFinite() && iterate.controls.allFinite()) {
    const Verdict found = check_->integration(task, iterate, refinement());
    if (!found.message.empty()) verdict = found;
  }
  // Steps may have been refused for roots that more iterations would have found.
  if (status == Status::stalled && !model.problem().algebraic.empty())
    verdict.needed.root_iterations = 2 * refinement().root_iterations;
  if (verdict.needed != refinement() || !check_->can_refine() || status == Status::time_limit)
    return verdict;

  Simulator simulator(model);
  Trajectory run = iterate;
  Vector controls = first_step(model, task).controls.transpose();
  for (const bool in_the_middle : {false, true}) {
    for (int i = 0; in_the_middle && !task.lower.empty() && i < controls.size(); ++i) {
      const int variable = model.table().states + i;
      const double middle = (task.lower[0][variable] + task.upper[0][variable]) / 2;
      if (std::isfinite(middle)) controls[i] = middle;
    }
    run.controls = controls.transpose().replicate(task.steps, 1);
    verdict.needed = simulator.roll_out(vector_of(task.start), run, verdict.needed, true);
  }
  verdict.is_far_off = true;
  return verdict;
}

RefiningSearch::Result RefiningSearch::solve(const Model& model, const Task& task,
                                             SolveOptions options, bool warm) {
  compiling_seconds_ = 0.0;
  const bool is_affine = !task.anchor.states.empty();  // its dynamics are a measured run's
  if (!check_ && !is_affine) {
    const base::Stopwatch stopwatch;
    check_.emplace(model.problem()).compile();
    compiling_seconds_ += stopwatch.seconds();
  }
  AccuracyCheck* const check = check_ && !is_affine && check_->is_needed() ? &*check_ : nullptr;
  Refinement first = warm ? refinement() : model.problem().refinement;
  if (check != nullptr && !warm) first = check->stable(task, first_step(model, task), first);
  go_to(model, first, !is_affine);

  const SolveOptions limits = options;
  const double began = base::steady_seconds() - compiling_seconds_;
  Multistart& search = levels_.front().search;
  Result result =
      result_of(model, task, warm ? search.resolve(task, 0, options) : search.solve(task, options));
  for (int round = 0, failures = 0; check != nullptr; ++round) {
    Summary& summary = result.summary;
    const Verdict verdict = summary.status == Status::converged
                                ? check->judge(task, result.trajectory, refinement())
                                : diagnose(model, task, result);
    options.max_iterations = limits.max_iterations - summary.iterations;
    options.time_limit = limits.time_limit - (base::steady_seconds() - compiling_seconds_ - began);
    const bool may_help = verdict.needed != refinement() && round < most_rounds &&
                          (summary.status == Status::converged || ++failures <= most_failures);
    if (may_help && options.max_iterations > 0 && options.time_limit > 0) {
      result = solve_finer(model, task, options, result, verdict);
      continue;
    }
    if (summary.usable && !verdict.message.empty()) {
      summary.status = !may_help                     ? Status::inaccurate
                       : options.max_iterations <= 0 ? Status::iteration_limit
                                                     : Status::time_limit;
      summary.usable = false;
      summary.culprit = verdict.culprit;
      summary.violation = std::max(summary.violation, verdict.culprit.amount);
      if (!may_help) result.message = verdict.message;
    }
    if (summary.status == Status::not_finite && verdict.has_no_root)
      result.message = verdict.message;
    break;
  }
  return result;
}

}  // namespace etude::plan
