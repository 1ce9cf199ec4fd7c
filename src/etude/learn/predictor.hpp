#pragma once

#include <optional>
#include <vector>

#include "etude/compile/function.hpp"
#include "etude/compile/model.hpp"
#include "etude/learn/structure.hpp"
#include "etude/solve/blocks.hpp"
#include "etude/solve/stepper.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// A Structure with the native code that fitting needs. A const one serves any number of threads.
class Predictor {
 public:
  explicit Predictor(Structure structure);

  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] int states() const { return static_cast<int>(model_.problem().states.size()); }
  [[nodiscard]] int visible() const { return states() - model_.problem().hidden_states; }

  /// The steps that the model runs on its own between two comparisons with a log.
  [[nodiscard]] int stretch() const;

  /// The model at some values of its coefficients.
  struct Setting {
    std::vector<double> parameters;
    Vector start;  ///< of every state, where a log does not say
  };
  [[nodiscard]] Setting at(const Vector& values) const;

  /// The derivative of the start by each coefficient: a row for each.
  [[nodiscard]] const Matrix& start_by_coefficient() const { return start_by_coefficient_; }

 private:
  friend class Stretch;

  /// The next states' Jacobian by some of the coefficients.
  struct Part {
    Function function;
    std::vector<Entry> entries;  ///< by state and coefficient
    bool residual;
  };

  Structure structure_;
  Model model_;
  std::vector<int> places_;  ///< of the coefficients in the model's parameters
  std::vector<Part> parts_;
  Vector start_;
  Matrix start_by_coefficient_;
};

/// Simulates a few steps of a run, for one thread. Its outputs are the states at the end, then the
/// mean of each visible state over the samples that measure it. Their derivatives have a column for
/// each output, and then columns of zeros up to a whole number of vector registers.
class Stretch {
 public:
  Stretch(const Predictor& predictor, const Predictor::Setting& setting);

  /// From `start` at sample `first` of the run.
  void simulate(const Trajectory& run, int first, int steps, const Vector& start);

  /// Adds the last simulation's derivative by each coefficient, a row for each.
  void add_by_coefficient(Matrix& derivative);

  Vector end;
  Vector error;     ///< the mean of measured minus simulated, for each visible state
  Vector samples;   ///< how many that mean is over
  Matrix by_start;  ///< a row for each state
  Matrix by_push;   ///< by a number added to a visible state at every step: a row for each

 private:
  void sweep_back(const Trajectory& run, int first);

  const Predictor* predictor_;
  const Predictor::Setting* setting_;
  Stepper stepper_;
  int steps_ = 0;
  Matrix points_;
  Blocks variables_;  ///< the points again, as the model's vectorised Jacobian takes them
  Blocks context_;
  Blocks slopes_;
  std::vector<Matrix> by_state_;  ///< by the states after each step
  Matrix chosen_points_;
  Matrix values_;
  Matrix entries_;
  Matrix summed_;
};

}  // namespace etude
