#include "etude/realtime/constraint_screen.hpp"

#include <algorithm>
#include <cmath>

#include "etude/realtime/relaxation.hpp"

namespace etude::realtime {
namespace {

/// Whether a slack's least is large beside how much it varies, and beside the solver's tolerance.
/// A plan seldom moves further in one step, and one that does only costs a second solve.
bool is_clear(double least, const Extent& extent, double tolerance) {
  constexpr double range_share = 0.02;  // more keeps more rows; less needs more second solves
  constexpr double tolerances =
      by_precision(1e3, 1e2);  // an active constraint is left about this far off
  return least > range_share * (extent.most - extent.least) + tolerances * tolerance;
}

}  // namespace

ConstraintScreen::ConstraintScreen(const ModelTable& model, std::pmr::memory_resource* memory)
    : model_(&model),
      clear_below_(model.states + model.controls, memory),
      clear_above_(model.states + model.controls, memory),
      clear_(model.path_rules, memory),
      rules_(model.path_rules + model.terminal_rules, memory) {}

void ConstraintScreen::note_bounds(const Task& task, int variable, const Extent& extent,
                                   double tolerance) {
  double low = -infinity;
  double high = infinity;
  for (int k = 0; k < std::min(task.lower.rows, task.steps + 1); ++k) {
    low = std::max(low, task.lower[k][variable]);
    high = std::min(high, task.upper[k][variable]);
  }
  clear_below_[variable] = is_clear(extent.least - low, extent, tolerance) ? 1 : 0;
  clear_above_[variable] = is_clear(high - extent.most, extent, tolerance) ? 1 : 0;
}

bool ConstraintScreen::check(const Task& task, const TrajectoryView& trajectory,
                             ConstraintChecker& checker) {
  bool obeys = !checker.check(task, trajectory).margin;
  for (int i = 0; i < model_->states; ++i) {
    note_bounds(task, i, checker.state_extent(i), checker.variable_tolerance(i));
  }
  for (int i = 0; i < model_->controls; ++i) {
    const int variable = model_->states + i;
    Extent extent;
    for (int k = 0; k < task.steps; ++k) {
      const double control = trajectory.controls[k][i];
      extent.add(control);
      obeys = obeys && control >= task.lower[k][variable] && control <= task.upper[k][variable];
    }
    note_bounds(task, variable, extent, checker.variable_tolerance(variable));
  }
  for (int rule = 0; rule < model_->path_rules; ++rule) {
    const Extent& extent = checker.rule_extent(rule);
    const bool clear = is_clear(extent.least, extent, checker.rule_tolerance(rule));
    clear_[rule] = clear && task.rules[rule].penalty == infinity ? 1 : 0;
  }
  return obeys;
}

bool ConstraintScreen::narrow(Task& task, Room& room) {
  bool fewer = std::ranges::count(clear_, 1) > 0;
  const auto open = [&](Rows& bounds, RowStore& store, const auto& clear, double none) {
    const MutableRows rows = store.resize(std::min(bounds.rows, task.steps + 1));
    for (int k = 0; k < rows.rows; ++k) {
      for (int j = 0; j < rows.columns; ++j) {
        rows[k][j] = clear[j] != 0 ? none : bounds[k][j];
        fewer = fewer || rows[k][j] != bounds[k][j];
      }
    }
    bounds = rows;
  };
  open(task.lower, room.lower, clear_below_, -infinity);
  open(task.upper, room.upper, clear_above_, infinity);
  drop_rules(task, rules_,
             [&](int rule) { return rule < model_->path_rules && clear_[rule] != 0; });
  return fewer;
}

}  // namespace etude::realtime
