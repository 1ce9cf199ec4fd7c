#pragma once

#include <cstdint>
#include <memory_resource>

#include "etude/realtime/constraint_checker.hpp"

namespace etude::realtime {

/// Leaves out of a task the bounds and path constraints that the last plan kept well clear of,
/// since most of a solve's time goes to them. An optimum that still obeys them is the whole task's
/// too.
class ConstraintScreen {
 public:
  /// For the bounds that are left, with a row for each step.
  struct Room {
    RowStore lower;
    RowStore upper;
  };

  ConstraintScreen(const ModelTable& model, std::pmr::memory_resource* memory);

  /// Notes what the trajectory comes near, and returns whether it obeys the task.
  bool check(const Task& task, const TrajectoryView& trajectory, ConstraintChecker& checker);

  /// The task without the rest, until the next call with that room. False if that leaves nothing
  /// out.
  bool narrow(Task& task, Room& room);

 private:
  void note_bounds(const Task& task, int variable, const Extent& extent, double tolerance);

  const ModelTable* model_;
  std::pmr::vector<std::uint8_t> clear_below_;  ///< for each variable
  std::pmr::vector<std::uint8_t> clear_above_;
  std::pmr::vector<std::uint8_t> clear_;  ///< for each path rule
  std::pmr::vector<Rule> rules_;
};

}  // namespace etude::realtime
