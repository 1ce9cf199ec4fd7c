#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::plant {

/// Where the plant keeps one of the problem's states, signals or outputs.
struct Sensor {
  enum class Kind : std::uint8_t { none, state, signal, formula };
  std::string name;
  Kind kind = Kind::none;
  int index = 0;
  double noise = 0.0;
};

/// The plant as it runs for one problem. Observed definitions take the place of its cost terms, so
/// that its compiled code evaluates them.
struct Wiring {
  Problem plant;
  std::vector<Sensor> sensors = {};  ///< for the problem's states, signals and outputs
  std::vector<int> controls = {};    ///< the problem's index of each of the plant's controls
  std::vector<std::pair<int, double>> kicks = {};  ///< a state, and its process noise in one step
};

/// Matches a plant file's names with a problem's. Throws InputError if they do not fit.
Wiring wire(const Problem& problem, const Problem& file);

}  // namespace etude::plant
