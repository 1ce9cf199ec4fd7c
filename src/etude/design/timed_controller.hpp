#pragma once

#include <vector>

#include "etude/design/design.hpp"
#include "etude/plant/violations.hpp"
#include "etude/problem/logs/signal_files.hpp"

namespace etude::design {

/// A controller with its design and the signals' schedule, which keeps time for a real machine.
class TimedController {
 public:
  /// `signals` gives the future of those that no sample gives one for.
  TimedController(const Problem& problem, const ControlOptions& options, SignalSeries signals);

  [[nodiscard]] const ControllerDesign& design() const { return design_; }
  [[nodiscard]] const Controller& controller() const { return controller_; }

  /// Holds from the next reset on, and views memory that must last as long.
  void brief(const Briefing& briefing) { controller_.brief(briefing); }

  bool set(std::span<const Setting> settings) { return controller_.set(settings); }

  /// Begins an episode. `expected` fills in the states that are not measured.
  void reset(std::span<const double> expected);

  /// Begins one with its cold solve done, for a first sample near `expected`.
  void warm_up(const Start& expected);

  /// Without a budget, a `live` step is due within `dt`. An episode's first takes the time that it
  /// needs, since there are no earlier controls to fall back on.
  const Reply& step(Sample sample, bool live);

  /// What the last step's computation took.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  [[nodiscard]] bool is_expected(const Sample& sample) const;
  Rows with_future(double time, Rows observed);

  ControllerDesign design_;
  Controller controller_;
  SignalSeries signals_;
  double live_budget_;
  Matrix future_;
  Vector scheduled_;
  std::optional<Start> warmed_;  ///< what the cold solve was done for
  bool begun_ = false;
  double seconds_ = 0.0;
};

/// The margins that a controller kept over an episode.
class MarginLog {
 public:
  void add(const Reply& reply) {
    margins_.insert(margins_.end(), reply.margins.begin(), reply.margins.end());
  }

  /// Gives each of the episode's slacks its margins.
  void attach(const ControllerDesign& design, std::vector<Slack>& slacks) const;

 private:
  std::vector<double> margins_;  ///< a row for each step
};

}  // namespace etude::design
