#pragma once

#include <optional>

#include "etude/solve/curvature.hpp"
#include "etude/solve/line_search.hpp"
#include "etude/solve/options.hpp"

namespace etude {

/// One run of the interior-point method, from an iterate's trial point. See docs/solver.md.
class InteriorPoint {
 public:
  /// Sees each point that is accepted, and may end the run with a status.
  class Watcher {
   public:
    virtual std::optional<Status> watch(const Merit& merit) = 0;

   protected:
    ~Watcher() = default;
  };

  struct Manner {
    bool warm = false;  ///< the iterate holds an earlier solution's multipliers
    bool bold = false;  ///< iterates may stray far from the dynamics
    int first_iteration = 0;
    int last_iteration = 0;
  };

  InteriorPoint(Iterate& iterate, Newton& newton, const SolveOptions& options, Manner manner);

  Status run(Watcher& watcher);

  [[nodiscard]] int iterations() const { return iterations_; }
  [[nodiscard]] bool factorised() const { return factorised_; }

  /// Whether the last step's own Hessian showed the end to be a minimum.
  [[nodiscard]] bool seen_convex() const {
    return factorised_ && curvature_.exact() && curvature_.regularisation() == 0.0;
  }

  /// Whether there may be other minima, and a bold run would have gone another way.
  [[nodiscard]] bool doubtful() const {
    return curvature_.ever_fell_back() ||
           (curvature_.met_saddle() && line_search_.filter.hit_ceiling());
  }

  [[nodiscard]] const Culprit& bad_number() const { return bad_number_; }

 private:
  bool start();
  void settle();
  std::optional<Status> judge();
  [[nodiscard]] double optimality() const;
  [[nodiscard]] bool solved() const;
  std::optional<Status> conclude();
  std::optional<Status> advance();
  LineSearch::Request choose_direction();
  void review();
  void restore();
  void go_elastic();
  [[nodiscard]] double cost_size() const;

  Iterate& iterate_;
  Newton& newton_;
  const SolveOptions& options_;
  Manner manner_;
  Curvature curvature_;
  LineSearch line_search_;

  Merit merit_;
  Complementarity complementarity_;
  LineSearch::Step step_;
  Culprit bad_number_;
  int iterations_;
  bool factorised_ = false;
  double error_ = infinity;  ///< the relative stationarity
  double last_error_ = infinity;
  double first_size_ = 0.0;  ///< of the largest variable

  int pairs_ = 0;
  double mu_ = 0.0;
  double first_mu_ = 0.0;
  bool mu_held_ = false;  ///< after a poor step, until a good one
  int short_steps_ = 0;

  double price_ = 0.0;  ///< of violating a hard constraint; zero until the first restoration
  int restorations_ = 0;
  double least_violation_ = infinity;
  int fruitless_prices_ = 0;
};

}  // namespace etude
