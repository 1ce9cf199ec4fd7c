#include "etude/solve/rollout.hpp"

#include <cmath>

namespace etude {
namespace {

void place(const Iterate& iterate, int k, int variable, double inset) {
  const Task& task = iterate.task();
  const double low = task.lower.empty() ? -infinity : task.lower[k][variable];
  const double high = task.upper.empty() ? infinity : task.upper[k][variable];
  const auto gap = [&](double bound) {
    return inset * std::min(std::max(1.0, std::abs(bound)), high - low);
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

void place_range(const Iterate& iterate, int k, int first, int last, double inset) {
  for (int j = first; j < last; ++j) place(iterate, k, j, inset);
}

}  // namespace

void place_start_and_controls(const Iterate& iterate, Inset inset) {
  for (int i = 0; i < iterate.model.states; ++i) {
    if (!iterate.is_free(i)) iterate.path.trial(0, i) = iterate.task().start[i];
    if (iterate.is_free(i) && inset.states >= 0.0) place(iterate, 0, i, inset.states);
  }
  if (!has_bounds(iterate, true)) return;
  for (int k = 0; k < iterate.steps(); ++k) {
    place_range(iterate, k, iterate.model.states, iterate.variables(), inset.controls);
  }
}

void place_states(const Iterate& iterate, Inset inset) {
  if (inset.states < 0.0 || !has_bounds(iterate, false)) return;
  for (int k = 1; k <= iterate.steps(); ++k) {
    place_range(iterate, k, 0, iterate.model.states, inset.states);
  }
}

bool roll_out(Iterate& iterate, Inset inset) {
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  const bool bounded = inset.states >= 0.0 && has_bounds(iterate, false);
  for (int k = 0; k < iterate.steps(); ++k) {
    iterate.dynamics.advance(z, k);
    if (bounded) place_range(iterate, k + 1, 0, states, inset.states);
  }
  // Polynomial growth multiplies a state by little over the second half; exponential, by far more.
  for (int i = 0; i < states; ++i) {
    double early = 1.0;
    for (int k = 0; k <= 4; ++k) {
      early = std::max(early, std::abs(z((k * iterate.steps() + 7) / 8, i)));
    }
    if (!(std::abs(z(iterate.steps(), i)) < 100.0 * early)) return false;
  }
  return true;
}

void hold_start(const Iterate& iterate, Inset inset) {
  const Blocks& z = iterate.path.trial;
  for (int k = 1; k <= iterate.steps(); ++k) {
    for (int i = 0; i < iterate.model.states; ++i) z(k, i) = z(0, i);
  }
  place_states(iterate, inset);
}

void track(Iterate& iterate, const Newton* feedback, Inset inset) {
  const Blocks& plan = iterate.path.z;
  const Blocks& z = iterate.path.trial;
  const int states = iterate.model.states;
  const bool bounded = has_bounds(iterate, true);
  z.copy(plan, iterate.steps());
  for (int k = 0; k < iterate.steps(); ++k) {
    for (int a = 0; feedback != nullptr && a < iterate.model.controls; ++a) {
      double change = 0.0;
      for (int i = 0; i < states; ++i) change += feedback->gain(k, a, i) * (z(k, i) - plan(k, i));
      if (std::isfinite(change)) z(k, states + a) += change;
    }
    if (bounded) place_range(iterate, k, states, iterate.variables(), inset.controls);
    iterate.dynamics.advance(z, k);
  }
}

}  // namespace etude
