#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>

#include "etude/realtime/arrival.hpp"
#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/estimator.hpp"
#include "etude/realtime/forecast.hpp"
#include "etude/realtime/guide.hpp"
#include "etude/realtime/safety_filter.hpp"

namespace etude {

/// What the controller is told at a step. NaN is a value that was not measured.
struct Sample {
  double time = 0.0;                     ///< since the episode began; it never goes back
  std::span<const double> states;        ///< hidden ones may be left out
  Rows signals = {};                     ///< the present, then any future at steps of `dt`
  std::span<const double> request = {};  ///< controls to filter, in place of doing the task
};

/// The answer to a sample. It views the controller's memory, which lasts until its next step.
struct Reply {
  enum class Kind : std::uint8_t {
    planned,   ///< `solver` says how well
    relaxed,   ///< the task cannot be met, and `relaxed` says what gave way
    finished,  ///< the task's time is over
    stopped,   ///< a `[stop]` condition has held in this episode
  };

  std::span<const double> controls;  ///< always inside their bounds
  Kind kind = Kind::planned;
  Status solver = Status::converged;
  int iterations = 0;
  int stop = -1;                           ///< which one, if stopped
  bool intervened = false;                 ///< the controls are not the request
  std::span<const std::uint8_t> relaxed;   ///< a flag for each rule, then for each state's bounds
  std::span<const std::uint8_t> breached;  ///< a flag for each signal that broke its limits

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
  explicit Controller(const ControllerSetup& setup, double (*clock)() = nullptr,
                      std::pmr::memory_resource* memory = std::pmr::get_default_resource());
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller() = default;

  /// The next sample begins an episode, which owes nothing to earlier ones. `expected` fills in the
  /// first states, where they are not measured; the default is the setup's start.
  void reset(std::span<const double> expected = {});

  /// Whether step() can take the sample: its time has not gone back, its request is finite, and an
  /// episode's first has every state that is measured.
  [[nodiscard]] bool accepts(const Sample& sample) const;

  const Reply& step(const Sample& sample);

  /// Every state and signal, as believed at the last step.
  [[nodiscard]] std::span<const double> estimate() const { return estimator_.states(); }
  [[nodiscard]] std::span<const double> signals() const { return forecast_.signals()[0]; }

  /// The model as adapted so far: its parameters, and what is added to each next state.
  [[nodiscard]] std::span<const double> parameters() const { return parameters_; }
  [[nodiscard]] std::span<const double> offsets() const { return offsets_; }

 private:
  void observe(const Sample& sample);
  void adapt();
  bool has_ended();
  [[nodiscard]] Task task(int steps, bool terminal);
  int steps_to_arrival(int remaining);
  bool add_margins(Task& task, const Replanner& planner);
  void value_the_rest(Task& near, int remaining, const Deadline& deadline);
  void shrink_terminal_rules(Task& near, int remaining);
  void do_task(const Deadline& deadline);
  void keep_escape(int steps, const Deadline& deadline);
  void filter(std::span<const double> request, const Deadline& deadline);

  ControllerSetup setup_;
  double (*clock_)();
  Estimator estimator_;
  Forecast forecast_;
  Inspector inspector_;
  Replanner planner_;
  std::optional<Guide> guide_;
  Arrival arrival_;
  SafetyFilter filter_;
  RowStore margins_;
  std::pmr::vector<double> expected_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> offsets_;
  std::pmr::vector<double> controls_;
  std::pmr::vector<Rule> rules_;
  std::pmr::vector<std::uint8_t> relaxed_;
  Reply reply_;
  bool begun_ = false;
  double time_ = 0.0;
  double step_ = 0.0;  ///< the time in whole steps
};

}  // namespace etude
