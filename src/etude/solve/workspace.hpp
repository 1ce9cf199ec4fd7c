#pragma once

#include "etude/solve/interior_point.hpp"
#include "etude/solve/sensitivity.hpp"
#include "etude/solve/solver.hpp"
#include "etude/solve/warm_memory.hpp"

namespace etude {

/// Runs the interior-point method from one first guess after another, and keeps the best result.
class Solver::Workspace final : InteriorPoint::Watcher {
 public:
  Workspace(const ModelTable& model, int max_steps, std::pmr::memory_resource* resource);

  /// With a shift, it begins from the solution that is kept, if there is one.
  Summary solve(const Task& task, std::optional<int> shift, const SolveOptions& options);

  /// The solution that is kept, or nothing; and its replacement.
  std::span<const double> kept();
  void keep(std::span<const double> numbers);

  /// Makes the iterate and its factorisation those of the last plan.
  void factorise_solution(const Task& task, double patience = 1.0);

  [[nodiscard]] MutableRows states() const {
    return {states_.data(), iterate.steps() + 1, iterate.model.states};
  }
  [[nodiscard]] MutableRows controls() const {
    return {controls_.data(), iterate.steps(), iterate.model.controls};
  }

  std::pmr::memory_resource* memory;
  Iterate iterate;
  Newton newton;
  Sensitivity sensitivity;

 private:
  enum class Guess : std::uint8_t {
    warm,     ///< the solution that is kept
    given,    ///< the task's
    scouted,  ///< what `scout` found, disturbed
    bold,     ///< the same, for a method that takes longer strides
    held,     ///< the task's controls, with every state at its start
    shaken,   ///< the task's controls, disturbed
  };
  enum class Kept : std::uint8_t { nowhere, in_iterate, in_memory };

  struct Outcome {
    Summary summary;
    bool doubtful = false;
    bool seen_convex = false;
  };

  std::optional<Status> watch(const Merit& merit) override;
  void search(const Task& task, std::optional<int> shift);
  Outcome attempt(const Task& task, Guess kind, int budget, int shift = 0);
  void scout(const Task& task);
  void guess(Guess kind, int shift);
  void disturb(int first, int last, int first_step, double amount) const;
  Summary finish(Status status, const InteriorPoint& method, bool simulate);
  [[nodiscard]] bool improves(const Summary& summary) const;
  [[nodiscard]] bool at_saddle();
  void publish(const Summary& summary, const Blocks& z);

  WarmMemory warm_;
  Kept kept_ = Kept::nowhere;
  Buffer<double> states_;
  Buffer<double> controls_;
  Buffer<Rule> scout_rules_;
  bool scouting_ = false;
  SolveOptions options_;
  double deadline_ = infinity;
  int iterations_ = 0;
  std::optional<Summary> result_;     ///< of the plan in `states_` and `controls_`
  double factorised_patience_ = 0.0;  ///< 0 until the solution is factorised
};

}  // namespace etude
