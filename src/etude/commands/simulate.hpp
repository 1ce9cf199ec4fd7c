#pragma once

#include <functional>
#include <optional>

#include "etude/base/progress.hpp"
#include "etude/commands/fields.hpp"
#include "etude/commands/starts.hpp"
#include "etude/plant/playback.hpp"
#include "etude/practice/source.hpp"

namespace etude::commands {

/// Controls rolled out. For the cost and the end, what a plant does not report is estimated.
struct Simulation {
  int number;  ///< of the log's episode, or else of the start
  Trajectory trajectory;
  std::string outcome;
  double cost = 0.0;
  Fields end = {};           ///< the last states
  std::string message = {};  ///< why a rollout on the model is of no use
  Fields violations = {};    ///< the worst amount of each hard limit that it broke
};

/// The seconds for which the logs' measurements set the state, before the model runs free.
struct WarmUp {
  double seconds = 0.0;
  std::span<const Log> logs;  ///< those of the playbacks
};

/// Pairs logs of controls with starts. A log supplies the states and signals that neither the
/// starts, `signals` nor the source's settings give. Throws InputError.
std::vector<plant::Playback> playbacks_of(const Source& source, std::span<const Log> logs,
                                          GivenStarts given, const SignalSeries& signals);

/// Rolls each out on the plant or, if that is null, on `learned_problem()`. If the plant fails or
/// the user interrupts, `take` gets what was measured, and then the cause is thrown.
void simulate(const Problem& problem, const std::function<Problem()>& learned_problem, Plant* plant,
              std::span<const plant::Playback> playbacks, const std::optional<WarmUp>& warm_up,
              const std::function<void(Simulation)>& take, const Progress& progress = {});

}  // namespace etude::commands
