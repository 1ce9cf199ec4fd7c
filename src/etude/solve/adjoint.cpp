#include "etude/solve/adjoint.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/cholesky.hpp"
#include "etude/solve/sensitivity.hpp"

namespace etude::solve {
namespace {

/// Fills `weights`, and gives the rows' complementarity margin.
double read_weights(const ConstraintRows& rows, int variables, double unit, const Blocks& weights) {
  Simd least = splat(infinity);
  for (const Row& row : rows) {
    const int first = row.is_rule() ? 2 * variables : row.sign > 0 ? 0 : variables;
    each_pack(row, [&](const Pack& pack, int k) {
      weights[k][first + row.index] = keep(pack.active, pack.weight);
      const auto weigh = [&](const Pair& pair) {
        const Simd larger = max(pair.slack / row.scale, pair.dual * (row.scale / unit));
        least = pack.active ? min(least, larger) : least;
      };
      if (row.has_surplus()) weigh(pack.surplus);
      if (row.elastic) weigh(pack.shortfall);
    });
  }
  return -max_of(-least);
}

}  // namespace

Adjoint::Part::Part(const ModelTable& model, const StageTable& functions, const Stage& stage,
                    std::pmr::memory_resource* memory)
    : table(functions),
      count(stage.count),
      z(table.variables, count, memory),
      context(stage.context.rows(), count, memory),
      kinks(model.kinks != nullptr ? model.kinks->inputs : 0, count, memory),
      duals(table.rules, count, memory),
      rule_gradients(table.rule_gradients.size, count, memory),
      weights(2 * table.variables + table.rules, count, memory),
      step(table.variables, count, memory),
      dual_step(table.rules, count, memory) {
  z.copy(stage.z, count);
  context.copy(stage.context, count);
  std::copy_n(stage.kinks.inputs(), (count / block_steps + 1) * kinks.rows(), kinks.data());
  duals.copy(stage.rule_duals, count);
  rule_gradients.copy(stage.rule_gradients, count);
  weights.zero(count);
  step.zero(count);
}

Adjoint::Adjoint(const ModelTable& model, const Sensitivity& optimum,
                 std::pmr::memory_resource* memory)
    : model_(model),
      memory_(memory),
      steps_(optimum.iterate().steps()),
      margin_(infinity),
      parts_{Part(model, model.path, optimum.iterate().path, memory),
             Part(model, model.end, optimum.iterate().end, memory)},
      jacobian_(model.dynamics.jacobian.size, jacobian_steps(model, steps_), memory),
      costates_(model.states, steps_, memory),
      costate_step_(model.states, steps_, memory),
      gradient_(model.path.variables, steps_, memory),
      no_defects_(model.states, steps_, memory),
      factors_(static_cast<std::size_t>(steps_ + 1) * model.riccati.layout.size(), memory),
      scratch_(model.riccati.scratch, memory),
      free_(optimum.iterate().task().free_states.size(), memory),
      free_factor_(free_.span().size() * free_.span().size(), memory) {
  const Iterate& iterate = optimum.iterate();
  // At the least of the cost alone, only its curvature says what a large multiplier is.
  const double unit = std::max(iterate.scales.gradient, iterate.scales.curvature);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    margin_ = std::min(margin_, read_weights(iterate.barriers[i].rows, parts_[i].table.variables,
                                             unit, parts_[i].weights));
  }
  jacobian_.copy(iterate.dynamics.jacobian, steps_);
  costates_.copy(iterate.dynamics.costates, steps_);
  costate_step_.zero(steps_);
  no_defects_.zero(steps_);
  std::copy_n(optimum.newton().factors(0), factors_.span().size(), factors_.data());

  std::ranges::copy(iterate.task().free_states, free_.data());
  const std::size_t n = free_.span().size();
  for (std::size_t a = 0; a < n; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      free_factor_[a * n + b] = factors_[free_[a] * model.riccati.layout.width + free_[b]];
    }
  }
  strict_ = factorise_cholesky(free_factor_.data(), n) &&
            (optimum.regularisation() == 0.0 || owes_little_to(optimum.regularisation(), iterate));
}

// Round-off can fail a system that is convex, as at a vertex of a linear programme. Along a
// direction that is truly flat, a force of the cost's own size moves the plan by 1 /
// regularisation.
bool Adjoint::owes_little_to(double regularisation, const Iterate& iterate) {
  constexpr double most_share = 1e-3;  // of the response, that the regularisation may decide
  const int variables = model_.path.variables;
  const auto is_chosen = [&](int k, int j) {
    return j >= model_.states || (k == 0 && iterate.is_free(j));
  };
  for (int k = 0; k < steps_; ++k) {
    for (int j = 0; j < variables; ++j) {
      const double generic =
          std::cos(1.0 + k * k + j * (k + 2.0));  // along no direction in particular
      gradient_(k, j) =
          is_chosen(k, j) ? generic * iterate.scales.cost / steps_ / iterate.scale[j] : 0.0;
    }
  }
  std::fill_n(end_gradient(), model_.states, 0.0);
  propagate();
  for (int k = 0; k < steps_; ++k) {
    for (int j = 0; j < variables; ++j) {
      const double share = regularisation * std::abs(parts_[0].step(k, j)) / iterate.scale[j];
      if (is_chosen(k, j) && !(share < most_share)) return false;
    }
  }
  return true;
}

double* Adjoint::end_gradient() const {
  const FactorLayout& layout = model_.riccati.layout;
  return &factors_[static_cast<std::size_t>(steps_) * layout.size() + layout.value_gradient()];
}

void Adjoint::choose_free_start() {
  const Blocks& step = parts_[0].step;
  for (int i = 0; i < model_.states; ++i) step(0, i) = 0.0;
  for (const int i : free_.span())
    step(0, i) = -factors_[model_.riccati.layout.value_gradient() + i];
  solve_cholesky(free_factor_.data(), free_.span().size(),
                 [&](std::size_t a) -> double& { return step(0, free_[a]); });
}

void Adjoint::sweep(Rows by_states, Rows by_controls) {
  gradient_.load(by_states, steps_, 0, model_.states);
  gradient_.load(by_controls, steps_, model_.states, model_.controls);
  std::ranges::copy(by_states[steps_], end_gradient());
  propagate();
}

void Adjoint::propagate() {
  const RiccatiData data{.steps = steps_,
                         .jacobian = jacobian_.data(),
                         .jacobian_stride = jacobian_.stride(),
                         .hessian = jacobian_.data(),  // only factorising reads it
                         .damping = nullptr,
                         .gradient = gradient_.data(),
                         .defects = no_defects_.data(),
                         .factors = factors_.data(),
                         .step = parts_[0].step.data(),
                         .costate_step = costate_step_.data(),
                         .scratch = scratch_.data()};
  model_.riccati.backward(data);
  choose_free_start();
  model_.riccati.forward(data);
  for (int i = 0; i < model_.states; ++i) parts_[1].step(0, i) = parts_[0].step(steps_, i);

  for (const Part& part : parts_) {
    part.dual_step.zero(part.count);
    for (int k = 0; k < part.count; k += simd_width) {
      for (int e = 0; e < part.table.rule_gradients.size; ++e) {
        const auto [variable, rule] = part.table.rule_gradients.entries[e];
        const Simd weight = part.weights[k][2 * part.table.variables + rule];
        part.dual_step[k][rule] -=
            keep(weight > 0.0, weight * part.rule_gradients[k][e] * part.step[k][variable]);
      }
    }
  }
}

void Adjoint::response(MutableRows states, MutableRows controls) const {
  parts_[0].step.store(0, states);
  parts_[0].step.store(model_.states, controls);
}

// The step of the costate that enters step 0.
void Adjoint::by_start(std::span<double> gradient) const {
  const FactorLayout& layout = model_.riccati.layout;
  for (int i = 0; i < model_.states; ++i) {
    gradient[i] = factors_[layout.value_gradient() + i];
    for (const int j : free_.span())
      gradient[i] += factors_[i * layout.width + j] * parts_[0].step(0, j);
  }
  for (const int i : free_.span()) gradient[i] = 0.0;
}

// The steps of their multipliers, and of those of their check points.
void Adjoint::by_bounds(std::span<double> lower, std::span<double> upper) const {
  std::ranges::fill(lower, 0.0);
  std::ranges::fill(upper, 0.0);
  for (const Part& part : parts_) {
    const int variables = part.table.variables;
    for (int k = 0; k < part.count; ++k) {
      for (int j = 0; j < variables; ++j) {
        lower[j] -= part.weights(k, j) * part.step(k, j);
        upper[j] -= part.weights(k, variables + j) * part.step(k, j);
      }
      for (int rule = 0; rule < part.table.rules; ++rule) {
        const RuleInfo& info = part.table.rule_info[rule];
        if (info.rule >= 0) continue;
        if (info.upper) upper[info.state] -= part.dual_step(k, rule);
        if (!info.upper) lower[info.state] += part.dual_step(k, rule);
      }
    }
  }
}

void Adjoint::by_inputs(const AdjointTable& table, std::span<const double> parameters,
                        std::span<double> gradient, MutableRows by_signals) const {
  std::ranges::fill(gradient, 0.0);
  const Blocks rows(table.parameters + model_.signals, steps_, memory_);
  Lanes* const output = rows.data();
  for (const Part& part : parts_) {
    const bool is_end = &part == &parts_[1];
    const std::array<const Lanes*, 8> inputs{
        part.z.data(),    part.context.data(),   part.duals.data(),    costates_.data(),
        part.step.data(), part.dual_step.data(), costate_step_.data(), part.kinks.data()};
    (is_end ? table.end : table.path)(parameters.data(), part.count, inputs.data(), &output);
    for (int i = 0; i < table.parameters; ++i) {
      Simd sum{};
      for (int k = 0; k < part.count; k += simd_width)
        sum += keep(before(part.count, k), rows[k][i]);
      gradient[i] += sum_of(sum);
    }
    for (int k = 0; k < part.count; ++k) {
      for (int i = 0; i < model_.signals; ++i) {
        by_signals[is_end ? steps_ : k][i] = rows(k, table.parameters + i);
      }
    }
  }
}

}  // namespace etude::solve
