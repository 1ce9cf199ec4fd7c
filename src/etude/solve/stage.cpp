#include "etude/solve/stage.hpp"

#include <array>
#include <tuple>

#include "etude/math/features.hpp"

namespace etude::solve {

Stage::Stage(const ModelTable& model, const StageTable& functions, int max_steps,
             std::pmr::memory_resource* memory)
    : table(functions),
      z(table.variables, max_steps, memory),
      trial(table.variables, max_steps, memory),
      step(table.variables, max_steps, memory),
      context(model.signals + 1, max_steps, memory),
      costs(1, max_steps, memory),
      rules(table.rules, max_steps, memory),
      gradient(table.variables, max_steps, memory),
      hessian(table.hessian.size, max_steps, memory),
      rule_gradients(table.rule_gradients.size, max_steps, memory),
      rule_duals(table.rules, max_steps, memory),
      residual(table.variables, max_steps, memory),
      right_side(table.variables, max_steps, memory),
      diagonal(table.variables, memory),
      rule_starts(table.rules + 1, memory),
      kinks(*this, model.kinks, max_steps, memory),
      weights_(table.variables, max_steps, memory),
      targets_(table.variables, max_steps, memory) {
  for (int j = 0; j < table.variables; ++j) diagonal[j] = hessian_index(j, j);
  const std::span entries(table.rule_gradients.entries, table.rule_gradients.size);
  for (int rule = 0; rule <= table.rules; ++rule) {
    rule_starts[rule] = static_cast<int>(
        std::ranges::lower_bound(entries, rule, {}, &Entry::column) - entries.begin());
  }
}

int Stage::hessian_index(int row, int column) const {
  const std::span entries(table.hessian.entries, table.hessian.size);
  const auto order = [](const Entry& entry) { return std::pair(entry.column, entry.row); };
  return static_cast<int>(std::ranges::lower_bound(entries, std::pair(column, row), {}, order) -
                          entries.begin());
}

void Stage::begin(const Task& task, int first_step, int steps) {
  task_ = &task;
  first = first_step;
  count = steps;
  for (const Blocks* blocks : {&z, &trial, &step, &context, &rule_duals}) blocks->zero(count);
  kinks.begin();
  const int signals = context.rows() - 1;
  if (signals > 0) context.load(task.signals.from(first), count, 0, signals);
  for (int k = 0; k < count; ++k) {
    context(k, signals) = task.start_time + (first + k) * task.parameters[0];
  }
  if (task.tracking_weights.empty()) return;
  weights_.zero(count);
  targets_.zero(count);
  weights_.load(task.tracking_weights.from(first), count, 0, table.variables);
  targets_.load(task.tracking_targets.from(first), count, 0, table.variables);
}

double Stage::cost_scale() const { return is_end() ? task_->terminal_scale : task_->running_scale; }

void Stage::scale_cost(const Blocks& values) const {
  const double scale = cost_scale();
  if (scale == 1.0) return;
  for (int k = 0; k < count; k += simd_width) {
    const Slice rows = values[k];
    for (int i = 0; i < values.rows(); ++i) rows[i] = scale == 0.0 ? Simd{} : scale * rows[i];
  }
}

double Stage::end_value(const Blocks& at, bool differentiate) const {
  const Task::EndValue& value = task_->end_value;
  if (!is_end() || value.centre.empty()) return 0.0;
  const int n = table.variables;
  double sum = 0.0;
  for (int i = 0; i < n; ++i) {
    double bend = 0.0;
    for (int j = 0; j < n; ++j) bend += value.hessian[i * n + j] * (at(0, j) - value.centre[j]);
    sum += (value.gradient[i] + 0.5 * bend) * (at(0, i) - value.centre[i]);
    if (!differentiate) continue;
    gradient(0, i) += value.gradient[i] + bend;
    for (int j = i; j < n; ++j) hessian(0, diagonal[i] + j - i) += value.hessian[i * n + j];
  }
  return sum;
}

double Stage::evaluate() {
  if (features::kinks) kinks.straighten();
  const std::array<const Lanes*, 3> inputs{trial.data(), context.data(), kinks.inputs()};
  const std::array outputs{costs.data(), rules.data()};
  kinks.kernels().values(parameters(), count, inputs.data(), outputs.data());
  scale_cost(costs);
  const int tracked = task_->tracking_weights.empty() ? 0 : table.variables;
  Simd sum{};
  for (int k = 0; k < count; k += simd_width) {
    Simd cost = costs[k][0];
    for (int j = 0; j < tracked; ++j) {
      const Simd error = trial[k][j] - targets_[k][j];
      cost += weights_[k][j] * error * error;
    }
    sum += keep(before(count, k), cost);
  }
  return sum_of(sum) + end_value(trial, false);
}

void Stage::differentiate() {
  if (features::kinks) kinks.linearise();
  const std::array<const Lanes*, 3> inputs{z.data(), context.data(), kinks.inputs()};
  const std::array outputs{gradient.data(), hessian.data(), rule_gradients.data()};
  kinks.kernels().derivatives(parameters(), count, inputs.data(), outputs.data());
  scale_cost(gradient);
  scale_cost(hessian);
  std::ignore = end_value(z, true);
  if (task_->tracking_weights.empty()) return;
  for (int k = 0; k < count; k += simd_width) {
    for (int j = 0; j < table.variables; ++j) {
      gradient[k][j] += 2.0 * weights_[k][j] * (z[k][j] - targets_[k][j]);
      hessian[k][diagonal[j]] += 2.0 * weights_[k][j];
    }
  }
}

void Stage::add_curvature() {
  const Kernel curvature = kinks.kernels().curvature;
  if (!curvature) return;
  const Lanes scale{{cost_scale()}};
  const std::array<const Lanes*, 5> inputs{z.data(), context.data(), rule_duals.data(),
                                           kinks.inputs(), &scale};
  Lanes* const output = hessian.data();
  curvature(parameters(), count, inputs.data(), &output);
}

double Stage::slope() const {
  Simd sum{};
  for (int k = 0; k < count; k += simd_width) {
    const Slice slopes = gradient[k];
    const Slice steps = step[k];
    Simd product{};
    for (int j = 0; j < table.variables; ++j) product += slopes[j] * steps[j];
    sum += keep(before(count, k), product);
  }
  return sum_of(sum);
}

}  // namespace etude::solve
