#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etude/compile/model.hpp"
#include "etude/plant/plant.hpp"
#include "etude/plant/violations.hpp"
#include "etude/problem/logs/signal_files.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// A policy's answer. It views the policy's own memory, which lasts until its next call.
struct Decision {
  std::span<const double> controls;  ///< they are moved inside their bounds

  /// The states as the policy believes them, so that `[stop]` also guards those not measured.
  /// Without it, the model predicts them.
  std::span<const double> estimate = {};

  std::string_view stop = {};  ///< if not empty, nothing is sent, and this is the outcome
};

/// The observation has every signal. Angles and quaternions continue from the start without jumps.
using Policy = std::function<Decision(int step, const Observation& observation)>;

struct EpisodeOptions {
  int steps = 0;                          ///< 0 is the problem's own number
  std::uint64_t number = 0;               ///< for `Plant::reset`
  const SignalSeries* signals = nullptr;  ///< for those that the plant does not report
};

struct EpisodeResult {
  /// What was observed and commanded, without hidden states. It has no rows if the reset failed,
  /// and no steps if the start was already a stop.
  Trajectory trajectory;
  std::string outcome;  ///< a stop's name, or "finished", "diverged", "interrupted" or "failed"
  std::exception_ptr failure;  ///< for the last two: store the trajectory, then rethrow this

  /// Of the machine itself, where a simulated plant knows its true values. Otherwise the policy's
  /// estimate stands in for noisy sensors, as far as their noise allows.
  std::vector<Slack> slacks = {};
};

/// Runs one episode under the `[stop]` and bounds of the model's problem. Whatever ends it, the
/// plant gets the `[safe]` controls, and what the plant or the policy throws is in the result.
EpisodeResult run_episode(const Model& model, Plant& plant, const Start& start,
                          const Policy& policy, const EpisodeOptions& options = {});

/// The name of the first `[stop]` that holds in a Stepper's readings, or else nothing.
std::string_view first_stop(const Problem& problem, std::span<const double> stops);

/// Puts each number of `from` in its place, and leaves the places where it has NaN.
void take_known(std::span<const double> from, Vector& to);

}  // namespace etude
