#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "etude/realtime/multistart.hpp"
#include "etude/realtime/roadmap.hpp"
#include "etude/realtime/rollout_sampler.hpp"
#include "etude/solve/strategy.hpp"

namespace etude::realtime {

/// The limits that all the runs of a solve share.
struct Budget {
  SolveOptions options;
  Instant deadline = infinity;
  int spent = 0;  ///< iterations

  [[nodiscard]] int left() const { return options.max_iterations - spent; }

  /// The options of a run of at most so many iterations.
  [[nodiscard]] SolveOptions part(int iterations) const {
    SolveOptions part = options;
    part.max_iterations = spent + std::min(iterations, left());
    if (deadline < infinity && spent > 0) part.time_limit = deadline - options.clock();
    return part;
  }
};

/// For a run that is quick if it succeeds at all: a warm one, or one that only makes a guess.
inline constexpr int quick_iterations = 100;

/// How a run begins.
struct Outset {
  Task task;
  Strategy strategy = {};
  bool resumes = false;  ///< from the solver's last iterate, and not from the task's guess
};

/// Makes first guesses. Some take runs of the solver themselves, on an easier task.
class Guesser {
 public:
  Guesser(const ModelTable& model, Solver& solver, Budget& budget,
          std::pmr::memory_resource* memory);

  void reserve(int max_steps);

  /// Begins a new solve.
  void reset();

  /// Whether there is such a guess for the task, within what is left of the budget.
  [[nodiscard]] bool offers(const Task& task, FirstGuess guess) const;

  /// Its task views this object until the next call. There is none if a search finds nothing.
  std::optional<Outset> make(const Task& given, FirstGuess guess);

  [[nodiscard]] const Probe& probe() const { return probe_; }

 private:
  Summary run(const Task& task, int iterations, Strategy strategy);
  MutableRows keep_states(Rows states, int steps);
  MutableRows keep_controls(Rows controls, int steps);
  void perturb(Task& task);
  void adopt_solution(Task& task);
  void follow(Task& task);
  void sample(Task& task);
  bool go_round(Outset& outset);
  bool solve_screened(Task& task);

  const ModelTable& model_;
  Solver& solver_;
  Budget& budget_;
  Probe probe_;
  Roadmap roadmap_;
  RolloutSampler sampler_;
  std::ptrdiff_t obstacles_;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed)
  bool has_perturbed_ = false;
  int roadmaps_ = 0;  ///< that this solve has made

  std::pmr::vector<double> states_;
  std::pmr::vector<double> controls_;
  std::pmr::vector<double> tracking_;  ///< weights, then targets
  std::pmr::vector<Rule> rules_;
};

}  // namespace etude::realtime
