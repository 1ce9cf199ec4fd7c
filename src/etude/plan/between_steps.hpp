#pragma once

#include "etude/math/rows.hpp"
#include "etude/plan/step_sampler.hpp"

// Whether hard path constraints and bounds hold between steps, and where they need check points.

namespace etude::plan {

/// A constraint or a bound that is broken within a step by more than its tolerance.
struct Dip {
  std::string name;  ///< of the constraint, or of the bounded state
  int rule;          ///< -1 for a bound
  int state;
  bool upper;
  int step;
  double depth;
  double tolerance;
};

class BetweenSteps {
 public:
  /// The problem is a Model's, whose first `moving_states` states its flow moves.
  BetweenSteps(const Problem& problem, std::size_t moving_states);

  [[nodiscard]] bool is_empty() const { return watched_.empty(); }

  /// What the sampler must sample.
  [[nodiscard]] const std::vector<Expression>& formulas() const { return formulas_; }

  /// Those of the steps that the sampler has loaded, under these bounds on the states at each step.
  /// `signals` tells where a constraint moves by a jump, and is then judged at the steps alone.
  std::vector<Dip> dips(StepSampler& sampler, integrate::Scheme scheme, Rows lower, Rows upper,
                        const Matrix& signals) const;

  /// Those that such steps would have, if each constraint were just met at both their ends.
  std::vector<Dip> possible_dips(StepSampler& sampler, integrate::Scheme scheme, Rows lower,
                                 Rows upper) const;

 private:
  struct Watched {
    std::string name;
    int rule;
    int state = -1;
    bool upper = false;
    bool is_bounded = false;  ///< its varying part has one sign, as a distance has
    bool reads_controls = false;
    std::vector<int> signals = {};  ///< those that it reads
  };
  struct Tally;

  std::vector<Tally> tally(StepSampler& sampler, integrate::Scheme scheme, int parts, Rows lower,
                           Rows upper, const Matrix& signals) const;

  std::vector<Watched> watched_;      ///< constraints, then bounds
  std::vector<Expression> formulas_;  ///< for each constraint: its slack, and its constant part
};

/// Gives the constraint of each dip enough check points for its tolerance, and at least twice as
/// many as it has, up to a limit.
void add_check_points(std::span<const Dip> dips, Refinement& refinement);

}  // namespace etude::plan
