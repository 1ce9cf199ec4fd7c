#include "etude/solve/sensitivity.hpp"

#include <cmath>

#include "etude/math/features.hpp"
#include "etude/solve/constraints.hpp"

namespace etude::solve {
namespace {

/// The changes of what the row is held to.
Rows bound_changes(const Stage& stage, const Row& row, const TaskChange& change) {
  if (!row.is_rule()) return row.sign > 0 ? change.lower : change.upper;
  const RuleInfo& info = stage.table.rule_info[row.index];
  return info.rule >= 0 ? change.margins : info.upper ? change.upper : change.lower;
}

double bound_change(const Stage& stage, const Row& row, Rows changes, int step) {
  if (!row.is_rule()) return row.sign * changes[step][row.index];
  const RuleInfo& info = stage.table.rule_info[row.index];
  return info.rule >= 0 ? changes[step][info.rule] : bound_within(info, changes, changes, step);
}

}  // namespace

Sensitivity::Sensitivity(Iterate& iterate, Newton& newton, int max_steps,
                         std::pmr::memory_resource* memory)
    : iterate_(iterate),
      newton_(newton),
      cost_change_(iterate.model.change.path ? iterate.variables() : 0, max_steps, memory),
      rule_change_(iterate.model.change.path
                       ? std::max(iterate.path.table.rules, iterate.end.table.rules)
                       : 0,
                   max_steps, memory),
      next_change_(iterate.dynamics.trial_defects),
      direction_(iterate.model.change.parameters / block_steps + 1, memory),
      sizes_(4 * static_cast<std::size_t>(iterate.variables()), memory) {}

// How far its bounds let it move, and the cost's curvature before that alone costs as much as all.
double Sensitivity::reach_of(int variable) const {
  const Stage& path = iterate_.path;
  double bend = iterate_.steps() * iterate_.largest(path, path.hessian, path.diagonal[variable]);
  if (variable < iterate_.model.states) {
    bend += std::abs(iterate_.end.hessian(0, iterate_.end.diagonal[variable]));
  }
  return std::min(std::sqrt(iterate_.scales.cost / bend), width_of(iterate_.task(), variable));
}

// A row's weight rests on how far its variables have moved. Along an axis that the plan leaves
// idle, that is round-off, and so heavy a row would swamp the recursion. A derivative asks how far
// they could move: as far as a step in each control takes them in a part of the horizon.
void Sensitivity::size_rows_by_reach() {
  constexpr double least_share = 0.3;  // of its reach; each tenth less costs two digits
  constexpr int horizon_parts = 8;
  const int states = iterate_.model.states;
  const auto part = [&](std::size_t i) {
    return sizes_.span().subspan(i * iterate_.variables(), iterate_.variables());
  };
  const std::span<double> sizes = part(0);
  const std::span<double> reach = part(1);
  const std::span<double> z = part(2);
  const std::span<double> next = part(3);
  bool any_idle = false;
  for (int j = states; j < iterate_.variables(); ++j) {
    const double size = least_share * reach_of(j);
    z[j] = size < infinity && size > iterate_.scale[j] ? size : 0.0;
    any_idle = any_idle || z[j] > 0.0;
  }
  if (!any_idle) return;
  for (int j = 0; j < iterate_.variables(); ++j) {
    if (j < states) z[j] = 0.0, reach[j] = least_share * reach_of(j);
    sizes[j] = std::max(iterate_.scale[j], z[j]);
  }
  const Pattern& pattern = iterate_.model.dynamics.jacobian;
  const int window = std::min(iterate_.steps(), std::max(iterate_.steps() / horizon_parts, states));
  for (int k = 0; k < window; ++k) {
    std::ranges::fill(next, 0.0);
    for (int e = 0; e < pattern.size; ++e) {
      next[pattern.entries[e].row] +=
          iterate_.dynamics.jacobian(k, e) * z[pattern.entries[e].column];
    }
    for (int i = 0; i < states; ++i) {
      z[i] = std::clamp(next[i], -reach[i], reach[i]);
      sizes[i] = std::max(sizes[i], std::abs(z[i]));
    }
  }
  for (const Barrier& barrier : iterate_.barriers) barrier.rows.measure_scales(sizes.data());
}

void Sensitivity::factorise(double response_steps) {
  iterate_.differentiate();
  iterate_.stationarity();
  if (features::rules && iterate_.path.table.rules + iterate_.end.table.rules > 0)
    size_rows_by_reach();
  newton_.assemble(true);
  newton_.set_right_side(0.0, false);
  const auto is_convex = [&](double regularisation) {
    return features::offline && response_steps > 1.0
               ? newton_.factorise_detuned(regularisation, response_steps)
               : newton_.factorise(regularisation);
  };
  constexpr double least =
      by_precision(1e-12, 1e-6);  // as little as round-off lets show, to keep derivatives true
  regularisation_ = 0.0;
  while (!is_convex(regularisation_) && regularisation_ < most_regularisation) {
    regularisation_ = std::max(least, 10.0 * regularisation_);
  }
}

void Sensitivity::polish(MutableRows states, MutableRows controls) const {
  newton_.forward(iterate_.dynamics.defects);
  const Stage& path = iterate_.path;
  const Task& task = iterate_.task();
  for (int k = 0; k < states.rows; ++k) {
    for (int i = 0; i < states.columns; ++i) states[k][i] = path.z(k, i) + path.step(k, i);
  }
  for (int k = 0; k < controls.rows; ++k) {
    for (int a = 0, j = iterate_.model.states; a < controls.columns; ++a, ++j) {
      double& control = controls[k][a];
      control = path.z(k, j) + path.step(k, j);
      if (!task.lower.empty()) control = std::max(control, task.lower[k][j]);
      if (!task.upper.empty()) control = std::min(control, task.upper[k][j]);
    }
  }
}

void Sensitivity::add_parameters(const Stage& stage, std::span<const double> change) {
  const ChangeTable& table = iterate_.model.change;
  auto* const direction = reinterpret_cast<double*>(direction_.data());
  std::fill_n(direction, table.parameters, 0.0);
  std::copy_n(change.begin(), std::min<std::size_t>(change.size(), table.parameters), direction);
  const std::array<const Lanes*, 6> inputs{
      stage.z.data(),          stage.context.data(),
      stage.rule_duals.data(), iterate_.dynamics.costates.data(),
      direction_.data(),       stage.kinks.inputs()};
  const std::array outputs{cost_change_.data(), stage.right_side.data(), rule_change_.data(),
                           next_change_.data()};
  const Kernel kernel = stage.is_end() ? table.end : table.path;
  kernel(iterate_.task().parameters.data(), stage.count, inputs.data(), outputs.data());
  const int variables = stage.table.variables;
  for (int k = 0; k < stage.count; k += simd_width) {
    const Slice cost(column(cost_change_.data(), variables, k));
    for (int j = 0; j < variables; ++j) stage.right_side[k][j] += stage.cost_scale() * cost[j];
  }
}

// A row's value moves by `shift`, which the eliminated system sees as gradient * weight * shift.
void Sensitivity::add_rows(const Stage& stage, const TaskChange& change) const {
  const ConstraintRows& rows = iterate_.barriers[stage.is_end() ? 1 : 0].rows;
  for (const Row& row : rows) {
    const Rows bounds = bound_changes(stage, row, change);
    const bool moves = row.is_rule() && !change.parameters.empty();
    if (bounds.empty() && !moves) continue;
    each_pack(row, [&](const Pack& pack, int k) {
      Simd shift =
          moves ? Slice(column(rule_change_.data(), stage.table.rules, k))[row.index] : Simd{};
      for (int lane = 0; !bounds.empty() && lane < simd_width; ++lane) {
        shift[lane] -= bound_change(stage, row, bounds, stage.first + k + lane);
      }
      rows.add_gradient(row, pack, keep(pack.active, pack.weight * shift), stage.right_side, k);
    });
  }
}

void Sensitivity::differentiate(const TaskChange& change) {
  next_change_.zero(iterate_.steps());
  for (const Stage* stage : {&iterate_.path, &iterate_.end}) {
    if (change.parameters.empty()) stage->right_side.zero(stage->count);
    if (!change.parameters.empty()) add_parameters(*stage, change.parameters);
    add_rows(*stage, change);
  }
  newton_.sweep(next_change_);
  newton_.forward(next_change_, change.start);
}

}  // namespace etude::solve
