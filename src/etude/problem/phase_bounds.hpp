#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The bounds on the controls at each step, to which whatever is sent must be clipped.
class PhaseBounds {
 public:
  explicit PhaseBounds(const Problem& problem);

  /// For each control. The last phase's hold past the end.
  [[nodiscard]] std::span<const Range> at(int step) const;

 private:
  std::vector<int> ends_;  ///< the step at which each phase but the last ends
  std::vector<std::vector<Range>> bounds_;
};

}  // namespace etude::problem
