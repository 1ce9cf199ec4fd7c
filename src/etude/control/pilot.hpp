#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etude/control/design.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/signal_files.hpp"

namespace etude {

/// A source's controller, for one thread. It plans with what the source has learned, and when it
/// adapts on experience, it adds each episode to that.
class Pilot {
 public:
  /// `source` must outlive it. `signals` gives the future of those that no sample gives one for.
  explicit Pilot(Source& source, const ControlOptions& options = {}, SignalSeries signals = {});

  /// The user's own problem, whose states samples have.
  [[nodiscard]] const Problem& problem() const { return source_->problem(); }
  [[nodiscard]] const ControllerDesign& design() const { return *design_; }
  [[nodiscard]] const Controller& controller() const { return *controller_; }
  [[nodiscard]] const SignalSeries& signals() const { return signals_; }

  /// Begins an episode. `expected` fills in the states that are not measured.
  void reset(std::span<const double> expected = {});

  const Reply& step(Sample sample);

  /// What the last step's computation took.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// Whether record() does anything.
  [[nodiscard]] bool records() const { return options_.adapt && source_->experience() != nullptr; }

  /// Stores an episode and learns from it. That makes a new design() and controller().
  void record(const Trajectory& log, const std::string& origin, const std::string& outcome);

 private:
  void build();
  Rows with_future(double time, Rows observed);

  Source* source_;
  ControlOptions options_;
  SignalSeries signals_;
  std::unique_ptr<ControllerDesign> design_;
  std::unique_ptr<Controller> controller_;
  Matrix future_;
  Vector scheduled_;
  double seconds_ = 0.0;
};

}  // namespace etude
