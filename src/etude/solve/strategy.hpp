#pragma once

#include <cstdint>

namespace etude {

/// Where a run's states come from, if its task does not guess them.
enum class GuessedStates : std::uint8_t {
  steady,    ///< the start, held by other controls, if that costs less; else a rollout
  rollout,   ///< of the guessed controls; held if that runs away
  held,      ///< the start, at every step
  straight,  ///< a line from the start to the nearest end that the terminal constraints allow
};

/// A run of up to so many iterations is quick enough to be made again in another way.
inline constexpr int most_repeated_iterations = 20;

/// How one run goes about its task.
struct Strategy {
  GuessedStates states = GuessedStates::rollout;
  bool gives_way = false;     ///< it ends early at an obstacle, or after a wild rollout
  bool trusts_guess = false;  ///< the guess was made to choose among minima
  bool permissive = false;    ///< iterates may stray far from the dynamics
  int first_iteration = 0;    ///< those of earlier runs, which count towards `max_iterations`
};

}  // namespace etude
