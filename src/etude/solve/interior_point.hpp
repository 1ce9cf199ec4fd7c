#pragma once

#include <optional>

#include "etude/solve/filter.hpp"
#include "etude/solve/newton.hpp"
#include "etude/solve/options.hpp"

namespace etude {

/// One run of the interior-point method, from an iterate's trial point. See docs/solver.md.
class InteriorPoint {
 public:
  /// `watch` is called with each point accepted, and may end the run with a status.
  struct Watcher {
    virtual std::optional<Status> watch(const Merit& merit) = 0;

   protected:
    ~Watcher() = default;
  };

  InteriorPoint(Iterate& iterate, Newton& newton, const SolveOptions& options, Watcher& watcher)
      : iterate_(iterate), newton_(newton), options_(options), watcher_(watcher) {}

  /// `warm` says that the iterate holds an earlier solution's multipliers.
  Status run(bool warm, int iterations_before);

  [[nodiscard]] int iterations() const { return iterations_; }
  [[nodiscard]] bool factorised() const { return factorised_; }
  [[nodiscard]] const Culprit& bad_number() const { return bad_number_; }

  /// Whether the last step's own Hessian showed the point to be a minimum, and not a saddle.
  [[nodiscard]] bool seen_convex() const {
    return factorised_ && regularisation_ == 0.0 && !fell_back_;
  }

 private:
  bool start(bool warm);
  [[nodiscard]] double optimality(double stationarity) const;
  [[nodiscard]] bool feasible() const;
  std::optional<Status> conclude();
  bool factorise();
  Reach choose_direction();
  bool search(Reach reach);
  void accept(const Merit& trial, double alpha, double dual_alpha);
  bool corrector_ = false;
  std::optional<Status> restore();
  void go_elastic();
  void settle();

  [[nodiscard]] double cost_size() const;
  [[nodiscard]] double least_mu() const;

  Iterate& iterate_;
  Newton& newton_;
  const SolveOptions& options_;
  Watcher& watcher_;
  Filter filter_;
  Merit merit_;
  Complementarity complementarity_;
  Culprit bad_number_;

  int iterations_ = 0;
  int pairs_ = 0;
  double mu_ = 0.0;
  double first_mu_ = 0.0;
  double error_ = infinity;  ///< the relative stationarity
  double last_error_ = infinity;
  double alpha_ = 0.0;
  double dual_alpha_ = 0.0;
  int short_steps_ = 0;
  int backtracks_ = 0;

  bool careful_ = false;
  bool gauss_newton_trusted_ = true;
  bool exact_ = true;
  bool fell_back_ = false;
  bool factorised_ = false;
  double regularisation_ = 0.0;
  double last_regularisation_ = 0.0;

  double price_ = 0.0;  ///< of violating a hard constraint; zero until restoration
  int restorations_ = 0;
  double least_violation_ = infinity;
  int fruitless_prices_ = 0;
};

}  // namespace etude
