#pragma once

#include "etude/solve/filter.hpp"
#include "etude/solve/newton.hpp"

namespace etude::solve {

/// A scaled step below this changes the objective by less than round-off: it is about the root of
/// the filter's allowance for that.
inline constexpr double tiny_step = by_precision(1e-7, 1e-3);

/// Finds how far to go along the Newton direction, and leaves that point as the iterate's trial.
class LineSearch {
 public:
  LineSearch(Iterate& iterate, Newton& newton) : iterate_(iterate), newton_(newton) {}

  struct Request {
    Merit present;
    SlackStep slacks;
    double mu;
    double fraction;  ///< of the way to the boundary that a slack or a dual may go
    bool corrector;   ///< the direction has Mehrotra's corrector, and may not be one of descent
  };

  struct Step {
    Merit merit;
    double alpha = 0.0;  ///< zero if no step is acceptable
    double dual_alpha = 0.0;
    bool backtracked = false;
  };

  Step search(const Request& request);

  Filter filter;

  /// Takes the shortest trial if none is acceptable, so that a kink is crossed and so found.
  bool must_move = false;

 private:
  [[nodiscard]] double slope(const SlackStep& slacks, double mu) const;
  [[nodiscard]] bool slides(const Merit& present) const;
  Step correct(const Request& request, Merit trial, double longest, double slope);
  Step backtrack(const Request& request, bool direction_spoilt);

  Iterate& iterate_;
  Newton& newton_;
};

/// The longest step, up to one, that keeps `1 - fraction` of what falls at this relative rate.
inline double longest_step(double rate, double fraction) {
  return rate > fraction ? fraction / rate : 1.0;
}

}  // namespace etude::solve
