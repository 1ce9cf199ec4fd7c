#pragma once

#include "etude/solve/interior_point.hpp"
#include "etude/solve/sensitivity.hpp"
#include "etude/solve/solver.hpp"
#include "etude/solve/trim.hpp"
#include "etude/solve/warm_start.hpp"

namespace etude {

/// Sets up one run of the interior-point method, and turns its iterates into a plan.
class Solver::Workspace final : solve::InteriorPoint::Monitor {
 public:
  Workspace(const ModelTable& model, int max_steps, std::pmr::memory_resource* resource);

  /// With a shift, it begins from the last run's iterate.
  Summary run(const Task& task, std::optional<int> shift, const SolveOptions& options,
              const Strategy& strategy);

  [[nodiscard]] bool can_resume() const;
  bool is_at_saddle();
  [[nodiscard]] double multiplier(int step, int slot) const { return warm_.multiplier(step, slot); }

  [[nodiscard]] std::size_t snapshot_capacity(int steps) const;
  void save(std::pmr::vector<double>& snapshot);
  void restore(std::span<const double> snapshot);

  /// Makes the iterate and its factorisation those of the last plan.
  void factorise_solution(const Task& task, double response_steps = 1.0);

  [[nodiscard]] MutableRows states() const {
    return {plan_.data(), steps_ + 1, iterate.model.states};
  }
  [[nodiscard]] MutableRows controls() const {
    return {plan_.data() + static_cast<std::ptrdiff_t>(steps_ + 1) * iterate.model.states, steps_,
            iterate.model.controls};
  }

  std::pmr::memory_resource* memory;
  solve::Iterate iterate;
  solve::Newton newton;
  solve::Sensitivity sensitivity;
  bool may_have_other_minima = false;

 private:
  std::optional<Status> watch(const solve::Merit& merit) override;
  void load_warm_start(int shift);
  void keep_iterate();
  bool judge(Summary& summary, bool rescale);
  void judge_rollout(Summary& summary, const solve::Newton* feedback, bool rescale);
  Summary finish(Status status, const solve::InteriorPoint& method, bool warm);
  [[nodiscard]] std::span<double> plan() const;

  SolveOptions options_;
  Instant deadline_ = infinity;
  solve::Trim trim_;
  math::Blocks best_;            ///< the variables of the run's cheapest usable iterate
  double best_cost_ = infinity;  ///< infinite while there is none

  // The last result.
  Status status_ = Status::stalled;
  int steps_ = 0;
  math::Buffer<double> plan_;  ///< states, then controls
  solve::WarmStart warm_;
  bool kept_ = true;               ///< `warm_` has the run's last iterate; else only `iterate` has
  bool displaced_ = false;         ///< `iterate` is not at the plan
  bool seen_convex_ = true;        ///< the last step's own Hessian showed the end to be a minimum
  double factorised_steps_ = 0.0;  ///< the response steps of the solution's factorisation, or 0
};

}  // namespace etude
