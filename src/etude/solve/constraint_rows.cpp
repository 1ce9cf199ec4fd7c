#include "etude/solve/constraint_rows.hpp"

#include <cmath>

namespace etude {
namespace {

std::size_t vectors_for(int steps) { return (steps + simd_width - 1) / simd_width; }

std::size_t most_rows(const StageTable& table) { return 2 * table.variables + table.rules; }

}  // namespace

ConstraintRows::ConstraintRows(const ModelTable& model, Stage& stage, int max_steps,
                               std::pmr::memory_resource* memory)
    : model_(model),
      stage_(stage),
      rows_(most_rows(stage.table), memory),
      packs_(most_rows(stage.table) * vectors_for(max_steps), memory) {}

template <class BoundAt>
void ConstraintRows::add(Row row, int from, bool constant, const BoundAt& bound_at) {
  if (constant && !std::isfinite(bound_at(0))) return;
  const std::size_t vectors = vectors_for(stage_.count);
  row.packs = packs_.span().subspan(size_ * vectors, vectors);
  row.hard = row.penalty == infinity;
  row.yields = !row.hard;
  row.scale = row.distance = 1.0;
  Simd size{};
  each_pack(row, [&](Pack& pack, int k) {
    Simd bound = splat(bound_at(0));
    for (int lane = 0; !constant && lane < simd_width; ++lane) {
      bound[lane] = bound_at(stage_.first + k + lane);
    }
    pack.active = before(stage_.count, k) & ~before(from, k) & (abs(bound) < infinity);
    pack.bound = keep(pack.active, bound);
    pack.y = Simd{};
    size += keep(pack.active, splat(1.0));
  });
  row.size = static_cast<int>(sum_of(size));
  if (row.size > 0) rows_[size_++] = row;
}

void ConstraintRows::add_bounds(const Task& task, int variable) {
  const bool state = variable < model_.states;
  const bool free = std::ranges::find(task.free_states, variable) != task.free_states.end();
  const int from = state && !free && !stage_.is_end() ? 1 : 0;
  const bool constant = task.lower.rows <= 1 && task.upper.rows <= 1;
  const auto low = [&](int k) { return task.lower.empty() ? -infinity : task.lower[k][variable]; };
  const auto high = [&](int k) { return task.upper.empty() ? infinity : task.upper[k][variable]; };
  Row row{.kind = Culprit::Kind::lower_bound,
          .index = variable,
          .slot = variable,
          .sign = 1.0,
          .equality = constant && low(0) == high(0),
          .penalty = state ? task.state_bound_penalty : infinity};
  if (row.equality) return add(row, from, true, low);

  // Bounds that meet at some steps only are parted by a hair, so that there is an interior.
  const auto hair = [&](int k) { return low(k) == high(k) ? 1e-9 : 0.0; };
  add(row, from, constant, [&](int k) { return low(k) - hair(k); });
  row.kind = Culprit::Kind::upper_bound;
  row.slot += model_.states + model_.controls;
  row.sign = -1.0;
  add(row, from, constant, [&](int k) { return high(k) + hair(k); });
}

void ConstraintRows::add_rule(const Task& task, int index) {
  const RuleInfo& info = stage_.table.rule_info[index];
  const Rule rule = task.rules.empty() ? Rule{} : task.rules[info.rule];
  if (!rule.enabled || rule.penalty <= 0.0) return;
  add({.kind = Culprit::Kind::rule,
       .index = index,
       .slot = 2 * (model_.states + model_.controls) + info.rule,
       .sign = 1.0,
       .equality = info.equality,
       .penalty = rule.penalty},
      info.on_states_alone && !stage_.is_end() ? 1 : 0, task.margins.rows <= 1,
      [&](int k) { return task.margins.empty() ? 0.0 : task.margins[k][info.rule]; });
}

void ConstraintRows::begin(const Task& task) {
  size_ = 0;
  for (int j = 0; j < stage_.table.variables; ++j) add_bounds(task, j);
  for (int i = 0; i < stage_.table.rules; ++i) add_rule(task, i);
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

void ConstraintRows::measure_scales(const double* variable_scales) const {
  for (Row& row : *this) {
    if (!row.is_rule()) {
      row.scale = variable_scales[row.index];
      continue;
    }
    Simd change{};
    Simd size{};
    for (int e = stage_.rule_starts[row.index]; e < stage_.rule_starts[row.index + 1]; ++e) {
      const double scale = variable_scales[variable_of(e)];
      each_pack(row, [&](const Pack& pack, int k) {
        change = max(change, keep(pack.active, scale * abs(stage_.rule_gradients[k][e])));
      });
    }
    each_pack(row, [&](const Pack& pack, int) { size = max(size, abs(pack.trial_value)); });
    const double scale = std::max(max_of(change), max_of(size));
    row.scale = scale > 0.0 ? scale : 1.0;
    row.distance = row.scale / std::max(max_of(change), 1e-2 * row.scale);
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

}  // namespace etude
