#pragma once

#include <cstdint>
#include <memory_resource>

#include "etude/solve/solver.hpp"

namespace etude {

/// Where a run sets out from.
enum class FirstGuess : std::uint8_t {
  warm,        ///< the last solution
  given,       ///< the task's, or the start held by the controls that hold it
  detour,      ///< a way round the obstacles
  sampled,     ///< the best of many rollouts
  straight,    ///< a line to the terminal constraints
  held,        ///< the task's controls, with every state at its start
  permissive,  ///< the task's, for a run that may stray far from the dynamics
  perturbed,   ///< the task's controls, perturbed
  engaged,     ///< a solution, with its idle controls moved to where they act
};

/// The name that users see.
const char* to_string(FirstGuess guess);

/// Runs a solver from one first guess after another until a run converges, and leaves it with the
/// best result. Only a second run takes more from `memory` than it did when it was made.
class Multistart {
 public:
  Multistart(const ModelTable& model, int max_steps,
             std::pmr::memory_resource* memory = std::pmr::get_default_resource());
  Multistart(Multistart&& other) noexcept;
  Multistart& operator=(Multistart&& other) noexcept;
  Multistart(const Multistart&) = delete;
  Multistart& operator=(const Multistart&) = delete;
  ~Multistart();

  /// Takes that memory now, so that no solve allocates.
  void reserve(int max_steps);

  /// The result owes nothing to earlier solves. The options' limits are for all runs together.
  Summary solve(const Task& task, const SolveOptions& options = {});

  /// Tries first from the last solution, as `Solver::resolve` does.
  Summary resolve(const Task& task, int shift, const SolveOptions& options = {});

  /// The guess that the last result came from.
  [[nodiscard]] FirstGuess winner() const;

  [[nodiscard]] Solver& solver();
  [[nodiscard]] const Solver& solver() const;

 private:
  class Search;
  Search* search_;
};

}  // namespace etude
