#pragma once

#include <cstdint>

#include "etude/solve/line_search.hpp"
#include "etude/solve/options.hpp"

namespace etude::solve {

/// Narrows the smoothing of a model's kinks during one run, until the smoothed problem and the true
/// one agree within the tolerances. For a smooth model it does nothing. See docs/methods/kinks.md.
class Continuation {
 public:
  Continuation(Iterate& iterate, const SolveOptions& options, bool warm);

  /// Before the guess in the trial point is evaluated, and once its sizes are known.
  void prepare();
  void start();

  enum class Change : std::uint8_t { none, narrowed, widened };

  /// Where the last step has led, in the smoothed problem.
  struct Progress {
    const LineSearch::Step& step;
    const Merit& merit;
    double error;  ///< the relative stationarity
    bool regularised;
    bool solved;
  };

  /// After a change, the iterate has been evaluated and differentiated anew.
  Change review(const Progress& progress);

  /// Takes the error that a change has left, which the next steps are measured against.
  void note_error(double error) { first_error_ = error; }

  /// Goes back to a wide smoothing, for a restoration from the trial point.
  void restart();

  /// Whether a solution of the problem as it is now smoothed is one of the true problem.
  [[nodiscard]] bool is_exact() const { return !is_smoothed() || exact_; }

  /// The barrier must not decide what is active before the kinks have.
  [[nodiscard]] double least_mu() const;

  /// The most infeasibility that the filter should let a step reach from this one.
  [[nodiscard]] double ceiling(double infeasibility) const;

  /// What the next step is divided by. It is over 1 where steps may have jumped a kink for nothing.
  [[nodiscard]] double shortening() const { return shortening_; }

  /// What round-off in the kinks' arguments adds to the relative stationarity.
  [[nodiscard]] double round_off() const;

 private:
  [[nodiscard]] bool is_smoothed() const;
  [[nodiscard]] bool is_last() const { return level_ <= last_level_; }
  [[nodiscard]] bool is_primal() const;
  bool measure(bool at_trial);
  void set_level(double level);
  void widen(double level);
  void evaluate_again();
  void shorten_steps(double error, bool futile);
  double mismatch(const Merit& merit);
  double next_level(const Progress& progress);

  Iterate& iterate_;
  const SolveOptions& options_;
  bool warm_;
  double level_ = 0.0;  ///< each kink's width over its size
  double last_level_;
  int setbacks_ = 0;
  double first_error_ = infinity;  ///< under the present smoothing
  double last_error_ = infinity;
  double least_error_ = infinity;
  int overshoots_ = 0;  ///< under the present smoothing
  double shortening_ = 1.0;
  bool exact_ = false;
};

}  // namespace etude::solve
