#include "etude/solve/culprit.hpp"

#include <cmath>

#include "etude/solve/constraints.hpp"

namespace etude::solve {
namespace {

using Kind = Culprit::Kind;

/// Calls `body(culprit, row, value)` for each constraint at each step where it applies.
template <class Body>
void each_constraint(const Iterate& iterate, const Body& body) {
  for (const Stage* stage : {&iterate.path, &iterate.end}) {
    for (const Row& row : iterate.barriers[stage->is_end() ? 1 : 0].rows) {
      for (int k = 0; k < stage->count; ++k) {
        const Pack& pack = row.packs[k / simd_width];
        if (pack.active[k % simd_width] == 0) continue;
        const int step = stage->first + k;
        body(row.is_rule() ? culprit_of(stage->table.rule_info[row.index], step)
                           : Culprit{row.kind, row.index, step},
             row, pack.trial_value[k % simd_width]);
      }
    }
  }
}

/// Keeps the earliest of the places that it is told are bad.
struct Earliest {
  Culprit culprit;

  void check(double value, Culprit place) {
    if (std::isfinite(value)) return;
    if (culprit.kind == Kind::none || place.step < culprit.step) culprit = place;
  }
};

}  // namespace

Culprit worst_violation(const Iterate& iterate) {
  Culprit worst;
  double most = 0.0;
  const auto consider = [&](Culprit place, double amount, double unit) {
    if (amount / unit <= most * (1.0 + 1e-6)) return;  // of equal ones, the first
    most = amount / unit;
    worst = place;
    worst.amount = amount;
  };
  each_constraint(iterate, [&](Culprit place, const Row& row, double value) {
    if (row.hard)
      consider(place, row.equality ? std::abs(value) : -value, violation_unit(row.size));
  });
  for (int k = 0; k < iterate.steps(); ++k) {
    for (int i = 0; i < iterate.model.states; ++i) {
      consider({Kind::dynamics, i, k}, std::abs(iterate.dynamics.trial_defects(k, i)),
               iterate.defect_unit(i));
    }
  }
  return worst;
}

Culprit first_bad_value(const Iterate& iterate) {
  Earliest earliest;
  for (int k = 0; k < iterate.steps(); ++k) {
    for (int i = 0; i < iterate.model.states; ++i) {
      earliest.check(iterate.dynamics.trial_defects(k, i), {Kind::dynamics, i, k});
    }
    earliest.check(iterate.path.costs(k, 0), {Kind::cost, 0, k});
  }
  earliest.check(iterate.end.costs(0, 0), {Kind::cost, 0, iterate.steps()});
  each_constraint(iterate,
                  [&](Culprit at, const Row&, double value) { earliest.check(value, at); });
  return earliest.culprit;
}

Culprit first_bad_derivative(const Iterate& iterate) {
  Earliest earliest;
  const Pattern& jacobian = iterate.model.dynamics.jacobian;
  for (int k = 0; k < iterate.steps(); ++k) {
    for (int e = 0; e < jacobian.size; ++e) {
      earliest.check(iterate.dynamics.jacobian(k, e), {Kind::dynamics, jacobian.entries[e].row, k});
    }
  }
  for (const Stage* stage : {&iterate.path, &iterate.end}) {
    const StageTable& table = stage->table;
    for (int k = 0; k < stage->count; ++k) {
      const int step = stage->first + k;
      for (int e = 0; e < table.rule_gradients.size; ++e) {
        const RuleInfo& info = table.rule_info[table.rule_gradients.entries[e].column];
        earliest.check(stage->rule_gradients(k, e), culprit_of(info, step));
      }
      for (int j = 0; j < table.variables; ++j) {
        earliest.check(stage->gradient(k, j), {Kind::cost, 0, step});
      }
      for (int e = 0; e < table.hessian.size; ++e) {
        earliest.check(stage->hessian(k, e), {Kind::cost, 0, step});
      }
    }
  }
  return earliest.culprit;
}

}  // namespace etude::solve
