#pragma once

#include <memory_resource>
#include <span>

#include "etude/solve/model_table.hpp"
#include "etude/solve/options.hpp"
#include "etude/solve/sizes.hpp"
#include "etude/solve/summary.hpp"
#include "etude/solve/task.hpp"

namespace etude {

struct Strategy;

namespace solve {
class Iterate;
class Sensitivity;
}  // namespace solve

/// A workspace for runs of the interior-point method on one model, for one thread. It takes all its
/// memory from `memory` when it is made, and none afterwards. `Multistart` tries further guesses.
class Solver {
 public:
  Solver(const ModelTable& model, int max_steps,
         std::pmr::memory_resource* memory = std::pmr::get_default_resource());
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// One run from the task's guess. The result owes nothing to earlier runs. If it does not
  /// converge, its plan is the best usable one that it met.
  Summary solve(const Task& task, const SolveOptions& options = {});
  Summary solve(const Task& task, const SolveOptions& options, const Strategy& strategy);

  /// One run from the last iterate and its multipliers, moved `shift` steps on. The number of steps
  /// may differ. Unless it `can_resume`, this is `solve`.
  Summary resolve(const Task& task, int shift, const SolveOptions& options = {});

  /// Whether the last run converged, or was only cut short.
  [[nodiscard]] bool can_resume() const;

  /// Whether the last run met a Hessian that was not convex, and so may have chosen among minima.
  [[nodiscard]] bool may_have_other_minima() const;

  /// Whether the run that has just converged is at no minimum. A guess can be stationary by
  /// symmetry, as a pendulum that hangs straight down is.
  bool is_at_saddle();

  /// Where the run that has just converged has ended.
  [[nodiscard]] const solve::Iterate& iterate() const;

  /// Of a run that did not converge, at steps 0..N: for each lower bound, each upper bound, and
  /// then each of that step's rows.
  [[nodiscard]] double multiplier(int step, int constraint) const;

  /// As they were at the last run's solution, or else at its guess.
  [[nodiscard]] Sizes sizes() const;

  /// The last plan: N + 1 rows and N rows. Controls are within their bounds whatever the status.
  [[nodiscard]] Rows states() const;
  [[nodiscard]] Rows controls() const;

  /// Copies of the last result, so that one workspace can serve many tasks or guesses in turn.
  [[nodiscard]] std::size_t snapshot_capacity(int steps) const;
  void save(std::pmr::vector<double>& snapshot) const;
  void restore(std::span<const double> snapshot);

  // The rest describe the last plan, and need the task that it was solved for.

  /// Writes du/dx for each step, as a row of controls x states numbers. With
  /// `response_steps` above 1, each control's weight is raised until it takes out no more than
  /// 1 / response_steps of an error in one step.
  void gains(const Task& task, MutableRows gains, double response_steps = 1.0);

  /// Writes the share of an error that each control takes out at each step, under du/dx.
  void shares(const Task& task, MutableRows shares);

  /// The optimal cost from `step` on, to second order about the plan's state there.
  void cost_to_go(const Task& task, int step, std::span<double> gradient,
                  std::span<double> hessian);

  /// The derivative of the plan along `change`. Each call costs one sweep, without factorising.
  void sensitivity(const Task& task, const TaskChange& change, MutableRows states,
                   MutableRows controls);

  /// The factorised optimum, until the next run. A `solve::Adjoint` is made from it.
  const solve::Sensitivity& factorised(const Task& task);

 private:
  class Workspace;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final
  Workspace* workspace_;
};

}  // namespace etude
