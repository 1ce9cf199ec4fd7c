#include "etude/realtime/terminal_cost_solver.hpp"

#include <algorithm>

namespace etude::realtime {

// A loose solve is quick, and its barrier rounds the corners that constraints put in the value.
constexpr double terminal_cost_tolerance = 1e-2;

// More keep the value closer to the signals' forecast, and each is a solve of the whole task.
constexpr int refreshes_per_lookahead = 3;

TerminalCostSolver::TerminalCostSolver(const ControllerSetup& setup, SharedSolver& solver,
                                       std::pmr::memory_resource* memory)
    : lookahead_(setup.lookahead),
      period_(std::max(1, setup.lookahead / refreshes_per_lookahead)),
      planner_(solver, setup.steps, {.tolerance = terminal_cost_tolerance, .safety_first = false},
               memory),
      centres_(period_, setup.model->states, memory),
      gradients_(period_, setup.model->states, memory),
      hessians_(period_, setup.model->states * setup.model->states, memory) {}

void TerminalCostSolver::reset() {
  planner_.reset();
  centres_.clear();
  age_ = 0;
}

void TerminalCostSolver::advance(int steps) {
  planner_.advance(steps);
  age_ = std::min(age_ + steps, period_);
}

void TerminalCostSolver::refresh(Task whole, ConstraintChecker& checker, const Deadline& deadline,
                                 const Bounds& leeway) {
  if (!planner_.solve(whole, checker, deadline, leeway).usable) return;
  const int count = std::min(period_, whole.steps - lookahead_);
  const MutableRows centres = centres_.resize(count);
  const MutableRows gradients = gradients_.resize(count);
  const MutableRows hessians = hessians_.resize(count);
  for (int i = 0; i < count; ++i) {
    std::ranges::copy(planner_.solver().states()[lookahead_ + i], centres[i].begin());
    planner_.solver().cost_to_go(whole, lookahead_ + i, gradients[i], hessians[i]);
  }
  age_ = 0;
}

Task::EndValue TerminalCostSolver::end_value() const {
  if (centres_.empty()) return {};
  return {centres_.rows()[age_], gradients_.rows()[age_], hessians_.rows()[age_]};
}

}  // namespace etude::realtime
