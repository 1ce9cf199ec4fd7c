#pragma once

#include <optional>
#include <span>
#include <vector>

#include "etude/experience/method.hpp"
#include "etude/experience/neighbours.hpp"
#include "etude/learn/correction.hpp"
#include "etude/learn/learner.hpp"

namespace etude::learn {

/// Plans on a learned model. A const one serves any number of threads.
class LearnedPlanner {
 public:
  /// The experience outlives it, and gives first guesses. Unless the model is exact, feedback is
  /// gentler than the optimum's own.
  LearnedPlanner(const Problem& learned, const Experience& experience, const Memory& memory);

  [[nodiscard]] const Model& model() const { return model_; }

  /// For a model with free-form parts, which holds only near the data: each plan sets out from that
  /// of the `plain` problem, and keeps its controls near that plan's or those that were tried.
  void guide_by(const Problem& plain) { guide_.emplace(plain); }

  void correct_by(Correction correction) { correction_ = std::move(correction); }

  [[nodiscard]] std::vector<Plan> plan(std::span<const Start> starts, const PlanOptions& options,
                                       const plan::ControlBox* limit) const;

 private:
  class Job;

  const Experience* experience_;
  Model model_;
  bool exact_;
  std::optional<Model> guide_;
  Vector lowest_;  ///< of each control, as in Memory
  Vector highest_;
  Correction correction_;
};

}  // namespace etude::learn
