#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/compile/function.hpp"
#include "etude/compile/model.hpp"

namespace etude::plan {

/// The numbers of a task that are formulas of parameters, and lie outside its compiled model: the
/// lower bounds, the upper bounds, and the start, of which the hidden states' follows them.
class TaskFormulas {
 public:
  /// Only `names`, which are parameters or weights, will change.
  TaskFormulas(const Model& model, std::span<const std::string> names);

  /// Whether any follows the names.
  [[nodiscard]] bool any() const { return function_.has_value(); }

  /// Those numbers, one list after another, under all of a model's parameters.
  [[nodiscard]] Vector values(std::span<const double> parameters) const;

  /// The gradient of a loss by the names, from its gradient by those numbers.
  [[nodiscard]] Vector pull_back(std::span<const double> parameters, const Vector& gradient) const;

 private:
  Vector given_;
  Eigen::Index names_;
  Matrix point_;
  std::vector<Eigen::Index> places_;  ///< of the function's outputs, among the numbers
  std::optional<compile::Function> function_;
};

}  // namespace etude::plan
