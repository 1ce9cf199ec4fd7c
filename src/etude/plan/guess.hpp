#pragma once

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::plan {

/// The user's guess at each step of a task, where it is more than constant controls.
class Guess {
 public:
  /// Makes `task` view this object for its guess: `earlier`, a plan on any grid, or else the
  /// problem's `[guess]`. Without `earlier`, a task that has a guess for each step keeps it.
  void apply(const Model& model, const Trajectory* earlier, Task& task);

 private:
  Matrix states_;  ///< NaN where nothing is guessed
  Matrix controls_;
};

}  // namespace etude::plan
