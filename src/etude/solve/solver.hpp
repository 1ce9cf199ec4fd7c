#pragma once

#include <memory_resource>
#include <span>

#include "etude/solve/model_table.hpp"
#include "etude/solve/options.hpp"
#include "etude/solve/summary.hpp"
#include "etude/solve/task.hpp"

namespace etude {

/// A workspace for solving tasks of one model, for one thread. It takes all its memory from
/// `memory` when it is made, and none afterwards.
class Solver {
 public:
  Solver(const ModelTable& model, int max_steps,
         std::pmr::memory_resource* memory = std::pmr::get_default_resource());
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Solves from the task's guess. The result owes nothing to earlier solves.
  Summary solve(const Task& task, const SolveOptions& options = {});

  /// Solves from the last plan and its multipliers, moved `shift` steps on. The number of steps may
  /// differ. After a failed solve, or none, this is `solve`.
  Summary resolve(const Task& task, int shift, const SolveOptions& options = {});

  /// The last plan: N + 1 rows and N rows. Controls are within their bounds whatever the status.
  [[nodiscard]] Rows states() const;
  [[nodiscard]] Rows controls() const;

  /// Copies of what `resolve` starts from, so that one workspace can serve many tasks in turn.
  void save(std::pmr::vector<double>& snapshot) const;
  void restore(std::span<const double> snapshot);

  // The rest describe the last plan, and need the task that it was solved for.

  /// Writes du/dx for each step, as a row of controls x states numbers. With a `patience`
  /// above 1, they are the gains of feedback in which no control takes out more than 1 / patience
  /// of an error in one step.
  void gains(const Task& task, MutableRows gains, double patience = 1.0);

  /// Writes the share of an error that each control takes out at each step, under du/dx.
  void shares(const Task& task, MutableRows shares);

  /// The optimal cost from `step` on, to second order about the plan's state there.
  void cost_to_go(const Task& task, int step, std::span<double> gradient,
                  std::span<double> hessian);

  /// The derivative of the plan along `change`. Each call costs one sweep, without factorising.
  void sensitivity(const Task& task, const TaskChange& change, MutableRows states,
                   MutableRows controls);

 private:
  class Workspace;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final
  Workspace* workspace_;
};

}  // namespace etude
