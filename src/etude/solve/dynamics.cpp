#include "etude/solve/dynamics.hpp"

#include <array>

namespace etude::solve {

Dynamics::Dynamics(const ModelTable& model, Stage& path, int max_steps,
                   std::pmr::memory_resource* memory)
    : defects(model.states, max_steps, memory),
      trial_defects(model.states, max_steps, memory),
      jacobian(model.dynamics.jacobian.size, jacobian_steps(model, max_steps), memory),
      costates(model.states, max_steps, memory),
      costate_step(model.states, max_steps, memory),
      model_(model),
      path_(path),
      offsets_(model.states, max_steps, memory),
      point_(2 * model.states + model.controls + model.signals + 1, memory) {}

void Dynamics::begin(const Task& task) {
  task_ = &task;
  anchored_ = !task.anchor.states.empty();
  has_offsets_ = is_affine() || !task.offsets.empty();
  costates.zero(task.steps);
  costate_step.zero(task.steps);
  if (has_offsets_) offsets_.zero(task.steps);
  if (!task.offsets.empty()) offsets_.load(task.offsets, task.steps, 0, model_.states);
  if (model_.dynamics.constant_jacobian) linearise_at(path_.z, block_steps);
  if (is_affine()) anchor_at(task.anchor);
}

// The affine dynamics are F z + offset, with offset = x[k+1] - F z[k] along the anchor.
void Dynamics::anchor_at(const Task::Anchor& anchor) {
  const Blocks& z = path_.trial;
  z.load(anchor.states, path_.count + 1, 0, model_.states);
  z.load(anchor.controls, path_.count, model_.states, model_.controls);
  if (!model_.dynamics.constant_jacobian) linearise_at(z, path_.count);
  const Pattern& pattern = model_.dynamics.jacobian;
  for (int k = 0; k < path_.count; k += simd_width) {
    const Slice offset = offsets_[k];
    for (int i = 0; i < model_.states; ++i) offset[i] += window<1>(z[k][i], z[k + simd_width][i]);
    for (int e = 0; e < pattern.size; ++e) {
      offset[pattern.entries[e].row] -= jacobian[k][e] * z[k][pattern.entries[e].column];
    }
  }
}

void Dynamics::advance(const Blocks& z, int k) {
  const int states = model_.states;
  double* const next = point_.data();
  if (is_affine()) {
    std::fill_n(next, states, 0.0);
    const Pattern& pattern = model_.dynamics.jacobian;
    for (int e = 0; e < pattern.size; ++e) {
      next[pattern.entries[e].row] += jacobian(k, e) * z(k, pattern.entries[e].column);
    }
  } else {
    double* const inputs = next + states;
    for (int j = 0; j < z.rows(); ++j) inputs[j] = z(k, j);
    for (int j = 0; j <= model_.signals; ++j) inputs[z.rows() + j] = path_.context(k, j);
    model_.next(task_->parameters.data(), inputs, next);
  }
  for (int i = 0; i < states; ++i) z(k + 1, i) = has_offsets_ ? next[i] + offsets_(k, i) : next[i];
}

Dynamics::Defect Dynamics::evaluate(const double* weights, const double* tolerances) {
  const Blocks& z = path_.trial;
  const int steps = path_.count;
  const int states = model_.states;
  if (is_affine()) {
    trial_defects.zero(steps);
  } else {
    const std::array<const Lanes*, 3> inputs{z.data(), path_.context.data(), path_.kinks.inputs()};
    Lanes* const output = trial_defects.data();
    kernels().values(task_->parameters.data(), steps, inputs.data(), &output);
  }
  const Pattern& pattern = model_.dynamics.jacobian;
  Simd sum{};
  Simd most{};
  Simd relative{};
  for (int k = 0; k < steps; k += simd_width) {
    const Slice defect = trial_defects[k];
    const Slice here = z[k];
    const Slice later = z[k + simd_width];
    for (int e = 0; is_affine() && e < pattern.size; ++e) {
      defect[pattern.entries[e].row] += jacobian[k][e] * here[pattern.entries[e].column];
    }
    for (int i = 0; has_offsets_ && i < states; ++i) defect[i] += offsets_[k][i];
    const Mask live = before(steps, k);
    for (int i = 0; i < states; ++i) {
      defect[i] = keep(live, defect[i] - window<1>(here[i], later[i]));
      sum += weights[i] * abs(defect[i]);
      most = max(most, abs(defect[i]));
      relative = max(relative, tolerances[i] * abs(defect[i]));
    }
  }
  return {sum_of(sum), max_of(most), max_of(relative)};
}

void Dynamics::linearise_at(const Blocks& z, int steps) {
  const std::array<const Lanes*, 3> inputs{z.data(), path_.context.data(), path_.kinks.inputs()};
  Lanes* const output = jacobian.data();
  kernels().derivatives(task_->parameters.data(), steps, inputs.data(), &output);
}

void Dynamics::differentiate() {
  if (!is_affine() && !model_.dynamics.constant_jacobian) linearise_at(path_.z, path_.count);
}

bool Dynamics::curved() const { return !is_affine() && model_.dynamics.curvature; }

void Dynamics::add_curvature() {
  if (is_affine() || !kernels().curvature) return;
  const std::array<const Lanes*, 4> inputs{path_.z.data(), path_.context.data(), costates.data(),
                                           path_.kinks.inputs()};
  Lanes* const output = path_.hessian.data();
  kernels().curvature(task_->parameters.data(), path_.count, inputs.data(), &output);
}

void Dynamics::start_residual() {
  const Pattern pattern = model_.dynamics.jacobian;
  const int states = model_.states;
  const int variables = path_.table.variables;
  // Without vectors, it pays to look once at each entry that all steps share: most are zeros.
  const bool by_entry = simd_width == 1 && model_.dynamics.constant_jacobian;
  for (int k = 0; k < path_.count; k += simd_width) {
    const Slice gradient = path_.gradient[k];
    const Slice residual = path_.residual[k];
    const Slice entries = jacobian[k];
    const Slice here = costates[k];
    const Slice earlier = costates[std::max(k - simd_width, 0)];
    int e = by_entry ? pattern.size : 0;
    for (int j = 0; j < variables; ++j) {
      Simd sum = gradient[j];
      if (j < states) sum -= window<simd_width - 1>(k > 0 ? earlier[j] : Simd{}, here[j]);
      for (; e < pattern.size && pattern.entries[e].column == j; ++e) {
        sum += entries[e] * here[pattern.entries[e].row];
      }
      residual[j] = sum;
    }
  }
  for (int e = 0; by_entry && e < pattern.size; ++e) {
    const double entry = jacobian(0, e);
    if (entry == 0.0) continue;
    const double* costate = &costates(0, pattern.entries[e].row);
    double* sum = &path_.residual(0, pattern.entries[e].column);
    for (int k = path_.count; k > 0; --k, costate += states, sum += variables) {
      *sum += entry * *costate;
    }
  }
}

}  // namespace etude::solve
