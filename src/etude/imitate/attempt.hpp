#pragma once

#include "etude/imitate/demonstrator.hpp"
#include "etude/solve/adjoint.hpp"

namespace etude::imitation {

/// Whether a sample of a state is there, and `[noise.measurement]` says that it has no noise.
bool is_exact(const Problem& problem, const Demonstration& demonstration, int state,
              Eigen::Index sample);

/// A plan's states and controls in one matrix, in which the last controls hold at step N.
Matrix side_by_side(const Eigen::Ref<const Matrix>& states,
                    const Eigen::Ref<const Matrix>& controls);

/// One demonstration as a task, with a solver that is borrowed for as long as this lives.
class Demonstrator::Attempt {
 public:
  Attempt(const Demonstrator& owner, int index);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  /// The best plan with these ends, from a guess shaped like a plan, or from an earlier solve.
  bool solve(const Vector& ends, const Matrix& guess);
  bool resolve(const Vector& ends, const Replay& earlier);

  /// The same from the problem's own guess, as `etude solve` would find it.
  bool solve_unguided(const Vector& ends);

  /// From now on it takes these parameters of the model, which it views, and only a solve that
  /// converges gives a plan.
  void require_minimum(std::span<const double> parameters);

  /// The trajectory nearest to `observed` that the problem allows, from any start to any end.
  bool track(const Matrix& observed, const Matrix& weights);

  [[nodiscard]] Matrix plan() const;

  /// The last solve, compared with the demonstration.
  [[nodiscard]] Replay result(const Vector& ends, bool derivatives);

  /// A plan minus the demonstration: a row for each sample, with NaN where it has no measurement.
  [[nodiscard]] Matrix errors_of(const Matrix& plan) const;

  /// A column of anything that is shaped like a plan, where a sample was measured.
  [[nodiscard]] double at_sample(const Matrix& plan, Eigen::Index sample, int column) const;

  /// The last plan's derivative along each of the unknowns, shaped like it.
  [[nodiscard]] std::vector<Matrix> value_slopes();

  [[nodiscard]] solve::Adjoint adjoint();

 private:
  [[nodiscard]] bool gave_plan(const Summary& summary);
  [[nodiscard]] Matrix slope_along(const TaskChange& change);
  void place(const Vector& ends);
  void guess_from(const Matrix& guess);
  [[nodiscard]] std::vector<Matrix> plan_slopes();
  [[nodiscard]] Matrix products_of(const Matrix& errors);

  const Demonstrator& owner_;
  const Demonstration& demonstration_;
  Multistart search_;
  Start start_;
  std::vector<Rule> rules_;
  Vector margins_;
  Matrix guess_states_;
  Matrix guess_controls_;
  Task task_;
  SolveOptions options_;
  bool converged_ = false;
  bool requires_minimum_ = false;
};

}  // namespace etude::imitation
