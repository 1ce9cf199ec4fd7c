#pragma once

#include <list>

#include "etude/compile/model.hpp"
#include "etude/plan/accuracy_check.hpp"
#include "etude/realtime/multistart.hpp"

namespace etude::plan {

/// Solves a task, checks the plan against the equations, and solves again on a finer model until
/// they follow it. It serves one thread.
class RefiningSearch {
 public:
  RefiningSearch(const Model& model, int max_steps);

  struct Result {
    Summary summary;
    FirstGuess first_guess;
    Trajectory trajectory;  ///< on the model's own clock
    std::string message;    ///< if the check knows why it did not converge
  };

  /// Unless it is `warm`, the result owes nothing to earlier solves. The options' limits are for
  /// all solves together. `model` has the structure that this search was made for.
  Result solve(const Model& model, const Task& task, SolveOptions options, bool warm);

  /// Those of the last result.
  [[nodiscard]] Solver& solver() { return levels_.front().search.solver(); }
  [[nodiscard]] const Refinement& refinement() const { return levels_.front().refinement; }

  /// The time that the last solve spent on compiling.
  [[nodiscard]] double compiling_seconds() const { return compiling_seconds_; }

 private:
  struct Level {
    Refinement refinement;
    Model model;  ///< only for its code
    Multistart search;
  };

  void go_to(const Model& model, const Refinement& refinement, bool compile_all);
  Result result_of(const Model& model, const Task& task, const Summary& summary);
  Verdict diagnose(const Model& model, const Task& task, const Result& failed);
  Result solve_finer(const Model& model, Task task, const SolveOptions& options, const Result& last,
                     const Verdict& verdict);

  int max_steps_;
  std::list<Level> levels_;  ///< the one in use, then those used before it
  std::optional<AccuracyCheck> check_;
  double compiling_seconds_ = 0.0;
};

}  // namespace etude::plan
