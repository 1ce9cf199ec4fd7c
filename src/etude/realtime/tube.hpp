#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>

#include "etude/math/features.hpp"
#include "etude/realtime/observer.hpp"
#include "etude/realtime/row_store.hpp"
#include "etude/realtime/uncertainty.hpp"

namespace etude::realtime {

/// How far the machine may stray from a plan, as in tube MPC. Errors add up unchecked for the
/// reaction time. From then on feedback holds them, with control that plans keep in reserve.
/// docs/methods/control.md has the equations.
class Tube {
 public:
  Tube(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  void reset();

  /// `point` is where plans now start, under the controls that are in force.
  void update(const Observer& observer, const Point& point, const Bounds& given);

  /// Whether it has any width. If not, the rest are empty, or as they were given.
  [[nodiscard]] bool is_open() const { return features::state_limits && open_; }

  /// Whether only parameters are in doubt, and clean sensors will tell each after this one step.
  bool closes_under(const Observer& observer, const Point& point);

  [[nodiscard]] int reaction() const { return reaction_; }

  /// With or without the reserve of the limits on commands.
  [[nodiscard]] Uncertainty uncertainty(Rows signal_radii, bool reserve) const;

  /// With the states' margins, and with or without the controls' reserve.
  [[nodiscard]] Bounds bounds(bool reserve) const;

 private:
  bool factorise_parameters(const Observer& observer);
  void add_parameter_errors(const Observer& observer, Point point);
  void advance_response();
  void find_radii(const Observer& observer, const Point& point);
  void add_recovery();
  void find_reserve(const Observer& observer);
  void reserve_commands(const Observer& observer, Point point);
  void tighten(std::span<const double> present);

  const ControllerSetup* setup_;
  int visible_;
  int reaction_;  ///< steps, with the longest declared delay
  Stepper stepper_;
  std::pmr::vector<int> uncertain_;  ///< the parameters among the estimator's unknowns
  std::pmr::vector<ParameterInterval> intervals_;
  RowStore roots_;  ///< each row is a change of them, and the outer products add up to their
                    ///< covariance
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> controls_;
  std::pmr::vector<double> next_;
  std::pmr::vector<double> squares_;
  std::pmr::vector<double> lasting_;  ///< the variance of a steady error in each next state
  std::pmr::vector<double> jacobian_;

  /// A row for each state, and a column for a push on each visible state and for each control:
  /// its effect some steps on, and that of keeping it up for all of them.
  RowStore response_;
  RowStore next_response_;
  RowStore step_response_;

  RowStore radii_;
  int lag_ = 0;                        ///< the row of `radii_` at which plans start
  std::pmr::vector<double> usual_;     ///< each control's recent mean
  std::pmr::vector<double> reversal_;  ///< the recent peak of its reserve for the estimated pushes
  std::pmr::vector<double> reserve_;
  std::pmr::vector<std::uint8_t> limits_commands_;  ///< for each path rule
  std::pmr::vector<double> rule_reserves_;
  std::pmr::vector<double> steady_states_;
  double samples_ = 0.0;
  Bounds given_;
  RowStore lower_;
  RowStore upper_;
  RowStore reserved_lower_;
  RowStore reserved_upper_;
  bool open_ = false;
};

}  // namespace etude::realtime
