#pragma once

#include "etude/base/matrix.hpp"

namespace etude::trajectory {

/// The cubic spline through samples, whose third derivative is continuous at the second sample and
/// the last but one (de Boor's not-a-knot ends). Its end pieces go on past the samples.
class CubicSpline {
 public:
  /// `time` increases, and has at least one stamp.
  CubicSpline(Vector time, Vector values);

  [[nodiscard]] double operator()(double time) const;

 private:
  Vector time_;
  Vector values_;
  Vector curvatures_;  ///< the second derivative at each sample
};

}  // namespace etude::trajectory
