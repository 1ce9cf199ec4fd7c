#include "etude/solve/rollout.hpp"

#include <cmath>

namespace etude::solve {
namespace {

/// Moves a variable at least min(push * max(size, |bound|), push * (high - low)) inside each bound
/// (Waechter and Biegler 2006, section 3.6).
void place(const Iterate& iterate, int k, int variable, double push) {
  const Task& task = iterate.task();
  const double low = task.lower.empty() ? -infinity : task.lower[k][variable];
  const double high = task.upper.empty() ? infinity : task.upper[k][variable];
  const auto gap = [&](double bound) {
    return push * std::min(std::max(iterate.scale[variable], std::abs(bound)), high - low);
  };
  double& value = iterate.path.trial(k, variable);
  if (low > -infinity) value = std::max(value, low + gap(low));
  if (high < infinity) value = std::min(value, high - gap(high));
}

bool has_bounds(const Iterate& iterate, bool on_controls) {
  return std::ranges::any_of(iterate.barriers, [&](const Barrier& barrier) {
    return std::ranges::any_of(barrier.rows, [&](const Row& row) {
      return !row.is_rule() && row.hard && barrier.rows.bounds_control(row) == on_controls;
    });
  });
}

void place_range(const Iterate& iterate, int k, int first, int last, double push) {
  for (int j = first; j < last; ++j) place(iterate, k, j, push);
}

}  // namespace

bool push_inside(const Iterate& iterate, double push) {
  const Blocks& z = iterate.path.trial;
  bool copied = false;
  bool moved = false;
  for (const Stage* stage : {&iterate.path, &iterate.end}) {
    for (const Row& row : iterate.barriers[stage->is_end() ? 1 : 0].rows) {
      if (row.is_rule() || !row.hard || row.equality) continue;
      // Half the push, so that what was placed with about the right size stays where it is.
      const double near = 0.5 * push * iterate.scale[row.index];
      for (int k = 0; k < stage->count; ++k) {
        const Pack& pack = row.packs[k / simd_width];
        if (pack.trial_value[k % simd_width] >= near || pack.active[k % simd_width] == 0) continue;
        if (!std::exchange(copied, true)) z.copy(iterate.path.z, iterate.steps());
        const double before = z(stage->first + k, row.index);
        place(iterate, stage->first + k, row.index, push);
        moved = moved || z(stage->first + k, row.index) != before;
      }
    }
  }
  return moved;
}

void place_start_and_controls(const Iterate& iterate, BoundPush push) {
  for (int i = 0; i < iterate.model.states; ++i) {
    if (!iterate.is_free(i)) iterate.path.trial(0, i) = iterate.task().start[i];
    if (iterate.is_free(i) && push.states >= 0.0) place(iterate, 0, i, push.states);
  }
  if (!has_bounds(iterate, true)) return;
  for (int k = 0; k < iterate.steps(); ++k) {
    place_range(iterate, k, iterate.model.states, iterate.variables(), push.controls);
  }
}

void place_states(const Iterate& iterate, BoundPush push) {
  if (push.states < 0.0 || !has_bounds(iterate, false)) return;
  for (int k = 1; k <= iterate.steps(); ++k) {
    place_range(iterate, k, 0, iterate.model.states, push.states);
  }
}

Rollout roll_out(Iterate& iterate, BoundPush push) {
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  const bool bounded = push.states >= 0.0 && has_bounds(iterate, false);
  bool crashed = false;
  for (int k = 0; k < iterate.steps(); ++k) {
    iterate.dynamics.advance(z, k);
    for (int i = 0; bounded && !crashed && i < states; ++i) {
      crashed = within_bounds(iterate.task(), k + 1, i, z(k + 1, i)) != z(k + 1, i);
    }
    if (bounded) place_range(iterate, k + 1, 0, states, push.states);
  }
  // Polynomial growth multiplies a state by little over the second half; exponential, by far more.
  constexpr double runaway_growth = 100.0;  // more than t^6 has
  for (int i = 0; i < states; ++i) {
    double early = 0.0;  // the most at the start and at each eighth of the first half
    for (int k = 0; k <= 4; ++k) {
      early = std::max(early, std::abs(z((k * iterate.steps() + 7) / 8, i)));
    }
    const double limit = early == 0.0 ? infinity : runaway_growth * early;
    if (!(std::abs(z(iterate.steps(), i)) < limit)) return Rollout::ran_away;
  }
  return crashed ? Rollout::crashed : Rollout::clear;
}

void hold_start(const Iterate& iterate, BoundPush push) {
  const Blocks& z = iterate.path.trial;
  for (int k = 1; k <= iterate.steps(); ++k) {
    for (int i = 0; i < iterate.model.states; ++i) z(k, i) = z(0, i);
  }
  place_states(iterate, push);
}

void track(Iterate& iterate, const Newton* feedback, BoundPush push) {
  const Blocks& plan = iterate.path.z;
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  const bool bounded = has_bounds(iterate, true);
  z.copy(plan, iterate.steps());
  for (int k = 0; k < iterate.steps(); ++k) {
    for (int a = 0; feedback != nullptr && a < iterate.model.controls; ++a) {
      const double* const gains = feedback->gains(k, a);
      double change = 0.0;
      for (int i = 0; i < states; ++i) change += gains[i] * (z(k, i) - plan(k, i));
      if (std::isfinite(change)) z(k, states + a) += change;
    }
    if (bounded) place_range(iterate, k, states, iterate.variables(), push.controls);
    iterate.dynamics.advance(z, k);
  }
}

}  // namespace etude::solve
