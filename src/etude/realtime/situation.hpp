#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>

#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/forecast.hpp"
#include "etude/realtime/observer.hpp"
#include "etude/realtime/replanner.hpp"
#include "etude/realtime/settings.hpp"
#include "etude/realtime/tube.hpp"

namespace etude::realtime {

/// What is known of an episode beforehand, by step since it began. It only views memory, and an
/// empty view says nothing.
struct Briefing {
  Rows offsets = {};  ///< added to the next state, beside the estimated pushes
  Rows lower = {};    ///< of the variables, in place of the setup's, and as many rows as `upper`
  Rows upper = {};
  TrajectoryView guess = {};  ///< for the first solve
};

/// What the parts of a controller share at a step: the estimate, the forecast and the last plan.
/// Its members point at `setup`, so it stays where it is made.
struct Situation {
  Situation(const ControllerSetup& given, std::pmr::memory_resource* memory);

  /// The task from the present estimate, with or without its terminal rules. It views `rules`, and
  /// so lasts until the next call.
  [[nodiscard]] Task task(int steps, bool terminal);

  /// The settings that were proposed hold from now on.
  void apply_settings();

  /// After the observer and the forecast have taken a sample in. `applied` is in force.
  void take_stock(std::span<const double> applied);

  /// These steady pushes and the known offsets together, from where plans start.
  void write_offsets(std::span<const double> pushes, RowStore& store) const;

  /// The briefing's bounds from this step on, or else the setup's.
  [[nodiscard]] Bounds bounds() const;
  [[nodiscard]] Rows known_offsets() const { return briefing.offsets.from(whole_step()); }
  [[nodiscard]] int whole_step() const { return static_cast<int>(std::min(step, 1e9)); }

  /// The rules, stops and costs at the present estimate, under these controls.
  Stepper::Readings read(std::span<const double> controls);

  /// Gives each quaternion of an episode's first estimate the sign that fits the task.
  void choose_quaternion_signs();

  /// Takes the free states from the start of that planner's plan. Returns whether it had one.
  bool adopt_start(const Replanner& chooser);

  Settings settings;
  const ControllerSetup setup;
  Observer observer;
  Forecast forecast;
  Tube tube;
  ConstraintChecker checker;
  SharedSolver solver;
  Replanner planner;  ///< of the lookahead
  std::pmr::vector<Rule> rules;
  std::pmr::vector<Rule> path_rules;       ///< the hard ones alone
  std::pmr::vector<std::uint8_t> relaxed;  ///< as Reply has them, so far in this step
  int iterations = 0;                      ///< likewise
  double time = 0.0;
  double step = 0.0;     ///< the time in whole steps, by which plans move on
  bool is_first = true;  ///< the sample is the episode's first
  Briefing briefing;
  RowStore offsets;  ///< all that is added to the next states
};

}  // namespace etude::realtime
