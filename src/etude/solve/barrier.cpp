#include "etude/solve/barrier.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "etude/solve/sizes.hpp"

namespace etude::solve {
namespace {

/// The proximal term, in scaled units. Less adds round-off to the recursion, and more slows the
/// rows' convergence, whose rate it is.
constexpr double least_proximal = by_precision(1e-10, 1e-4);
constexpr double proximal_per_gap = by_precision(1e-6, 1e-3);

/// Calls `body(surplus, shortfall)`, with compile-time flags for the pairs that the row has.
template <class Body>
ETUDE_INLINE void with_pairs(const Row& row, const Body& body) {
  if (row.elastic) return body(std::true_type{}, std::true_type{});
  if (row.equality) return body(std::false_type{}, std::false_type{});
  body(std::true_type{}, std::false_type{});
}

/// Sums logarithms by multiplying mantissas and adding exponents.
class LogSum {
 public:
  ETUDE_INLINE void add(Simd positive) {
    using Limits = std::numeric_limits<double>;
    const Mask product = bits(mantissa_ * positive);
    exponent_ += shifted(product, Limits::digits - 1) - (Limits::max_exponent - 1);
    mantissa_ = from_bits((product & ~bits(splat(-infinity))) | bits(splat(1.0)));
  }

  [[nodiscard]] double total() const {
    double product = 1.0;
    double exponent = 0.0;
    for (int lane = 0; lane < simd_width; ++lane) {
      product *= mantissa_[lane];
      exponent += static_cast<double>(exponent_[lane]);
    }
    return std::log(product) + std::numbers::ln2 * exponent;
  }

 private:
  Simd mantissa_ = splat(1.0);
  Mask exponent_{};
};

struct SlackStepSums {
  Simd primal_rate{}, dual_rate{}, penalty_slope{}, log_slope{}, by_primal{}, by_dual{}, by_both{};

  ETUDE_INLINE void follow(Pair& pair, Mask active, Simd dual_step, double penalty) {
    const Simd dual_change = dual_step * pair.inverse_dual;
    pair.step = keep(active, pair.pull - pair.slack * dual_change);
    const Simd change = pair.step / pair.slack;
    primal_rate = max(primal_rate, -change);
    dual_rate = max(dual_rate, -dual_change);
    penalty_slope += penalty * pair.step;
    log_slope += change;
    by_primal += pair.step * pair.dual;
    by_dual += pair.slack * dual_step;
    by_both += pair.step * dual_step;
  }
};

}  // namespace

void Barrier::try_step(double alpha, Merit& merit) {
  LogSum logs;
  for (const Row& row : rows) {
    Simd residuals{};
    Simd gap{};
    Simd surpluses{};
    Simd shortfalls{};
    Simd breach_sum{};
    Simd breach_most{};
    const bool equality = row.equality;
    const bool lifts = row.is_rule() && !equality;
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int) {
        Simd residual = pack.trial_value;
        if constexpr (shortfall) {
          pack.shortfall.trial = pack.shortfall.slack + alpha * pack.shortfall.step;
          logs.add(pack.shortfall.trial);
          shortfalls += keep(pack.active, pack.shortfall.trial);
          residual += pack.shortfall.trial;
        }
        if constexpr (surplus) {
          Simd slack = pack.surplus.slack + alpha * pack.surplus.step;
          // Where a curved rule gives more room than was expected, taking it improves everything.
          if (lifts) slack = pack.active ? max(slack, residual) : slack;
          pack.surplus.trial = slack;
          logs.add(slack);
          if constexpr (shortfall) surpluses += keep(pack.active, slack);
          residual -= slack;
        }
        residual = abs(keep(pack.active, residual));
        residuals += residual;
        gap = max(gap, residual);
        const Simd breach = max(-pack.trial_value, equality ? pack.trial_value : Simd{});
        if constexpr (shortfall) breach_sum += breach;
        breach_most = max(breach_most, breach);
      });
    });
    merit.infeasibility += sum_of(residuals) / row.scale;
    merit.row_residual = std::max(merit.row_residual, max_of(gap) / row.scale);
    if (row.elastic) {
      merit.penalties +=
          row.penalty * sum_of(shortfalls) + row.surplus_penalty() * sum_of(surpluses);
    }
    if (row.hard) {
      const double breach = max_of(breach_most);
      merit.violation = std::max(merit.violation, breach);
      merit.relative_violation =
          std::max(merit.relative_violation, breach / violation_unit(row.size));
    } else {
      merit.soft_cost += row.penalty * sum_of(breach_sum);
    }
  }
  if (rows.begin() != rows.end()) merit.log_slacks += logs.total();
}

void Barrier::accept(double alpha, double dual_alpha, double unit, Complementarity& result) {
  stage_.kinks.note_step(alpha);
  Simd sum{};
  Simd undecided{};
  for (const Row& row : rows) {
    const double per_slack = 1.0 / row.scale;
    const double per_dual = row.scale / unit;
    const auto move = [&](Pair& pair, Mask active, Simd dual_step) {
      pair.slack = pair.trial;
      pair.dual += dual_step;
      const Simd slack = keep(active, pair.slack);
      sum += slack * pair.dual;
      undecided = max(undecided, min(per_slack * slack, per_dual * pair.dual));
    };
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int) {
        const Simd step = (surplus ? dual_alpha : alpha) * pack.y_step;
        pack.value = pack.trial_value;
        pack.y += step;
        if constexpr (surplus) move(pack.surplus, pack.active, step);
        if constexpr (shortfall) move(pack.shortfall, pack.active, -step);
      });
    });
  }
  result.sum += sum_of(sum);
  result.undecided = std::max(result.undecided, max_of(undecided));
}

void Barrier::add_to_residual() {
  for (const Row& row : rows) {
    each_pack(row, [&](const Pack& pack, int k) {
      rows.add_gradient(row, pack, -pack.y, stage_.residual, k);
      if (row.is_rule()) stage_.rule_duals[k][row.index] = pack.y;
    });
  }
}

// weight = 1 / (surplus / its dual + shortfall / its dual + delta). The proximal term delta lets
// redundant constraints through, and keeps the recursion's round-off small. It grows with the gap,
// because curved equalities that are redundant at the solution contradict each other before it.
void Barrier::add_to_hessian(double unit, double gap) {
  for (const Row& row : rows) {
    const bool exact = rows.bounds_control(row) && !row.equality;
    const double softness =
        row.equality ? std::max(least_proximal, proximal_per_gap * gap) : least_proximal;
    const double delta = exact ? 0.0 : softness * row.scale * row.scale / unit;
    const auto compliance = [](Pair& pair) {
      pair.inverse_dual = 1.0 / pair.dual;
      return pair.slack * pair.inverse_dual;
    };
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int) {
        Simd sum = splat(delta);
        if constexpr (surplus) sum += compliance(pack.surplus);
        if constexpr (shortfall) sum += compliance(pack.shortfall);
        pack.weight = keep(pack.active, 1.0 / sum);
      });
    });
    rows.add_outer_product(row);
  }
}

// A pair's linearised centring is  d slack = pull - slack / dual * d dual. Mehrotra's corrector
// takes the product of the last direction's two steps off mu.
void Barrier::add_to_right_side(double mu, bool corrector) {
  const auto pulled = [&](Pair& pair, Simd dual_step) {
    const Simd target = corrector ? mu - pair.step * dual_step : splat(mu);
    const Simd slack = target * pair.inverse_dual;
    pair.pull = slack - pair.slack;
    return slack;
  };
  for (const Row& row : rows) {
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int k) {
        Simd shift = pack.value;
        if constexpr (surplus) shift -= pulled(pack.surplus, pack.y_step);
        if constexpr (shortfall) shift += pulled(pack.shortfall, -pack.y_step);
        pack.shift = shift;
        rows.add_gradient(row, pack, pack.weight * shift, stage_.right_side, k);
      });
    });
  }
}

void Barrier::correct(double alpha, bool closes_room) {
  for (const Row& row : rows) {
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int k) {
        Simd aimed = pack.shift;
        Simd trial = pack.trial_value;
        if constexpr (surplus) {
          aimed += pack.surplus.pull;
          trial -=
              closes_room ? pack.surplus.slack + alpha * pack.surplus.step : pack.surplus.trial;
        }
        if constexpr (shortfall) {
          aimed -= pack.shortfall.pull;
          trial += pack.shortfall.trial;
        }
        const Simd change = trial - (1.0 - alpha) * aimed;
        pack.shift += change;
        rows.add_gradient(row, pack, pack.weight * change, stage_.right_side, k);
      });
    });
  }
}

void Barrier::follow(SlackStep& slacks) {
  SlackStepSums sums;
  for (const Row& row : rows) {
    const double surplus_penalty = row.elastic ? row.surplus_penalty() : 0.0;
    const double penalty = row.penalty;
    with_pairs(row, [&](auto surplus, auto shortfall) {
      each_pack(row, [&](Pack& pack, int k) {
        const Simd step =
            keep(pack.active, -pack.weight * (rows.along(row, stage_.step, k) + pack.shift));
        pack.y_step = step;
        if constexpr (surplus) sums.follow(pack.surplus, pack.active, step, surplus_penalty);
        if constexpr (shortfall) sums.follow(pack.shortfall, pack.active, -step, penalty);
      });
    });
  }
  slacks.primal_rate = std::max(slacks.primal_rate, max_of(sums.primal_rate));
  slacks.dual_rate = std::max(slacks.dual_rate, max_of(sums.dual_rate));
  slacks.penalty_slope += sum_of(sums.penalty_slope);
  slacks.log_slope += sum_of(sums.log_slope);
  slacks.by_primal += sum_of(sums.by_primal);
  slacks.by_dual += sum_of(sums.by_dual);
  slacks.by_both += sum_of(sums.by_both);
}

}  // namespace etude::solve
