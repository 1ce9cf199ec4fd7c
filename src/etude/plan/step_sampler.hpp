#pragma once

#include <functional>
#include <map>
#include <optional>

#include "etude/compile/function.hpp"
#include "etude/integrate/runge_kutta.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::plan {

/// Integrates each step of a trajectory again from its own start, side by side in the lanes, under
/// any scheme. One substep is all that it compiles. It serves one thread.
class StepSampler {
 public:
  /// `flow` is that of a Model's problem(). `slacks` are resolved formulas to sample on the way.
  StepSampler(const Problem& problem, const Expression& flow, std::span<const Expression> slacks);

  /// Compiles now what any check needs, which is otherwise done at its first use.
  void compile();

  /// The trajectory has every state, and the model's own clock. Both are only viewed.
  void load(std::span<const double> parameters, const Trajectory& trajectory, int root_iterations);

  /// Calls `visit(first step)` for each window of the trajectory, so that a long one takes little
  /// memory. `starts`, `ends` and `sample` have a row for each step of the present window.
  void each_window(const std::function<void(int)>& visit);

  [[nodiscard]] int states() const { return static_cast<int>(names_.size()); }

  /// The flow's states as each step begins.
  [[nodiscard]] const Matrix& starts() const { return starts_; }

  /// The same as it ends.
  const Matrix& ends(integrate::Scheme scheme) { return pass(scheme).ends; }

  /// Calls `visit(states, slacks)` at the start and after each of `parts` equal parts of the steps,
  /// under at least so fine a scheme. Euler's steps are the model itself, so they stay straight.
  void sample(integrate::Scheme scheme, int parts,
              const std::function<void(const Matrix&, const Matrix&)>& visit);

  /// Roughly, at any step's start: the largest size of an eigenvalue of dt df/dx, and the largest
  /// such eigenvalue that is real and positive.
  struct FastestMode {
    double rate = 0.0;
    double growth = 0.0;
  };
  FastestMode fastest_mode();

 private:
  enum class Code : std::uint8_t { euler, rk4, radau, starts, slacks, rates };

  struct Pass {
    Matrix middles;  ///< if a substep ends there
    Matrix ends;
  };

  const Pass& pass(integrate::Scheme scheme);
  const compile::Function& function(Code code);
  const math::Blocks& evaluate(Code code);
  void open(int first_step);
  void go_to(const Matrix& at, double elapsed);
  void fill(int row, double value) const;
  Matrix values_at(Code code, const Matrix& at, double elapsed);
  Matrix advance(Matrix at, integrate::Family family, double from, double to, int substeps);

  Problem problem_;  ///< with more signals: the flow's states, the elapsed share, and a substep's
  Expression flow_;
  std::vector<Expression> slacks_;
  std::vector<std::string> names_;  ///< of the flow's states
  int first_row_;                   ///< of those in a point
  std::map<std::pair<Code, int>, compile::Function> functions_;

  std::span<const double> parameters_;
  const Trajectory* trajectory_ = nullptr;
  int room_ = 0;    ///< the most steps in the lanes at a time
  int first_ = -1;  ///< of those that are there now
  int count_ = 0;
  std::optional<math::Blocks> points_;
  std::map<Code, math::Blocks> outputs_;
  Matrix starts_;
  std::map<std::pair<integrate::Family, int>, Pass> passes_;  ///< over the loaded steps
};

}  // namespace etude::plan
