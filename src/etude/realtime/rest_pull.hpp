#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "etude/realtime/constraint_checker.hpp"
#include "etude/realtime/controller_setup.hpp"
#include "etude/solve/stepper.hpp"

namespace etude::realtime {

/// An end value that brings a plan to rest, in the states that limits depend on and in all that
/// move those. An aircraft beside a fence may so fly on along it.
class RestPull {
 public:
  RestPull(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  /// The squared motion in a step from `end`, the task's last state, in the states' sizes and under
  /// the controls that hold it stillest. So an arm is at rest in any pose.
  double measure(const Task& task, std::span<const double> end, const ConstraintChecker& checker);

  /// `weight` times that, as a function of the end. It lasts until the next call of either.
  Task::EndValue value(double weight);

  /// Those controls. They keep their bounds, and are the safe ones as far as that is as good.
  [[nodiscard]] std::span<const double> controls() const { return controls_; }

 private:
  void linearise(const Task& task, const ConstraintChecker& checker);
  void factorise();

  /// Takes out of a motion what the free controls can, and leaves their change in `change_`.
  void cancel(const auto& motion);

  [[nodiscard]] double& slope(std::size_t state, std::size_t column) {
    return slopes_[state * setup_->lower.size() + column];
  }

  const ControllerSetup* setup_;
  Stepper stepper_;
  std::pmr::vector<std::uint8_t> matters_;
  std::pmr::vector<double> end_;
  std::pmr::vector<double> controls_;
  std::pmr::vector<std::uint8_t> bounded_;  ///< the controls that are not free
  std::pmr::vector<double> motion_;
  std::pmr::vector<double> slopes_;  ///< of the motion, by the states and the controls
  std::pmr::vector<double> factor_;
  std::pmr::vector<double> change_;
  std::pmr::vector<double> gradient_;
  std::pmr::vector<double> hessian_;
};

}  // namespace etude::realtime
