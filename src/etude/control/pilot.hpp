#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "etude/control/episode_keeper.hpp"
#include "etude/design/design.hpp"
#include "etude/design/timed_controller.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/logs/signal_files.hpp"

namespace etude {

/// The learned problem, with the safe controls that `check` shows, whatever has been learned.
Problem problem_to_control(Source& source);

/// A source's controller, for one thread. It plans with what the source has learned, and when it
/// adapts on experience, it adds each episode to that.
class Pilot {
 public:
  /// `source` must outlive it. `signals` gives the future of those that no sample gives one for.
  explicit Pilot(Source& source, const ControlOptions& options = {}, SignalSeries signals = {});

  /// The user's own problem, whose states samples have.
  [[nodiscard]] const Problem& problem() const { return source_->problem(); }

  /// That problem with its safe controls, to judge episodes by. It only simulates.
  [[nodiscard]] const Model& user_model() const { return user_model_; }

  [[nodiscard]] const ControllerDesign& design() const { return controller_->design(); }
  [[nodiscard]] const Controller& controller() const { return controller_->controller(); }
  [[nodiscard]] const SignalSeries& signals() const { return signals_; }

  /// Finishes any episode, and begins one. `expected` fills in the states that are not measured.
  void reset(std::span<const double> expected = {});

  /// The same, and does the cold solve now, for a first sample near `expected`.
  void warm_up(const Start& expected);

  /// Whether a machine is waiting, so that a step without a budget is due within `dt`.
  void set_live(bool live) { live_ = live; }

  /// Changes parameters or cost weights from the next step on, for good. Throws InputError, and
  /// then changes nothing.
  void set(const std::map<std::string, double>& values);

  /// If it records, the sample is on disk within a second.
  const Reply& step(Sample sample);

  /// What the last step's computation took.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// How many live steps have taken longer than `dt`.
  [[nodiscard]] int overruns() const { return overruns_; }

  /// Whether the episode that it records has reached its end or a stop.
  [[nodiscard]] bool has_ended() const { return !outcome_.empty(); }

  /// Whether it stores its episodes.
  [[nodiscard]] bool records() const { return options_.adapt && source_->experience() != nullptr; }

  /// Names the plant in the episodes that follow.
  void set_origin(const std::string& origin);

  /// Stores the steps since the last of these calls as an episode, and learns from it. That makes a
  /// new design() and controller(). An episode that reached its end or a stop keeps that outcome.
  void finish(const std::string& outcome);

  /// Leaves that to another thread. What is learned takes over at a reset, once it is ready.
  void finish_later(const std::string& outcome);

  /// As finish(), with `log` in place of the steps.
  void record(const Trajectory& log, const std::string& origin, const std::string& outcome);

 private:
  [[nodiscard]] std::unique_ptr<design::TimedController> build(Source& source) const;
  void check_setting(const std::string& name, double value) const;
  bool pass_on(const std::map<std::string, double>& values);
  void begin_episode();
  void log(const Sample& sample, const Reply& reply);

  Source* source_;
  Model user_model_;
  ControlOptions options_;
  SignalSeries signals_;
  std::unique_ptr<design::TimedController> controller_;
  std::optional<double> logged_time_;  ///< of the running episode's last sample
  std::string outcome_;                ///< once it is set, the episode takes no more samples
  std::map<std::string, double> settings_;
  Vector measured_;
  double seconds_ = 0.0;
  bool live_ = false;
  int overruns_ = 0;
  std::unique_ptr<control::EpisodeKeeper> keeper_;  ///< its thread reads the options and signals
};

}  // namespace etude
