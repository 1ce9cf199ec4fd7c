#include "etude/solve/first_point.hpp"

#include <cmath>

#include "etude/math/features.hpp"
#include "etude/solve/rollout.hpp"
#include "etude/solve/straight_line.hpp"

namespace etude::solve {
namespace {

double trial_cost(Iterate& iterate) {
  iterate.share_last_states();
  return iterate.path.evaluate() + iterate.end.evaluate();
}

// A machine that falls in a rollout ends far from where it should, and the run would keep it there.
// So the start is held instead, if it can be, and if asked, only where that costs less.
bool hold_trimmed(Iterate& iterate, const Trim& trim, bool unless_dearer) {
  if (!trim.find(iterate)) return false;
  const double rolled_cost = unless_dearer ? trial_cost(iterate) : infinity;
  iterate.path.z.copy(iterate.path.trial, iterate.steps());
  trim.hold(iterate);
  if (!(rolled_cost <= trial_cost(iterate))) return true;
  iterate.path.trial.copy(iterate.path.z, iterate.steps());
  return false;
}

}  // namespace

FirstPoint load_guess(Iterate& iterate, const Trim& trim, GuessedStates states) {
  const Task& task = iterate.task();
  const Blocks& z = iterate.path.trial;
  const int count = iterate.model.states;
  const Rows controls = task.guess_controls.empty() ? task.anchor.controls : task.guess_controls;
  if (!controls.empty()) z.load(controls, task.steps, count, iterate.model.controls);
  const bool given = !task.guess_states.empty();
  z.load(given ? task.guess_states : one_row(task.start), given ? task.steps + 1 : 1, 0, count);
  for (int k = 0; given && k <= task.steps; ++k) {
    for (int i = 0; i < count; ++i) z(k, i) = std::isnan(z(k, i)) ? task.start[i] : z(k, i);
  }
  place_start_and_controls(iterate, cold_push);
  if (given) {
    place_states(iterate, cold_push);
    return FirstPoint::guessed;
  }
  if (states == GuessedStates::steady || states == GuessedStates::rollout) {
    const Rollout rollout = roll_out(iterate, cold_push);
    if (states == GuessedStates::steady && hold_trimmed(iterate, trim, rollout == Rollout::clear)) {
      return FirstPoint::trimmed;
    }
    if (rollout == Rollout::clear) return FirstPoint::rolled;
    if (rollout == Rollout::crashed) return FirstPoint::crashed;
  }
  hold_start(iterate, cold_push);
  if (features::terminal_rules && states == GuessedStates::straight) {
    aim_at_end(iterate);
    place_states(iterate, cold_push);
  }
  return FirstPoint::drawn;
}

}  // namespace etude::solve
