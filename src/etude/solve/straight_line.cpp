#include "etude/solve/straight_line.hpp"

#include <cmath>

namespace etude::solve {
namespace {

/// Of the terminal constraints. Linear ones need one, and a guess has to be only roughly right.
constexpr int most_linearisations = 20;
constexpr double near_enough = 1e-3;  ///< of a constraint's scale

bool is_terminal(const Iterate& iterate, const Row& row) {
  return row.is_rule() && iterate.end.table.rule_info[row.index].rule >= iterate.model.path_rules;
}

double miss_of(const Row& row, double value) { return row.equality ? value : std::min(value, 0.0); }

/// The sum of squares of the terminal constraints' violations at the end's trial point.
double measure_end(Iterate& iterate) {
  iterate.end.evaluate();
  iterate.barriers[1].rows.read_values();
  double sum = 0.0;
  for (const Row& row : iterate.barriers[1].rows) {
    if (is_terminal(iterate, row)) sum += std::pow(violation_of(row) / row.scale, 2);
  }
  return sum;
}

// Kaczmarz's method: the step is projected onto one linearised constraint after another.
void find_end_step(const Iterate& iterate) {
  constexpr int sweeps = 4;
  const Stage& end = iterate.end;
  const ConstraintRows& rows = iterate.barriers[1].rows;
  end.step.zero(1);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (const Row& row : rows) {
      if (!is_terminal(iterate, row)) continue;
      const double miss =
          miss_of(row, row.packs[0].trial_value[0] + rows.along(row, end.step, 0)[0]);
      const int first = end.rule_starts[row.index];
      const int last = end.rule_starts[row.index + 1];
      const auto state = [&](int e) { return end.table.rule_gradients.entries[e].row; };
      const auto slope = [&](int e) { return end.rule_gradients(0, e) * iterate.scale[state(e)]; };
      double norm = 0.0;
      for (int e = first; e < last; ++e) norm += slope(e) * slope(e);
      for (int e = first; e < last && norm > 0.0; ++e) {
        end.step(0, state(e)) -= miss * slope(e) / norm * iterate.scale[state(e)];
      }
    }
  }
}

}  // namespace

void aim_at_end(Iterate& iterate) {
  constexpr int most_halvings = 10;
  Stage& end = iterate.end;
  const int states = iterate.model.states;
  if (!iterate.evaluate()) return;
  iterate.accept_variables();
  iterate.differentiate();
  iterate.estimate_scales();
  iterate.scaling.forget();  // the run finds its own, along the line
  iterate.path.trial.copy(iterate.path.z, iterate.steps());
  iterate.barriers[1].rows.measure_scales(iterate.scale.data());
  end.trial.copy(end.z, 1);
  double miss = measure_end(iterate);
  for (int round = 0; round < most_linearisations && miss > near_enough * near_enough; ++round) {
    end.differentiate();
    find_end_step(iterate);
    const double before = miss;
    for (int tries = 0; tries < most_halvings && !(miss < before); ++tries) {
      for (int i = 0; i < states; ++i)
        end.trial(0, i) = end.z(0, i) + std::ldexp(end.step(0, i), -tries);
      miss = measure_end(iterate);
    }
    if (!(miss < before)) break;
    end.z.copy(end.trial, 1);
  }
  const Blocks& z = iterate.path.trial;
  for (int k = 1; k <= iterate.steps(); ++k) {
    const double share = static_cast<double>(k) / iterate.steps();
    for (int i = 0; i < states; ++i) z(k, i) = z(0, i) + share * (end.z(0, i) - z(0, i));
  }
}

}  // namespace etude::solve
