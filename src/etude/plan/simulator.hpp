#pragma once

#include <list>

#include "etude/compile/model.hpp"
#include "etude/plan/accuracy_check.hpp"
#include "etude/solve/stepper.hpp"

namespace etude::plan {

/// Runs a model forward as finely as its equations need, for one thread. It views the model.
class Simulator {
 public:
  explicit Simulator(const Model& model) : model_(&model), check_(model.problem()) {}

  /// As `simulate`. The whole run has one scheme, by the rule that plans have.
  Trajectory run(const Start& start, Rows controls, Rows signals);

  /// Fills in the states of `run`, and gives what that took beyond `refinement`. `roughly` is
  /// content once no step is far off.
  Refinement roll_out(const Vector& start, Trajectory& run, Refinement refinement,
                      bool roughly = false);

  /// For a run whose controls are not known ahead: forgets how far the states have ranged.
  void restart() { low_.resize(0); }

  /// The states a step later. Each step is judged as if the whole task were made of such steps.
  std::span<const double> next(const Point& point);

 private:
  struct Level {
    Model model;
    Stepper stepper;
  };

  Verdict judge(const Trajectory& run, const Refinement& refinement);
  Level& level(const Refinement& refinement);

  const Model* model_;
  AccuracyCheck check_;
  std::list<Level> levels_;
  Trajectory step_;
  Vector low_;
  Vector high_;
};

}  // namespace etude::plan
