#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "etude/base/error.hpp"
#include "etude/problem/logs/signal_files.hpp"

namespace etude {

/// What the plant reports, in the problem's order and without hidden states.
struct Observation {
  Vector states;          ///< NaN where a state is not measured
  Vector signals;         ///< NaN where the plant does not report one
  std::string stop = {};  ///< if not empty, the episode ends with this outcome

  /// The same without the sensors' noise, from a simulation that knows them. They serve only to
  /// judge what the run broke. NaN is a value that it does not know.
  Vector true_states = {};
  Vector true_signals = {};

  Vector outputs = {};  ///< NaN where one is not measured; empty if none is
};

/// The plant died, hung or reported nonsense.
class PlantError : public Error {
 public:
  using Error::Error;
};

/// The real system, for one problem and one thread. An observation lasts until the next call.
class Plant {
 public:
  Plant() = default;
  Plant(const Plant&) = delete;
  Plant& operator=(const Plant&) = delete;
  virtual ~Plant() = default;

  /// Whether it waits for the controls, as a simulation does. Otherwise they are due within `dt`.
  [[nodiscard]] virtual bool waits() const { return false; }

  /// Comes before each reset, with the signals that the user gave over time, or null. They last
  /// for the episode, and matter only to a plant that simulates their effect.
  virtual void follow(const SignalSeries* /*signals*/) {}

  /// Begins an episode at or near `start`, whose hidden states are ignored. A simulated plant's
  /// noise depends on its seed and `episode` alone.
  virtual const Observation& reset(const Start& start, std::uint64_t episode) = 0;

  /// Holds the controls for one step of the problem's `dt`.
  virtual const Observation& step(std::span<const double> controls) = 0;

  /// Closes every episode that `reset` was called for, whatever ended it.
  virtual void end(const std::string& outcome, std::span<const double> safe_controls) = 0;
};

/// A plant file's system (see `load_plant`). Throws InputError if it does not fit the problem.
std::unique_ptr<Plant> simulated_plant(const Problem& problem, const Problem& plant,
                                       std::uint64_t seed = 0);

struct ProcessOptions {
  double timeout = 10.0;  ///< seconds for a step's reply, beyond `dt`; a reset has no limit
};

/// A command that speaks JSON lines, run by `sh` as the user typed it. It ends, with all that it
/// started, when the plant is destroyed.
std::unique_ptr<Plant> process_plant(const Problem& problem, const std::string& command,
                                     const ProcessOptions& options = {});

// For plants that speak in names, such as a process or a Python object.

using NamedValues = std::map<std::string, double>;

/// The start's signals and states, without hidden ones.
NamedValues named_start(const Problem& problem, const Start& start);

/// Other names are ignored. Throws PlantError if a measured state is missing or a value not finite.
Observation observation_of(const Problem& problem, const NamedValues& values);

}  // namespace etude
