#pragma once

#include <optional>

#include "etude/realtime/guesser.hpp"
#include "etude/realtime/multistart.hpp"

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
  [[nodiscard]] bool has_one_minimum() const { return model_.has_one_minimum(); }
  bool escape(const Task& task);
  void try_cold_guesses(const Task& task);
  void seek_other_minima(const Task& task, int first);

  /// Whether it converged, to the best result so far.
  bool attempt(const Task& task, FirstGuess guess, int iterations, int shift = 0);
  void record(Summary summary, FirstGuess guess);
  [[nodiscard]] bool improves(const Summary& summary, FirstGuess guess) const;

  const ModelTable& model_;
  Solver solver_;
  realtime::Budget budget_;
  realtime::Guesser guesser_;
  std::pmr::vector<double> snapshot_;  ///< of the best result, while the solver is at another

  Task started_;                 ///< the last run's, which the solver views
  std::optional<Status> limit_;  ///< what has ended the search
  Summary last_;                 ///< of the last run
  std::optional<Summary> best_;
  FirstGuess winner_ = FirstGuess::given;
  bool solver_has_best_ = false;
};

}  // namespace etude
