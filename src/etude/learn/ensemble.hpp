#pragma once

#include <vector>

#include "etude/learn/knowledge.hpp"
#include "etude/plan/planner.hpp"

namespace etude::learn {

/// Machines that the episodes allow: draws from the posterior, which also have a little of the
/// parts that were left out. They are run to first order about a plan of the learned model. A const
/// one serves any number of threads.
class Ensemble {
 public:
  /// `problem` is the user's, and `learned` that of the plans' model.
  Ensemble(const Problem& problem, const Knowledge& knowledge, const Problem& learned);

  /// For `Plan::uncertainty`.
  [[nodiscard]] Matrix band(const Plan& plan) const;

  /// How much running the plan would tell the draws apart, in nats: in all, or by the parameters of
  /// the given formulas alone.
  [[nodiscard]] double information(const Trajectory& plan, bool parameters_alone) const;

 private:
  using Members = std::vector<std::vector<double>>;  ///< the parameters of each
  struct Nominal;

  Ensemble(const Structure& structure, const Knowledge& knowledge, const Problem& learned);

  Model model_;
  Members members_;
  Members parameter_members_;
  std::vector<int> places_;  ///< in `model_`, of each state of the plans' model; or -1
  Vector noise_;             ///< in one step, of the errors as they add up
  int segment_;
};

}  // namespace etude::learn
