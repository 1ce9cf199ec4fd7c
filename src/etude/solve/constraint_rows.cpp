#include "etude/solve/constraint_rows.hpp"

#include <cmath>
#include <limits>

#include "etude/math/features.hpp"
#include "etude/solve/constraints.hpp"

namespace etude::solve {
namespace {

/// Bounds that meet at some steps only are parted by this share of their size, so that there is an
/// interior. It is far below any tolerance.
constexpr double bound_parting = by_precision(1e-9, 1e-5);

/// A rule's gradient can vanish where it is nearest to being violated. Its size is then this share
/// of its scale: less would ask for more accuracy than the proximal term gives.
constexpr double least_size_share = 1e-3;

// A curved inequality may be huge far from where it binds, as a fourth power is. Its scale is at
// most a multiple of its size there, unless that vanishes.
constexpr double most_scale_per_size = 10.0;
constexpr double least_scale_share = 1e-6;

/// Memory is taken in these, so that it does not depend on the width of vectors.
int whole_blocks(int steps) { return (steps + block_steps - 1) / block_steps * block_steps; }

std::size_t vectors_for(int steps) { return (steps + simd_width - 1) / simd_width; }

std::size_t most_rows(const ModelTable& model, const StageTable& table) {
  const int sides = model.bounded_state_sides < 0 ? 2 * model.states : model.bounded_state_sides;
  return sides + 2 * (table.variables - model.states) + table.rules;
}

/// The first of a stage's steps, counted from its own beginning, at which `moment` comes.
int first_in(const Stage& stage, Moment moment, const Task& task) {
  return std::max(steps_of(moment, task.steps).first - stage.first, 0);
}

double bound_penalty(const Task& task, int state) {
  return task.state_bound_penalty /
         (task.state_bound_units.empty() ? 1.0 : task.state_bound_units[state]);
}

}  // namespace

ConstraintRows::ConstraintRows(const ModelTable& model, Stage& stage, int max_steps,
                               std::pmr::memory_resource* memory)
    : model_(model),
      stage_(stage),
      rows_(most_rows(model, stage.table), memory),
      packs_(rows_.span().size() * vectors_for(whole_blocks(max_steps)),
             rows_.span().size() * max_steps * sizeof(Pack) / simd_width, memory) {}

template <class BoundAt>
void ConstraintRows::add(Row row, int from, bool constant, const BoundAt& bound_at) {
  if (constant && !(std::abs(bound_at(0)) < remote_bound)) return;
  if (size_ == std::ssize(rows_.span())) return;  // so what is left has no bounds
  const std::size_t vectors = vectors_for(stage_.count);
  row.packs = packs_.span().subspan(size_ * vectors, vectors);
  row.hard = row.penalty == infinity;
  row.elastic = !row.hard;
  row.scale = row.size = 1.0;
  Simd size{};
  each_pack(row, [&](Pack& pack, int k) {
    Simd bound = splat(bound_at(0));
    for (int lane = 0; !constant && lane < simd_width; ++lane) {
      bound[lane] = bound_at(stage_.first + k + lane);
    }
    pack.active = before(stage_.count, k) & ~before(from, k) & (abs(bound) < remote_bound);
    pack.bound = keep(pack.active, bound);
    pack.y = Simd{};
    size += keep(pack.active, splat(1.0));
  });
  row.count = static_cast<int>(sum_of(size));
  if (row.count > 0) rows_[size_++] = row;
}

void ConstraintRows::add_bounds(const Task& task, int variable) {
  const bool state = variable < model_.states;
  const bool free = std::ranges::find(task.free_states, variable) != task.free_states.end();
  const int from = first_in(stage_, state && !free ? Moment::arrival : Moment::departure, task);
  const bool constant = task.lower.rows <= 1 && task.upper.rows <= 1;
  const auto is_open = [&](Rows bounds) {
    for (int k = 0; k < std::min(bounds.rows, task.steps + 1); ++k) {
      if (std::abs(bounds[k][variable]) < remote_bound) return false;
    }
    return true;
  };
  if (is_open(task.lower) && is_open(task.upper)) return;
  const auto low = [&](int k) { return task.lower.empty() ? -infinity : task.lower[k][variable]; };
  const auto high = [&](int k) { return task.upper.empty() ? infinity : task.upper[k][variable]; };
  Row row{.kind = Culprit::Kind::lower_bound,
          .index = variable,
          .slot = variable,
          .sign = 1.0,
          .equality = constant && low(0) == high(0),
          .penalty = state ? bound_penalty(task, variable) : infinity};
  if (row.equality) return add(row, from, true, low);

  double size = 0.0;
  const auto hair = [&](int k) {
    if (low(k) != high(k)) return 0.0;
    for (int step = 0, last = size > 0.0 ? -1 : task.steps; step <= last; ++step) {
      for (const double bound : {std::abs(low(step)), std::abs(high(step))}) {
        if (bound < remote_bound) size = std::max(size, bound);
      }
    }
    size = std::max(size, std::numeric_limits<double>::min());
    return bound_parting * size;
  };
  add(row, from, constant, [&](int k) { return low(k) - hair(k); });
  row.kind = Culprit::Kind::upper_bound;
  row.slot += model_.states + model_.controls;
  row.sign = -1.0;
  add(row, from, constant, [&](int k) { return high(k) + hair(k); });
}

void ConstraintRows::add_rule(const Task& task, int index) {
  const RuleInfo& info = stage_.table.rule_info[index];
  Row row{.kind = Culprit::Kind::rule,
          .index = index,
          .slot = 2 * (model_.states + model_.controls) + index,
          .sign = 1.0,
          .equality = info.equality};
  if (info.rule < 0) {
    row.penalty = bound_penalty(task, info.state);
    const int first = starts_outside(info, task) ? 1 : 0;
    return add(row, first, task.lower.rows <= 1 && task.upper.rows <= 1,
               [&](int k) { return bound_within(info, task.lower, task.upper, k); });
  }
  const Rule rule = rule_of(task, info.rule);
  if (!rule.enabled || rule.penalty <= 0.0) return;
  row.penalty = rule.penalty;
  add(row, first_in(stage_, moment_of(model_, info), task), task.margins.rows <= 1,
      [&](int k) { return margin_of(task, k, info.rule); });
}

void ConstraintRows::begin(const Task& task) {
  size_ = 0;
  for (int j = 0; j < stage_.table.variables; ++j) add_bounds(task, j);
  for (int i = 0; features::rules && i < stage_.table.rules; ++i) add_rule(task, i);
}

void ConstraintRows::add_outer_product(const Row& row) const {
  if (!row.is_rule()) {
    const int entry = stage_.diagonal[row.index];
    each_pack(row, [&](const Pack& pack, int k) { stage_.hessian[k][entry] += pack.weight; });
    return;
  }
  const int last = stage_.rule_starts[row.index + 1];
  for (int a = stage_.rule_starts[row.index]; a < last; ++a) {
    int entry = stage_.diagonal[variable_of(a)];
    for (int b = a; b < last; ++b) {
      while (stage_.table.hessian.entries[entry].row != variable_of(b)) ++entry;
      each_pack(row, [&](const Pack& pack, int k) {
        const Slice gradients = stage_.rule_gradients[k];
        stage_.hessian[k][entry] += keep(pack.active, pack.weight * gradients[a] * gradients[b]);
      });
    }
  }
}

void ConstraintRows::measure_rule(Row& row, const double* variable_scales) const {
  Simd most_change{};
  Simd least = splat(infinity);
  Simd nearest_change{};
  each_pack(row, [&](const Pack& pack, int k) {
    Simd change{};
    for (int e = stage_.rule_starts[row.index]; e < stage_.rule_starts[row.index + 1]; ++e) {
      change = max(variable_scales[variable_of(e)] * abs(stage_.rule_gradients[k][e]), change);
    }
    most_change = max(most_change, keep(pack.active, change));
    const Mask nearer = pack.active & (pack.trial_value < least);
    least = nearer ? pack.trial_value : least;
    nearest_change = nearer ? change : nearest_change;
  });
  row.scale = std::max(row.scale, max_of(most_change));
  if (row.scale == 0.0) row.scale = 1.0;  // it is zero and flat, so that any scale serves

  const double lowest = -max_of(-least);
  const double change = max_of(keep(least == lowest, nearest_change));
  if (!row.equality && stage_.table.curvature) {
    row.scale = std::clamp(most_scale_per_size * std::max(change, std::abs(lowest)),
                           least_scale_share * row.scale, row.scale);
  }
  row.size = row.equality ? row.scale : std::max({change, -lowest, least_size_share * row.scale});
}

void ConstraintRows::measure_scales(const double* variable_scales) const {
  for (Row& row : *this) {
    Simd largest{};
    for (const Pack& pack : row.packs) largest = max(abs(pack.trial_value), largest);
    row.scale = max_of(largest);
    if (row.is_rule()) {
      measure_rule(row, variable_scales);
    } else {
      row.size = variable_scales[row.index];
      row.scale = std::max(row.scale, row.size);
    }
  }
}

void ConstraintRows::excuse_first_step() const {
  const RuleInfo* const infos = stage_.table.rule_info;
  for (int broken = 0; broken < stage_.table.rules; ++broken) {
    if (!infos[broken].on_states_alone || !(stage_.rules(0, broken) < 0.0)) continue;
    for (const Row& row : *this) {
      if (row.is_rule() && infos[row.index].rule == infos[broken].rule) row.packs[0].active[0] = 0;
    }
  }
}

void ConstraintRows::drop_remote() const {
  if (!features::rules) return;
  if (!stage_.is_end()) excuse_first_step();
  for (Row& row : *this) {
    if (!row.is_rule() || row.equality) continue;
    Simd count{};
    for (Pack& pack : row.packs) {
      pack.active &= ~(pack.trial_value >= remote_bound);
      pack.trial_value = keep(pack.active, pack.trial_value);
      pack.y = keep(pack.active, pack.y);
      count += keep(pack.active, splat(1.0));
    }
    row.count = static_cast<int>(sum_of(count));
  }
}

void ConstraintRows::read_values() const {
  for (const Row& row : *this) {
    const Blocks& source = row.is_rule() ? stage_.rules : stage_.trial;
    const int index = row.index;
    const double sign = row.sign;
    each_pack(row, [&](Pack& pack, int k) {
      pack.trial_value = keep(pack.active, sign * (source[k][index] - pack.bound));
    });
  }
}

}  // namespace etude::solve
