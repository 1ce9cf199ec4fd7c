#pragma once

#include <memory_resource>
#include <optional>

#include "etude/realtime/arrival.hpp"
#include "etude/realtime/formulation.hpp"
#include "etude/realtime/move_suppression.hpp"
#include "etude/realtime/stoppable_end.hpp"
#include "etude/realtime/terminal_cost_solver.hpp"

namespace etude::realtime {

/// `--method auto`. The lookahead meets the predicted signals, with margins for their errors, and
/// its terminal cost is the cost-to-go of the rest of the task.
class DefaultFormulation final : public Formulation {
 public:
  DefaultFormulation(const ControllerSetup& setup, SharedSolver& solver,
                     std::pmr::memory_resource* memory);

  void reset() override;
  void advance(Situation& now, Rows signals, int steps) override;
  Lookahead pose(Situation& now, int remaining, const Deadline& deadline) override;
  void review(Situation& now) override { suppression_.review(now); }
  bool choose_start(Situation& now, int remaining, const Deadline& deadline) override;

 private:
  int steps_to_arrival(Situation& now, int remaining);
  Lookahead with_margins(Situation& now, Task task, const Replanner& planner);
  Task with_terminal_cost(Situation& now, int remaining, const Deadline& deadline);

  std::optional<TerminalCostSolver> terminal_;  ///< if the lookahead is less than the horizon
  std::optional<StoppableEnd> end_;             ///< if the task must arrive, between limits
  MoveSuppression suppression_;
  Arrival arrival_;
  RowStore margins_;
  bool new_step_ = true;  ///< the last sample moved the plans on
};

}  // namespace etude::realtime
