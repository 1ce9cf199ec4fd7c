#pragma once

#include <cstdint>
#include <exception>
#include <set>
#include <string>
#include <vector>

#include "etude/control/pilot.hpp"
#include "etude/plant/plant.hpp"
#include "etude/plant/violations.hpp"

namespace etude {

struct ClosedLoopOptions {
  int steps = 0;               ///< 0 is the horizon's
  std::uint64_t number = 0;    ///< of the episode, which seeds a simulated plant's noise
  std::string origin = "mpc";  ///< names the plant, if the episode is recorded
};

struct ClosedLoopEpisode {
  Trajectory trajectory;  ///< what was observed and commanded, with estimates of the other states
  std::string outcome;    ///< a stop's name, or "finished", "diverged", "interrupted" or "failed"
  std::exception_ptr failure;  ///< for the last two: report the episode, then rethrow this
  double cost = 0.0;
  std::vector<double> seconds;     ///< of each step's computation
  int iterations = 0;              ///< of the solver, in all
  int relaxed_steps = 0;           ///< at which the task could not be met
  int unconverged_steps = 0;       ///< at which the solver did not finish
  int failed_steps = 0;            ///< at which there was no plan, and `[safe]` went out
  std::set<std::string> relaxed;   ///< the constraints that gave way
  std::set<std::string> breached;  ///< the signals that broke their limits
  std::vector<Slack> slacks;       ///< of each hard limit, with the controller's margins
  int overruns = 0;                ///< steps that kept a real plant waiting for longer than `dt`

  [[nodiscard]] std::vector<Violation> violations() const { return violations_of(slacks); }
  [[nodiscard]] double mean_seconds() const;

  /// The time that this share of the steps kept within; 1 gives the worst.
  [[nodiscard]] double seconds_at(double share) const;
};

/// Controls the plant for one episode, from the values that the best plan gives any `free` states.
/// What the plant throws is in the result, and so is a failure to store the episode.
ClosedLoopEpisode run_closed_loop(Pilot& pilot, Plant& plant, const Start& start,
                                  const ClosedLoopOptions& options = {});

}  // namespace etude
