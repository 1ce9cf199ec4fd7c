#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>

#include "etude/realtime/default_formulation.hpp"
#include "etude/realtime/frozen_formulation.hpp"
#include "etude/realtime/rivals.hpp"
#include "etude/realtime/safety_filter.hpp"
#include "etude/realtime/slew_pacer.hpp"

namespace etude {

/// What the controller is told at a step. NaN is a value that was not measured.
struct Sample {
  Instant time = 0.0;                    ///< since the episode began; it never goes back
  std::span<const double> states;        ///< hidden ones may be left out
  Rows signals = {};                     ///< the present, then any future at steps of `dt`
  std::span<const double> request = {};  ///< controls to filter, in place of doing the task

  /// The controls in force since the last sample, or before the first, where they are not the last
  /// reply's. NaN is one that is.
  std::span<const double> applied = {};

  std::span<const double> outputs = {};  ///< all of them, or none

  double budget = infinity;  ///< seconds for this step, where that is less than the setup's
  bool wants_plan = false;
};

using realtime::Briefing;

/// The answer to a sample. It views the controller's memory, which lasts until its next step.
struct Reply {
  enum class Kind : std::uint8_t {
    planned,   ///< `solver` says how well
    relaxed,   ///< the task cannot be met, and `relaxed` says what gave way
    finished,  ///< the task's time is over
    stopped,   ///< a `[stop]` condition has held in this episode
    stale,     ///< a sensor has been silent for too long, so the controls are the `[safe]` ones
  };

  std::span<const double> controls;  ///< always inside their bounds
  Kind kind = Kind::planned;
  Status solver = Status::converged;
  int iterations = 0;
  int stop = -1;                           ///< which one, if stopped
  bool intervened = false;                 ///< the controls are not the request
  std::span<const std::uint8_t> relaxed;   ///< a flag for each rule, then for each state's bounds
  std::span<const std::uint8_t> breached;  ///< a flag for each signal that broke its limits

  /// As `relaxed` is laid out: the room that is kept at the next step for what is not known.
  std::span<const double> margins;

  /// If it was wanted: what is expected from now on, at steps of `dt`. Its first controls are
  /// those of the reply, unless a quick loop paces their slew.
  realtime::TrajectoryView plan = {};
  double plan_delay = 0.0;  ///< seconds from the sample to the plan's start
  /// And du/dx at its start, with a row for each control. They are zero unless the task's own plan
  /// gave the controls.
  Rows gains = {};

  /// Whether there was no plan, so that the controls are the `[safe]` ones.
  [[nodiscard]] bool has_failed() const {
    return solver == Status::not_finite || solver == Status::unbounded;
  }

  /// The name that users see.
  [[nodiscard]] const char* status() const;
};

/// Model-predictive control with a state estimator and a safety filter, for one thread. It takes
/// all its memory from `memory` when it is made, and none afterwards.
class Controller {
 public:
  /// `clock` gives seconds from any origin. Without one, the budget does not apply.
  explicit Controller(const ControllerSetup& setup, Instant (*clock)() = nullptr,
                      std::pmr::memory_resource* memory = std::pmr::get_default_resource());
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller() = default;

  /// The next sample begins an episode, which owes nothing to earlier ones. `expected` fills in the
  /// first states, where they are not measured; the default is the setup's start.
  void reset(std::span<const double> expected = {});

  /// It holds until the next such call, and its guess counts at an episode's first step.
  void brief(const Briefing& briefing) { now_.briefing = briefing; }

  /// After reset(): does the episode's cold solve now, with no deadline, for the first sample that
  /// is expected. The next step() is still the episode's first.
  void warm_up(const Sample& expected);

  /// Whether step() can take the sample: its time has not gone back, its controls are finite, and
  /// an episode's first has every state that is measured, and an output if no state is.
  [[nodiscard]] bool accepts(const Sample& sample) const;

  const Reply& step(const Sample& sample);

  /// From the next step on, and in later episodes. False, with nothing changed, if a value is not
  /// finite or would make bounds cross.
  bool set(std::span<const Setting> settings) { return now_.settings.propose(settings); }
  /// The setup's, as the settings have left them.
  [[nodiscard]] std::span<const double> safe_controls() const { return setup_.safe; }

  /// Every state and signal, as believed at the last step.
  [[nodiscard]] std::span<const double> estimate() const { return now_.observer.states(); }
  [[nodiscard]] std::span<const double> signals() const { return now_.forecast.signals()[0]; }

  /// The model as adapted so far: its parameters, and what is added to each next state.
  [[nodiscard]] std::span<const double> parameters() const { return now_.observer.parameters(); }
  [[nodiscard]] std::span<const double> offsets() const { return now_.observer.offsets(); }

  /// The dead time that the machine seems to have beyond the model's, in seconds.
  [[nodiscard]] double dead_time() const { return now_.observer.lag() * setup_.dt(); }

  /// The controls that were in force up to the last step.
  [[nodiscard]] std::span<const double> applied() const { return applied_; }

 private:
  enum class Doubt : std::uint8_t { none, brief, lasting };

  void observe(const Sample& sample);
  bool must_hold();
  void do_task(const realtime::Deadline& deadline);
  [[nodiscard]] int remaining_steps() const;
  Doubt doubt(const realtime::Lookahead& posed);
  [[nodiscard]] bool waives_escape() const;
  void keep_escape(const realtime::Lookahead& posed, const realtime::Deadline& deadline);
  void heed_rivals(Rows planned, const realtime::Deadline& deadline);
  realtime::Escape escape_for(int steps, int most_steps, Rows radii, bool reserve);
  [[nodiscard]] realtime::Escape without_tube(realtime::Escape escape) const;
  Status pass(const realtime::Escape& escape, std::span<const double> request, Rows hint,
              const realtime::Deadline& deadline);
  Status filter(std::span<const double> request, const realtime::Deadline& deadline);
  void hold(const realtime::Deadline& deadline);
  void describe_plan();
  void note_margins(const Task& task);
  const Reply& answer(const Sample& sample, const realtime::Deadline& deadline);

  realtime::Situation now_;
  const ControllerSetup& setup_ = now_.setup;
  Instant (*clock_)();
  std::optional<realtime::DefaultFormulation> default_;
  std::optional<realtime::FrozenFormulation> frozen_;
  realtime::Formulation* formulation_;  ///< one of those two
  realtime::SafetyFilter filter_;
  std::optional<realtime::Rivals> rivals_;
  realtime::SlewPacer pacer_;
  std::pmr::vector<double> applied_;
  std::pmr::vector<double> controls_;
  std::pmr::vector<double> margins_;
  std::pmr::vector<double> gains_;
  Reply reply_;
  Instant time_ = 0.0;  ///< of the last sample
  Instant step_ = 0.0;  ///< and that in whole steps
  bool wants_plan_ = false;
  bool begun_ = false;
  bool warm_ = false;          ///< the plans are for the episode that is about to begin
  double period_ = 1.0;        ///< the time between the last two samples, in steps, and at most 1
  double held_up_ = 0.0;       ///< steps in which the escape from the signals changed the control
  bool start_chosen_ = false;  ///< the free states have their values
};

}  // namespace etude
