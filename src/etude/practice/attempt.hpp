#pragma once

#include <memory>
#include <optional>

#include "etude/design/timed_controller.hpp"
#include "etude/practice/practice.hpp"
#include "etude/practice/tried.hpp"

namespace etude::practising {

/// One episode's plan, and what runs it: open loop, or under the controller.
///
/// While a plan is clear of every limit and the signals keep to it, its gains are the controller's
/// own law to first order, at a fraction of the cost and detuned for a machine that the model gets
/// wrong. They then propose the controls, and the controller's filter checks them. Otherwise, and
/// from the first that it has to change, the controller plans each step itself.
class Attempt {
 public:
  /// Plans from the start that the plant will be asked for, and does all set-up. The arguments
  /// outlive it. `problem` is the user's own, with its safe controls.
  Attempt(const Problem& problem, Method& method, ChangeLimit& limit,
          const PracticeOptions& options, const Start& start, bool live);

  [[nodiscard]] bool has_plan() const { return plan_.summary.usable; }

  /// Why there is none.
  [[nodiscard]] std::string fault() const;

  /// The plan's own, which has the values of any free states.
  [[nodiscard]] Start start() const;

  /// Whether the plant began elsewhere.
  [[nodiscard]] bool has_moved() const { return moved_; }

  /// A Policy.
  Decision decide(int step, const Observation& seen);

  /// Adds the controller's margins, and the overruns.
  void describe(Practised& practised) const;

 private:
  void plan_from(Start start);
  void brief_controller();
  [[nodiscard]] bool begins_as_planned(const Observation& seen) const;
  [[nodiscard]] bool is_saturated(int step, std::span<const double> controls) const;
  Decision control(int step, const Observation& seen);

  const Problem& problem_;
  Method& method_;
  ChangeLimit& limit_;
  const PracticeOptions& options_;
  bool live_;
  std::vector<double> state_noise_;
  std::vector<double> signal_noise_;

  Plan plan_;
  std::optional<plan::ControlBox> box_;
  Policy follower_;  ///< of the plan; empty once the controller plans for itself
  std::unique_ptr<design::TimedController> controller_;  ///< null in open loop

  // What the controller's briefing views.
  Briefing briefing_;
  plan::StepBounds bounds_;
  Matrix offsets_;

  design::MarginLog margins_;
  bool rides_bounds_ = false;  ///< the follower goes on where controls are at their bounds
  bool moved_ = false;
  int overruns_ = 0;
};

}  // namespace etude::practising
