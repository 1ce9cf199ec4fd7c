#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "etude/learn/structure.hpp"
#include "etude/problem/names.hpp"

// What actuator.cpp and residual.cpp build a full structure with.

namespace etude::learn {

/// In the name of each number and state that a Basis adds.
inline constexpr const char* learned_prefix = "_learned_";

/// Adds coefficients, constants and hidden states to a Structure.
class Basis {
 public:
  Basis(Structure plain, const Scales& scales);

  const Problem user;  ///< that of the plain structure
  const Scales& scales;

  int group(CoefficientGroup group);
  Expression coefficient(int group, double spread, double centre = 0.0, Range range = {});

  /// A number that depends on the data, and so must not be compiled in.
  Expression number(double value);

  /// A state that starts at 0, or at a fitted value if there is a group for it.
  Expression hidden_state(int start_group = -1);

  /// The sum of the features, each with a new coefficient.
  Expression weighted(int group, std::span<const Expression> features, double spread);

  /// 1 while these states are within the data's range, widened by `reach`. Beyond, it falls to 0.
  [[nodiscard]] Expression fading(std::span<const int> states, double reach) const;

  /// From 0 to 1 over an episode. It is the number 0 under a sliding horizon, which has no clock.
  [[nodiscard]] const Expression& progress() const { return progress_; }

  /// `next` has the user's states one step later, then the hidden ones in the order they were made.
  Structure finish(std::vector<Expression> next);

 private:
  std::string fresh_name();

  Structure structure_;
  problem::FreshNames fresh_;
  int names_ = 0;
  Expression progress_;
  std::vector<Expression> places_;  ///< of each state: from -1 to 1 across the data
};

struct Actuators {
  std::vector<Expression> controls;  ///< as they act on the system
  std::vector<Expression> standard;  ///< the same, about `[guess]` and in units of their scale
  std::vector<Expression> next;      ///< their hidden states one step later
};

Actuators add_actuators(Basis& basis);

/// What to add to each state's rate of change.
std::vector<Expression> add_residuals(Basis& basis, const Actuators& actuators);

/// The names in these expressions, through the problem's definitions.
std::set<std::string> names_in(const Problem& problem, std::span<const Expression> expressions);

/// Without the terms that are 0, and the factors that are 1.
std::vector<Expression> simplified(std::span<const Expression> expressions);

inline Expression root_of(const Expression& x) { return {Op::sqrt, {x}}; }

/// Rises from -1 to 1 around 0, with slope 1. It is cheaper than tanh, and as smooth.
inline Expression soft_sign(const Expression& x) { return x / root_of(1.0 + x * x); }

}  // namespace etude::learn
