#pragma once

#include "etude/solve/strategy.hpp"
#include "etude/solve/trim.hpp"

namespace etude::solve {

/// What a run sets out from.
enum class FirstPoint : std::uint8_t {
  warm,     ///< an earlier solution, with its multipliers and sizes
  guessed,  ///< the task's states
  rolled,   ///< a rollout
  crashed,  ///< a rollout that was stopped by the states' bounds
  trimmed,  ///< the start, with the controls that hold it
  drawn,    ///< the start or a line, with the guessed controls
};

/// Fills the trial point of an iterate just begun, inside its bounds.
FirstPoint load_guess(Iterate& iterate, const Trim& trim, GuessedStates states);

}  // namespace etude::solve
