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

  /// The squared motion in a step under the safe controls, from `end` and in the states' sizes.
  /// It is the task's last state.
  double measure(const Task& task, std::span<const double> end, const ConstraintChecker& checker);

  /// `weight` times that, as a function of the end. It lasts until the next call of either.
  Task::EndValue value(double weight);

 private:
  const ControllerSetup* setup_;
  Stepper stepper_;
  std::pmr::vector<std::uint8_t> matters_;
  std::pmr::vector<double> end_;
  std::pmr::vector<double> jacobian_;
  std::pmr::vector<double> gradient_;
  std::pmr::vector<double> hessian_;
};

}  // namespace etude::realtime
