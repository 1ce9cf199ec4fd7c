#pragma once

#include "etude/plan/between_steps.hpp"
#include "etude/plan/integration_error.hpp"
#include "etude/solve/summary.hpp"
#include "etude/solve/task.hpp"

namespace etude::plan {

/// What a trajectory shows of the refinement that it was made under.
struct Verdict {
  Refinement needed;  ///< the same, if it is enough or nothing finer would help
  Culprit culprit;    ///< with `message`: what the equations do not follow
  std::string message;
  bool has_no_root = false;
  bool is_far_off = false;  ///< as IntegrationError has it
};

/// Checks trajectories of one model against its equations, for one thread. Each has every state,
/// and the model's own clock. Of a task it reads the parameters and the bounds.
class AccuracyCheck {
 public:
  /// The problem is a Model's.
  explicit AccuracyCheck(const Problem& problem);

  /// Compiles now what any check needs, so that no solve's time includes it.
  void compile() {
    if (sampler_) sampler_->compile();
  }

  /// A discrete model is its own truth, and has nothing to check but its algebraic equations.
  [[nodiscard]] bool is_needed() const { return sampler_ || !problem_.algebraic.empty(); }

  /// Whether any of the integration is left to Etude.
  [[nodiscard]] bool can_refine() const;

  /// Whether any limit could be broken between steps.
  [[nodiscard]] bool watches_limits() const { return between_ && !between_->is_empty(); }

  /// What it takes merely to be stable at these steps, with algebraic equations solved. No substep
  /// may span over `most` time constants; RK4 diverges past 2.78.
  Refinement stable(const Task& task, const Trajectory& steps, Refinement refinement,
                    double most = 2.5);

  /// What the integration needs, with the sums of errors multiplied by `weight`. `ranges` are the
  /// least that the states have, where these steps are a sample of more.
  Verdict integration(const Task& task, const Trajectory& steps, const Refinement& refinement,
                      double weight = 1.0, const Vector& ranges = {});

  /// As that verdict would say, without seeking what is needed.
  bool is_far_off(const Task& task, const Trajectory& steps, const Refinement& refinement);

  /// The integration, and if that is right, the constraints between steps.
  Verdict judge(const Task& task, const Trajectory& plan, const Refinement& refinement);

  /// With check points wherever such steps could break a constraint that holds at their ends.
  Refinement guarded(const Task& task, const Trajectory& steps, Refinement refinement);

 private:
  [[nodiscard]] integrate::Scheme scheme_under(const Refinement& refinement) const;
  void adopt(integrate::Scheme scheme, Refinement& refinement) const;
  void impose(std::span<const Dip> dips, Refinement& refinement) const;
  Verdict roots(const Task& task, const Trajectory& steps, Refinement refinement);

  Problem problem_;
  Expression flow_;
  std::optional<BetweenSteps> between_;
  std::optional<StepSampler> sampler_;
  std::map<int, compile::Function> unknowns_;  ///< the algebraic ones, after so many iterations
};

}  // namespace etude::plan
