#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "etude/estimate/extended_kalman_filter.hpp"
#include "etude/realtime/command_history.hpp"
#include "etude/realtime/signal_tracker.hpp"
#include "etude/solve/model_table.hpp"
#include "etude/solve/task.hpp"

namespace etude {

enum class ControlMethod : std::uint8_t {
  automatic,  ///< DefaultFormulation
  frozen,     ///< FrozenFormulation
};

/// All that a controller knows, as plain data. It only views memory, which must outlive it.
struct ControllerSetup {
  const ModelTable* model = nullptr;
  ControlMethod method = ControlMethod::automatic;
  int steps = 0;
  bool receding = false;
  int lookahead = 0;              ///< the steps that are optimised in full
  int reaction = 0;               ///< margins cover the signals' worst motion for this many steps
  int escape = 0;                 ///< and an escape from it must remain for this many
  double budget = infinity;       ///< seconds for a step
  double max_silence = infinity;  ///< seconds for which the model stands in for a sensor
  int hidden_states = 0;
  int foresight = 0;  ///< the most steps for which a way to stay safe is sought
  /// The most that are optimised for that. Where it is less, the machine is kept so slow that it
  /// can stop within them.
  int stopping_steps = 0;
  bool guards_states = false;  ///< some limit depends on the states, and gets margins for them
  bool guards_safe = false;    ///< `safe` is not the user's, and so goes through the safety filter
  bool noisy = false;          ///< noise is declared, of a sensor or of the process
  bool linear_quadratic = false;  ///< as ModelTable has it

  std::span<const double> parameters;  ///< `dt` is the first
  std::span<const double> lower;       ///< of the states, then the controls
  std::span<const double> upper;
  std::span<const double> guess;
  std::span<const double> safe;
  std::span<const double> start;   ///< what is expected of the states at a reset
  std::span<const double> scales;  ///< the states' typical sizes
  /// If the machine is unstable: for each visible state, how far it moves while feedback takes out
  /// a unit error in each.
  std::span<const double> recovery;
  std::span<const Rule> rules;
  std::span<const realtime::SignalLimits> signals;
  std::span<const realtime::ControlMemory> memories;
  std::span<const int> free_states;  ///< those of `free` that no sensor gives the start of
  /// A `[guess]` that is more than constant controls, for the first plan. NaN is not guessed.
  Rows guessed_states;
  Rows guessed_controls;
  estimate::KalmanSetup estimator;
  /// The bounds and safe controls that depend on parameters, and where each stands among `lower`,
  /// `upper` and `safe` in a row.
  const FunctionTable* limit_formulas = nullptr;
  std::span<const int> limit_places;

  [[nodiscard]] double dt() const { return parameters[0]; }
  [[nodiscard]] int visible_states() const { return model->states - hidden_states; }
  [[nodiscard]] int max_steps() const { return std::max(steps, stopping_steps); }

  /// Whether a terminal constraint is hard.
  [[nodiscard]] bool must_arrive() const {
    return std::ranges::any_of(rules.subspan(model->path_rules), [](const Rule& rule) {
      return rule.enabled && rule.penalty == infinity;
    });
  }

  [[nodiscard]] bool seeks_lag() const { return method == ControlMethod::automatic; }

  /// The longest undeclared dead time that is sought, in steps. A longer one costs time at each.
  [[nodiscard]] int most_lag() const { return seeks_lag() ? std::max(8, steps / 12) : 0; }

  [[nodiscard]] int rule_count() const { return model->path_rules + model->terminal_rules; }
};

}  // namespace etude
