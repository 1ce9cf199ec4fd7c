#pragma once

#include "etude/solve/newton.hpp"

namespace etude::solve {

/// A step of less than this share of Newton's shows that its model was poor.
inline constexpr double poor_step = 0.1;

/// Chooses, step by step, the Hessian of the Newton system: exact, Gauss-Newton, or exact and
/// regularised.
class Curvature {
 public:
  /// Unless it is `cautious`, a Hessian is regularised exactly when it is not convex.
  Curvature(Iterate& iterate, Newton& newton, bool cautious)
      : iterate_(iterate),
        newton_(newton),
        exact_(!iterate.model.dynamics.costly_curvature),
        cautious_(cautious),
        gauss_newton_trusted_(cautious) {}

  /// Assembles and factorises a convex system, aimed at `mu`. `error` is the relative stationarity.
  bool factorise(double mu, double error);

  void begin_damped();

  /// For a run that only has to find the nearest minimum of a costly model.
  void stay_local() { local_ = true; }

  /// Tells it the relative defect of the point that is reviewed next.
  void note_defect(double defect) { defect_ = defect; }

  /// For a run that begins near its solution, where Gauss-Newton may finish by itself.
  void begin_warm() { warm_ = true; }

  /// Learns from the step just taken, and from the error that it led to.
  void review(double alpha, bool backtracked, double error);

  [[nodiscard]] bool exact() const { return exact_ && !fell_back_; }
  [[nodiscard]] double regularisation() const { return regularisation_; }

  /// Whether any exact Hessian was not convex: a sign that there may be other minima.
  [[nodiscard]] bool met_saddle() const { return met_saddle_; }

  [[nodiscard]] bool fell_back() const { return fell_back_; }
  [[nodiscard]] bool ever_fell_back() const { return ever_fell_back_; }

 private:
  void reassemble(bool exact);
  bool regularise();
  void adapt_damping(double alpha);

  Iterate& iterate_;
  Newton& newton_;
  bool exact_;
  bool cautious_;
  bool gauss_newton_trusted_;
  bool local_ = false;
  bool warm_ = false;
  bool fell_back_ = false;
  bool ever_fell_back_ = false;
  bool met_saddle_ = false;
  int steps_ = 0;

  double last_error_ = 0.0;
  double defect_ = 0.0;
  double damping_ = 0.0;
  double regularisation_ = 0.0;  ///< with the damping
  double last_regularisation_ = 0.0;
};

}  // namespace etude::solve
