#pragma once

#include "etude/solve/interior_point.hpp"
#include "etude/solve/sensitivity.hpp"
#include "etude/solve/solver.hpp"
#include "etude/solve/warm_memory.hpp"

namespace etude {

/// Runs the interior-point method from one first guess after another, and keeps the result.
struct Solver::Workspace final : InteriorPoint::Watcher {
  Workspace(const ModelTable& model, int max_steps, std::pmr::memory_resource* resource);

  /// With a shift, it begins from `warm`.
  Summary solve(const Task& task, std::optional<int> shift, const SolveOptions& options);

  /// Makes the factorisation that of the last plan.
  void factorise_solution(const Task& task);

  [[nodiscard]] MutableRows states() const {
    return {plan_states.data(), iterate.steps() + 1, iterate.model.states};
  }
  [[nodiscard]] MutableRows controls() const {
    return {plan_controls.data(), iterate.steps(), iterate.model.controls};
  }

  /// Where the solution that `resolve` begins from is.
  enum class Kept : std::uint8_t { nowhere, in_iterate, in_memory };

  std::pmr::memory_resource* memory;
  Iterate iterate;
  Newton newton;
  Sensitivity sensitivity;
  WarmMemory warm;
  Kept kept = Kept::nowhere;

 private:
  enum class Guess : std::uint8_t { warm, given, held, shaken };

  std::optional<Status> watch(const Merit& merit) override;
  void guess(Guess kind, int shift);
  Summary attempt(const Task& task, Guess kind, int shift, int iterations_before);
  Summary finish(Status status, const InteriorPoint& method, bool simulate);
  [[nodiscard]] bool at_saddle();
  void publish(const Blocks& z) const;

  Buffer<double> plan_states;
  Buffer<double> plan_controls;
  const SolveOptions* options_ = nullptr;
  double deadline_ = infinity;
  Summary best_;  ///< of the plan published, while it is usable
  bool solution_factorised_ = false;
  bool maybe_saddle_ = false;
};

}  // namespace etude
