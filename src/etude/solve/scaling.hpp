#pragma once

#include "etude/solve/stage.hpp"
#include "etude/solve/task.hpp"

namespace etude::solve {

class Iterate;

/// Finds each variable's typical size from the problem alone, so that a change of units changes
/// the sizes with it and nothing else. docs/methods/solver.md gives the rules.
class Scaling {
 public:
  Scaling(const ModelTable& model, std::pmr::memory_resource* memory);

  void forget() const;

  /// Raises the sizes to what the iterate's variables and derivatives show.
  void raise(const Iterate& iterate);

  /// Lowers those that are far above it, and says whether there were any.
  bool lower(const Iterate& iterate);

  /// Gives each variable whose size is not known the width of its bounds, or else 1.
  void assume(const Iterate& iterate) const;

  /// A variable that is zero, and that nothing moves, has only an assumed size until it moves.
  [[nodiscard]] bool is_known(int variable) const { return known[variable] > 0.0; }
  [[nodiscard]] double size(int variable) const {
    return is_known(variable) ? known[variable] : assumed[variable];
  }

  Buffer<double> known;
  Buffer<double> assumed;

  /// The most that its bounds, the cost and the model's curvature let it move; it may be infinite.
  [[nodiscard]] double reach(int variable) const { return limits_[variable]; }

 private:
  void estimate(const Iterate& iterate);
  void find_magnitudes(const Iterate& iterate);
  void find_distances(const Iterate& iterate, const Stage& stage);
  void find_responses(const Iterate& iterate);
  void find_limits(const Iterate& iterate);
  void find_radii(const Iterate& iterate);
  void add_bends(const Stage& stage, int count);
  void forecast(const Iterate& iterate);
  void size_controls();
  void size_states(bool unknown_only);
  [[nodiscard]] double& response(int state, int control) const {
    return responses_[static_cast<std::size_t>(state) * controls_ + control];
  }

  int states_;
  int controls_;
  Buffer<double> shown_;      ///< what the point itself shows
  Buffer<double> radii_;      ///< how far each variable moves before the model bends
  Buffer<double> found_;      ///< the estimate
  Buffer<double> distances_;  ///< how far the cost or a violated rule asks each variable to move
  Buffer<double> limits_;     ///< the most that its bounds and the cost let a variable move
  Buffer<double> responses_;  ///< of each state to a unit step in each control
  Buffer<Lanes> scratch_;
  Blocks multipliers_;  ///< of one block of steps
  Blocks hessian_;
};

/// Of a variable's bounds at the middle step; infinite unless it has two that differ.
double width_of(const Task& task, int variable);

inline double within_bounds(const Task& task, int step, int variable, double value) {
  if (!task.lower.empty()) value = std::max(value, task.lower[step][variable]);
  return task.upper.empty() ? value : std::min(value, task.upper[step][variable]);
}

/// Sizes below this count as zero, since their fourth powers would underflow.
inline constexpr double negligible_size = by_precision(1e-60, 1e-9);

}  // namespace etude::solve
