#pragma once

#include <span>
#include <vector>

#include "etude/compile/function.hpp"
#include "etude/compile/model.hpp"
#include "etude/learn/structure.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {

/// Where each coefficient stands among the parameters of a model of the structure.
std::vector<int> places_of(const Model& model, const Structure& structure);

/// A Structure with the native code that fitting needs. Its model is for_logs(), and has the
/// outputs as states. A const one serves any number of threads.
class Predictor {
 public:
  explicit Predictor(Structure structure);

  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] int states() const { return static_cast<int>(model_.problem().states.size()); }
  [[nodiscard]] int visible() const { return problem::visible_count(model_.problem()); }

  [[nodiscard]] int outputs() const { return outputs_; }  ///< the last of the visible states

  /// The steps that the model runs on its own between two comparisons with a log.
  [[nodiscard]] int segment_steps() const { return segment_steps_; }
  void set_segment_steps(int steps) { segment_steps_ = steps; }

  /// The model at some values of its coefficients.
  struct Setting {
    std::vector<double> parameters;
    Vector start;  ///< of every state, where a log does not say
  };
  [[nodiscard]] Setting at(const Vector& values) const;

  /// The derivative of the start by each coefficient: a row for each.
  [[nodiscard]] const Matrix& start_by_coefficient() const { return start_by_coefficient_; }

  /// The next states' Jacobian by some of the coefficients.
  struct Part {
    compile::Function function;
    std::vector<Entry> entries;  ///< by state and coefficient
    bool residual;
  };
  [[nodiscard]] std::span<const Part> parts() const { return parts_; }

 private:
  Structure structure_;
  Model model_;
  int outputs_;
  int segment_steps_ = shortest_segment;
  std::vector<int> places_;  ///< of the coefficients in the model's parameters
  std::vector<Part> parts_;
  Vector start_;
  Matrix start_by_coefficient_;
};

}  // namespace etude::learn
