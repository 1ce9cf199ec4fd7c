#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>

#include "etude/realtime/path_slacks.hpp"
#include "etude/solve/sizes.hpp"
#include "etude/solve/stepper.hpp"

namespace etude::realtime {

/// What a trajectory breaks of a task's hard constraints.
struct Violations {
  bool safety = false;    ///< a path constraint or a state's bound
  bool margin = false;    ///< that, or only its margin
  bool terminal = false;  ///< a terminal constraint
  double total = 0.0;     ///< by how much safety is broken, over the sizes, summed over steps

  [[nodiscard]] bool any() const { return margin || terminal; }
};

/// The least and the most of a quantity along a trajectory. NaN counts as less than any number.
struct Extent {
  double least = infinity;
  double most = -infinity;

  void add(double value) {
    least = value >= least ? least : (value < least ? value : -infinity);
    most = value > most ? value : most;
  }
};

/// Checks trajectories on the nonlinear model.
class ConstraintChecker {
 public:
  /// `parameters` is their number.
  ConstraintChecker(const ModelTable& model, int max_steps, std::size_t parameters,
                    std::pmr::memory_resource* memory);

  /// It tolerates what the solver does, and so needs a solve's sizes. Until it has them, it
  /// tolerates nothing. A size of zero leaves the last one in place.
  void adopt(const Sizes& sizes);
  void reset();

  /// The violation that is tolerated.
  [[nodiscard]] double variable_tolerance(int variable) const;
  [[nodiscard]] double rule_tolerance(int rule) const;

  /// What violations are measured in, to be weighed against each other.
  [[nodiscard]] double variable_size(int variable) const;
  [[nodiscard]] double rule_size(int rule) const;

  /// Where `controls` lead from the task's start. The states last until the next call.
  TrajectoryView roll_out(const Task& task, Rows controls);

  /// Also sets, in `broken`, a flag for each rule and then for each state's bounds.
  Violations check(const Task& task, const TrajectoryView& trajectory,
                   std::span<std::uint8_t> broken = {});

  /// From the last check: of a state, and of a hard path rule's slack less its margin.
  [[nodiscard]] const Extent& state_extent(int state) const { return state_extents_[state]; }
  [[nodiscard]] const Extent& rule_extent(int rule) const { return rule_extents_[rule]; }

  bool find_margins(const Task& task, const TrajectoryView& trajectory,
                    const Uncertainty& uncertainty, RowStore& margins) {
    return path_.find_margins(task, trajectory, uncertainty, margins);
  }

  /// Whether, at `step`, the trajectory has stopped closing on the states' bounds and on the hard
  /// constraints on them: at its rate there, it would reach none within `foresight` steps.
  bool is_settled(const Task& task, const TrajectoryView& trajectory, int step, int foresight);

  /// The same for one step beyond the trajectory's end, under these controls.
  bool stays_settled(Task task, const TrajectoryView& trajectory, std::span<const double> controls,
                     int foresight);
  /// Whether it is within them all at a step.
  bool is_within(const Task& task, const TrajectoryView& trajectory, int step) {
    return is_settled(task, trajectory, step, 0);
  }

  /// The slack of every rule, and the state of every stop, at a step of a trajectory.
  Stepper::Readings read(const Task& task, const TrajectoryView& trajectory, int step);

  [[nodiscard]] bool is_equality(int rule) const { return kinds_[rule].equality; }

 private:
  double bound_violation(const Task& task, const TrajectoryView& trajectory, int state);
  double inner_bound_violation(const Task& task, const math::Blocks& slacks, int row);
  [[nodiscard]] bool keeps_bound_margins(const Task& task, const TrajectoryView& trajectory) const;
  double rule_violation(const Task& task, const math::Blocks& slacks, int row);

  const ModelTable* model_;
  Stepper stepper_;
  PathSlacks path_;
  std::pmr::vector<RuleInfo> kinds_;
  std::pmr::vector<Extent> state_extents_;
  std::pmr::vector<Extent> rule_extents_;
  std::pmr::vector<std::uint8_t> broken_at_start_;  ///< so its first check points are excused
  std::pmr::vector<double> variable_sizes_;
  std::pmr::vector<double> rule_sizes_;
  std::pmr::vector<double> earlier_slacks_;
  RowStore states_;
  RowStore beyond_;
};

}  // namespace etude::realtime
