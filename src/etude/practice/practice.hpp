#pragma once

#include <functional>
#include <string>
#include <vector>

#include "etude/design/design.hpp"
#include "etude/plant/plant.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/logs/signal_files.hpp"

namespace etude {

struct PracticeOptions {
  int episodes = 1;
  bool open_loop = false;
  std::uint64_t seed = 0;
  std::vector<Start> starts = {};  ///< taken in turn; without any, they are drawn from `[starts]`
  SignalSeries signals = {};
  Settings max_change = {};         ///< by control: how far it may move from what has been tried
  std::string origin = "practice";  ///< names the plant among the episodes

  /// For a simulated plant, whose episodes cost less than waiting for the disk: store, and then
  /// report, those of a twentieth of a second together.
  bool store_in_groups = false;

  std::function<void(const std::string&)> note = {};  ///< hears what the user should know
  ControlOptions control = {};  ///< of the controller, unless it runs open loop
};

/// An episode that is safely stored.
struct Practised {
  Episode episode;
  double cost = 0.0;               ///< with the source's settings, which the stored cost leaves out
  double seconds = 0.0;            ///< of learning from the one before, and of planning
  std::vector<Slack> slacks = {};  ///< of each hard limit, with the controller's margins
  int overruns = 0;                ///< steps that kept a real plant waiting for longer than `dt`

  [[nodiscard]] std::vector<Violation> violations() const { return violations_of(slacks); }
};

/// Plans, runs and records episodes, and returns their number: fewer if the method has finished.
/// If the plant fails or the user interrupts, what was measured is stored and reported, and then
/// the cause is thrown.
int practice(Source& source, Plant& plant, const PracticeOptions& options,
             const std::function<void(const Practised&)>& report = {});

}  // namespace etude
