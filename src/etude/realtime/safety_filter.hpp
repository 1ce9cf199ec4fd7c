#pragma once

#include <memory_resource>
#include <optional>
#include <span>

#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/replanner.hpp"
#include "etude/realtime/rest_pull.hpp"

namespace etude::realtime {

/// What a control must leave open: a way to keep a task's bounds and path rules for its steps, and
/// then on until the machine has settled, as ConstraintChecker::is_settled says.
struct Escape {
  Task task;           ///< its cost is ignored
  int most_steps = 0;  ///< a way that lasts this long need not settle
  Uncertainty uncertainty = {};
  bool seeks_return =
      false;  ///< a way that breaks a limit at once is still followed until it is back
};

/// Passes a control that has a safe continuation on the nonlinear model, and otherwise finds the
/// nearest that has one. Without any, it finds the one that breaks the constraints least.
class SafetyFilter {
 public:
  SafetyFilter(SharedSolver& solver, int max_steps, std::pmr::memory_resource* memory);

  void reset();
  void advance(int steps);

  /// `hint` is a likely continuation, or empty.
  Status filter(const Escape& escape, std::span<const double> request, Rows hint,
                ConstraintChecker& checker, const Deadline& deadline);

  /// These controls are known to be safe, so a later step can fall back on them.
  void adopt(Rows controls) {
    backup_.assign(controls);
    steps_ = controls.rows;
    settled_ = true;
  }

  /// Flags what the answer's continuation breaks, unless the controls' reserve would mend it.
  void flag_violations(ConstraintChecker& checker, std::span<std::uint8_t> broken);

  /// The task that the answer was found for, with its steps and margins.
  [[nodiscard]] const Task& task() const { return task_; }

  /// The answer and its continuation, until the checker's next roll-out.
  [[nodiscard]] const TrajectoryView& trajectory() const { return trajectory_; }
  [[nodiscard]] int iterations() const { return iterations_; }
  /// The controls of the last safe trajectory.
  [[nodiscard]] Rows continuation() const { return backup_.rows(); }

  /// Whether the last answer breaks a limit in its first step, where the request would not.
  [[nodiscard]] bool breaks_another_limit(ConstraintChecker& checker) const;

  /// There is one if the setup has a foresight. It serves others between calls of filter().
  [[nodiscard]] RestPull& rest_pull() { return *pull_; }

 private:
  void roll_out(std::span<const double> first, Rows rest, ConstraintChecker& checker);
  bool continues(Rows rest, ConstraintChecker& checker);
  bool coasts(Rows hint, ConstraintChecker& checker);
  bool lasts(ConstraintChecker& checker);
  bool rests(ConstraintChecker& checker);
  bool insist();
  void pull_to_rest(Task& task, const ConstraintChecker& checker);
  bool joins_plan(ConstraintChecker& checker);
  bool passes(ConstraintChecker& checker);
  void choose(bool usable, ConstraintChecker& checker);
  Summary solve(ConstraintChecker& checker, const Deadline& deadline);
  Status search(const Escape& escape, ConstraintChecker& checker, const Deadline& deadline);

  const ControllerSetup* setup_;
  Replanner planner_;
  std::optional<RestPull> pull_;
  double motion_ = 0.0;  ///< that the pull last measured
  bool calms_ = false;   ///< the last solve left far less of it
  RowStore trial_;       ///< controls
  RowStore backup_;      ///< the controls of the last safe trajectory
  RowStore margins_;
  RowStore weights_;
  RowStore targets_;
  std::pmr::vector<double> wanted_;  ///< the request, inside the bounds
  TrajectoryView trajectory_;
  int max_steps_;
  Task task_;
  Uncertainty uncertainty_;
  int most_steps_ = 0;
  int steps_ = 0;         ///< of the last answer's continuation
  bool settled_ = false;  ///< it ended so, and need not be kept as long
  int reach_ = 0;         ///< beyond this many steps there was lately no safe way at all
  /// Continuations are pulled to rest where that costs the request nothing, or at any cost.
  enum class Pull : std::uint8_t { none, gentle, firm } pulls_ = Pull::none;
  double firmness_ = 0.0;
  bool must_settle_ = false;  ///< since the most steps are fewer than were asked for
  int iterations_ = 0;
};

}  // namespace etude::realtime
