#pragma once

#include <optional>

#include "etude/solve/continuation.hpp"
#include "etude/solve/curvature.hpp"
#include "etude/solve/first_point.hpp"
#include "etude/solve/line_search.hpp"
#include "etude/solve/options.hpp"
#include "etude/solve/strategy.hpp"

namespace etude::solve {

/// One run of the interior-point method, from an iterate's trial point. See docs/methods/solver.md.
class InteriorPoint {
 public:
  /// Sees each point that is accepted, and may end the run with a status.
  class Monitor {
   public:
    virtual std::optional<Status> watch(const Merit& merit) = 0;

   protected:
    ~Monitor() = default;
  };

  InteriorPoint(Iterate& iterate, Newton& newton, const SolveOptions& options,
                const Strategy& strategy, FirstPoint first);

  Status run(Monitor& monitor);

  [[nodiscard]] int iterations() const { return iterations_; }
  [[nodiscard]] bool factorised() const { return factorised_; }

  /// Whether the last step's own Hessian showed the end to be a minimum.
  [[nodiscard]] bool seen_convex() const;

  /// Whether the run met a Hessian that was not convex, far from its end: it then chose among
  /// minima. A long one that kept near a guess has left that choice to whoever made the guess.
  [[nodiscard]] bool may_have_other_minima() const;

  [[nodiscard]] bool has_outgrown_sizes() const { return outgrown_; }
  [[nodiscard]] const Culprit& bad_number() const { return bad_number_; }

 private:
  [[nodiscard]] bool is_local() const;
  bool start();
  Status iterate_until_done(Monitor& monitor);
  bool evaluate_guess();
  void reweigh();
  void settle();
  void measure_error();
  void follow_kinks();
  std::optional<Status> judge();
  [[nodiscard]] double optimality() const;
  [[nodiscard]] bool solved() const;
  [[nodiscard]] bool meets_constraints() const;
  bool holds_at_own_sizes();
  std::optional<Status> conclude();
  [[nodiscard]] bool is_blocked(bool was_wild) const;
  std::optional<Status> advance();
  LineSearch::Request choose_direction();
  void review();
  void restore_feasibility();
  void go_elastic();
  [[nodiscard]] double cost_size() const;

  Iterate& iterate_;
  Newton& newton_;
  const SolveOptions& options_;
  bool permissive_;
  bool gives_way_;
  bool trusts_guess_;
  FirstPoint first_;
  bool warm_;
  Curvature curvature_;
  LineSearch line_search_;
  Continuation continuation_;

  Merit merit_;
  Complementarity complementarity_;
  LineSearch::Step step_;
  Culprit bad_number_;
  int iterations_;
  bool factorised_ = false;
  double error_ = infinity;  ///< the relative stationarity
  double last_error_ = infinity;
  double first_violation_ = 0.0;  ///< relative, as these are
  double last_violation_ = infinity;
  double last_defect_ = infinity;
  bool outgrown_ = false;
  bool sizes_checked_ = false;

  int pairs_ = 0;
  double mu_ = 0.0;
  double first_mu_ = 0.0;
  bool mu_held_ = false;  ///< after a poor step, until a good one
  int poor_steps_ = 0;
  bool was_feasible_ = false;
  int short_steps_ = 0;

  double elastic_penalty_ =
      0.0;  ///< of violating a hard constraint; zero until the first restoration
  int restorations_ = 0;
  int feasible_restorations_ = 0;
  int kink_steps_ = 0;  ///< zero until a kink is suspected
  double least_violation_ = infinity;
  int fruitless_rises_ = 0;
};

}  // namespace etude::solve
