#pragma once

#include <span>
#include <vector>

#include "etude/imitate/predictor.hpp"

namespace etude::imitation {

/// How demonstrations scatter about a plan. Each is early or late, by an amount that changes
/// slowly, and strays from the path besides. At the share s of the duration T, a position with the
/// rate v then has the variance
///
///     path(s)^2 + (timing(s) T v)^2.
class Band {
 public:
  /// From two or more solved predictions of held-out demonstrations, in the group's order. It views
  /// the demonstrator and the kinematics.
  Band(const Demonstrator& demonstrator, const Kinematics& kinematics, const Vector& precision,
       std::span<const Prediction> held_out, const Group& group);

  /// Half the width within which 95% of samples lie, for each visible state at each step of a
  /// plan. It is zero but for the positions.
  [[nodiscard]] Matrix around(const Matrix& plan) const;

  /// Adds it to a problem as outputs, so that every plan has it in its columns.
  Spread add_to(Problem& problem) const;

 private:
  /// A row for each knot in time: each position's path, and then the timing.
  [[nodiscard]] Matrix variances_of(const Demonstration& demonstration,
                                    const Prediction& prediction, const Vector& precision) const;
  [[nodiscard]] double deviation(const Matrix& variances, const Matrix& plan, double step,
                                 std::size_t position) const;

  const Demonstrator* demonstrator_;
  const Kinematics* kinematics_;
  Matrix variances_;
  double duration_ = 0.0;  ///< the demonstrations' mean
  double quantile_ = 0.0;  ///< in standard deviations
};

}  // namespace etude::imitation
