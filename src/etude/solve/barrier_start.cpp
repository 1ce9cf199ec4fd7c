#include <cmath>

#include "etude/solve/barrier.hpp"

// Where slacks and duals begin. Inactive lanes hold a slack and a dual of one, and never move.

namespace etude::solve {
namespace {

// Shares of a row's scale.
constexpr double first_slack = 1e-2;  ///< Ipopt's `slack_bound_push`
constexpr double least_slack =
    by_precision(1e-12, 1e-7);  ///< positive, and no larger than round-off

void place(Pair& pair, Mask active, Simd slack, Simd dual) {
  pair.slack = active ? slack : splat(1.0);
  pair.dual = active ? dual : splat(1.0);
  pair.step = Simd{};
}

/// The width of the interval that y lies in.
double dual_room(const Row& row) { return row.penalty + row.surplus_penalty(); }

void derive_multiplier(const Row& row, Pack& pack) {
  if (row.has_surplus()) pack.y = keep(pack.active, pack.surplus.dual - row.surplus_penalty());
  pack.y_step = Simd{};
}

}  // namespace

int Barrier::pairs() const {
  int count = 0;
  for (const Row& row : rows)
    count += row.count * ((row.has_surplus() ? 1 : 0) + (row.elastic ? 1 : 0));
  return count;
}

// An elastic row starts as if it were hard: the Newton step then tries to meet it outright.
void Barrier::start_cold(double mu) {
  for (const Row& row : rows) {
    const bool inside = !row.is_rule() && row.hard;  // the first guess was put within these
    const double least = (inside ? least_slack : first_slack) * row.scale;
    const double room = dual_room(row);
    each_pack(row, [&](Pack& pack, int) {
      Simd slack = row.equality ? Simd{} : max(abs(pack.trial_value), splat(least));
      if (row.elastic) slack = max(slack, splat(2.0 * mu / room));
      if (row.has_surplus()) place(pack.surplus, pack.active, slack, mu / slack);
      if (row.elastic) {
        const Simd dual = room - pack.surplus.dual;
        place(pack.shortfall, pack.active, mu / dual, dual);
      }
      derive_multiplier(row, pack);
    });
  }
}

void Barrier::start_warm(double mu, double unit) {
  for (const Row& row : rows) {
    const double push = row.scale * std::sqrt(mu / unit);
    const double room = dual_room(row);
    const auto slack_for = [&](Simd gap, Simd dual) {
      return max(gap, mu / max(dual, splat(mu / push)));
    };
    each_pack(row, [&](Pack& pack, int) {
      if (row.has_surplus()) {
        Simd dual = pack.y + row.surplus_penalty();
        Simd slack = slack_for(pack.trial_value, dual);
        dual = max(dual, mu / slack);
        if (row.elastic) {
          Simd other = row.penalty - pack.y;
          const Simd lack = slack_for(-pack.trial_value, other);
          other = min(max(other, mu / lack), splat(0.5 * room));
          dual = min(dual, splat(0.5 * room));
          const Mask nearer_top = pack.y + row.surplus_penalty() > 0.5 * room;
          place(pack.shortfall, pack.active, lack, nearer_top ? other : room - dual);
          dual = nearer_top ? room - other : dual;
        }
        place(pack.surplus, pack.active, slack, dual);
      }
      derive_multiplier(row, pack);
    });
  }
}

// surplus - shortfall = value, and mu / surplus + mu / shortfall = the room for y.
void Barrier::make_elastic(double mu, double penalty) {
  for (Row& row : rows) {
    if (row.hard && !rows.bounds_control(row)) {
      row.elastic = true;
      row.penalty = penalty / row.scale;
    }
    const double t = mu / dual_room(row);
    each_pack(row, [&](Pack& pack, int) {
      const Simd value = pack.trial_value;
      if (row.elastic) {
        const Simd larger = 0.5 * (abs(value) + sqrt(value * value + 4.0 * t * t));
        const Simd smaller = t * t / larger;
        const Simd surplus = t + (value > 0.0 ? larger : smaller);
        const Simd shortfall = t + (value > 0.0 ? smaller : larger);
        place(pack.surplus, pack.active, surplus, mu / surplus);
        place(pack.shortfall, pack.active, shortfall, mu / shortfall);
      } else if (row.has_surplus()) {
        const Simd slack = max(value, splat(least_slack * row.scale));
        place(pack.surplus, pack.active, slack, mu / slack);
      }
      derive_multiplier(row, pack);
    });
  }
}

}  // namespace etude::solve
