#pragma once

#include <span>

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::learn {

/// A problem's model under the controls of logs at its `dt`.
class Replay {
 public:
  /// It integrates as finely as `logs` need. Unless the problem states its process noise, the logs'
  /// first `warm_up` steps tell how far to trust the model.
  Replay(const Problem& problem, std::span<const Trajectory> logs, int warm_up = 0);

  /// That of for_logs().
  [[nodiscard]] const Model& model() const { return model_; }

  /// A shaped() log with every state and output. Over the warm-up they are the
  /// likeliest, given the measurements up to then, and from there the model runs free. `start` is
  /// what is expected without measurements, and may lack the hidden states.
  [[nodiscard]] Trajectory run_free(Trajectory log, const Vector& start) const;

 private:
  Model model_;
  int warm_up_;
};

/// A warm-up's seconds as whole steps. Throws InputError unless a log of `steps` outlasts it.
int warm_up_steps(double seconds, double dt, int steps);

}  // namespace etude::learn
