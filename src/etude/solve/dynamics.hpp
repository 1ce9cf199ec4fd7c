#pragma once

#include "etude/math/features.hpp"
#include "etude/solve/stage.hpp"

namespace etude::solve {

/// For the Blocks of a Jacobian at so many steps.
inline int jacobian_steps(const ModelTable& model, int steps) {
  return model.dynamics.constant_jacobian ? Blocks::alike : steps;
}

/// The constraints x[k+1] = f(z[k]) and their multipliers, the costates.
class Dynamics {
 public:
  Dynamics(const ModelTable& model, Stage& path, int max_steps, std::pmr::memory_resource* memory);

  /// Takes the task's data and zeroes the costates. Uses the path's `trial` as scratch.
  void begin(const Task& task);
  void rebind(const Task& task) { task_ = &task; }

  /// Sets the states of step `k + 1` in `z` to those that its step `k` leads to.
  void advance(const Blocks& z, int k);

  struct Defect {
    double sum = 0.0;  ///< weighted, and NaN if any is
    double most = 0.0;
    double most_relative = 0.0;  ///< times its state's `tolerances`
  };

  /// Fills `trial_defects` with f(z[k]) - x[k+1] at the path's `trial`.
  Defect evaluate(const double* weights, const double* tolerances);

  /// The Jacobian at the path's `z`.
  void differentiate();

  /// Whether the exact dynamics have second derivatives.
  [[nodiscard]] bool curved() const;

  /// Adds the second derivatives, weighted by the costates, to the path's Hessian.
  void add_curvature();

  /// Sets the path's residual to the cost's gradient + F' costates[k] - costates[k-1].
  void start_residual();

  Blocks defects;
  Blocks trial_defects;
  Blocks jacobian;
  Blocks costates;
  Blocks costate_step;

 private:
  [[nodiscard]] Kernels kernels() const { return path_.kinks.kernels(model_.dynamics); }
  [[nodiscard]] bool is_affine() const { return features::offline && anchored_; }
  void linearise_at(const Blocks& z, int steps);
  void anchor_at(const Task::Anchor& anchor);

  const ModelTable& model_;
  Stage& path_;
  const Task* task_ = nullptr;
  bool anchored_ = false;
  bool has_offsets_ = false;
  Blocks offsets_;
  Buffer<double> point_;
};

}  // namespace etude::solve
