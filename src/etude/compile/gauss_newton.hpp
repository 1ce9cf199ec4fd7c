#pragma once

#include <span>

#include "etude/compile/derivatives.hpp"

namespace etude::compile {

/// A cost c(y(z), z), where y are the values in it that bring their own tangents, such as the
/// position of a robot's hand. Its Hessian is that with y linear in z, as Gauss-Newton has it, plus
/// that of w'y, where w = dc/dy is held.
class CompositeCost {
 public:
  explicit CompositeCost(Value cost);

  /// Whether there is any y.
  explicit operator bool() const { return !inner_.empty(); }

  /// The first part, with both triangles.
  [[nodiscard]] SparseMatrix gauss_newton(std::span<const Value> z) const;

  /// w'y, in which w are variables of their own.
  [[nodiscard]] Value weighted_inner() const;

  /// Derivatives of that, with `scale * dc/dy` for w.
  [[nodiscard]] Values with_weights(std::span<const Value> derivatives, Value scale) const;

 private:
  Values inner_;
  Values variables_;  ///< that stand for them
  Values weights_;
  Value outer_;  ///< the cost, of those variables
};

}  // namespace etude::compile
