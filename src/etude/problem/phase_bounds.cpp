#include "etude/problem/phase_bounds.hpp"

#include <algorithm>

#include "etude/problem/clock.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/values.hpp"

namespace etude::problem {

PhaseBounds::PhaseBounds(const Problem& problem) {
  for (const Period& period : periods_of(problem)) {
    const std::vector<Range> all =
        problem.phases.empty() ? bounds_of(problem)
                               : bounds_of(in_phase(problem, problem.phases[bounds_.size()]));
    bounds_.emplace_back(all.end() - std::ssize(problem.controls), all.end());
    ends_.push_back(period.end());
  }
  ends_.pop_back();
}

std::span<const Range> PhaseBounds::at(int step) const {
  return bounds_[std::ranges::upper_bound(ends_, step) - ends_.begin()];
}

}  // namespace etude::problem
