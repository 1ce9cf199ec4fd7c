#pragma once

#include <optional>

#include "etude/realtime/multistart.hpp"
#include "etude/solve/strategy.hpp"

namespace etude {

/// Decides which runs to make, and keeps the best of their results.
class Multistart::Search {
 public:
  Search(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory);

  void reserve(int max_steps);

  /// With a shift, it tries first from the last solution.
  Summary run(const Task& task, std::optional<int> shift, const SolveOptions& options);

  [[nodiscard]] FirstGuess winner() const { return winner_; }
  [[nodiscard]] Solver& solver() { return solver_; }
  [[nodiscard]] std::pmr::memory_resource* memory() const {
    return snapshot_.get_allocator().resource();
  }

 private:
  bool leave_saddle(const Task& task, int budget);
  void try_cold_guesses(const Task& task);
  Status attempt(const Task& task, FirstGuess guess, int budget, int shift = 0);
  Task with_guess(Task task, FirstGuess guess);
  void arrive(Task task);
  Rows perturbed(Rows values, int rows, int first_variable, double share,
                 std::pmr::vector<double>& room);
  [[nodiscard]] SolveOptions limited(int budget) const;
  [[nodiscard]] bool improves(const Summary& summary) const;

  const ModelTable* model_;
  Solver solver_;
  std::pmr::vector<double> snapshot_;  ///< of the best result, while the solver is at another
  std::pmr::vector<double> states_;    ///< what a guess views
  std::pmr::vector<double> controls_;
  std::pmr::vector<Rule> rules_;

  Task started_;  ///< the last run's, which the solver views
  SolveOptions options_;
  double deadline_ = infinity;
  int iterations_ = 0;
  std::optional<Status> limit_;  ///< what has ended the search
  std::optional<Summary> best_;
  FirstGuess winner_ = FirstGuess::given;
  bool solver_has_best_ = false;
};

}  // namespace etude
