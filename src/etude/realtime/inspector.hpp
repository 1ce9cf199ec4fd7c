#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>

#include "etude/realtime/row_store.hpp"
#include "etude/solve/stepper.hpp"
#include "etude/solve/task.hpp"

namespace etude {

/// A plan's states at steps 0..N, and its controls.
struct Course {
  Rows states;
  Rows controls;

  [[nodiscard]] Course from(int step) const { return {states.from(step), controls.from(step)}; }
};

/// What a course breaks of a task's hard constraints.
struct Breaches {
  bool safety = false;    ///< a path constraint or a state's bound
  bool margin = false;    ///< that, or only its margin
  bool terminal = false;  ///< a terminal constraint

  [[nodiscard]] bool any() const { return margin || terminal; }
};

/// Checks courses on the nonlinear model, one step at a time.
class Inspector {
 public:
  Inspector(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory);

  /// Where `controls` lead from the task's start. The states last until the next call.
  Course roll_out(const Task& task, Rows controls);

  /// Also sets, in `broken`, a flag for each rule and then for each state's bounds.
  Breaches inspect(const Task& task, const Course& course, std::span<std::uint8_t> broken = {});

  /// The margins, by step and rule, that keep the path constraints near `course` true while each
  /// signal strays by up to its radius. False if they are all zero.
  bool find_margins(const Task& task, const Course& course, Rows radii, RowStore& margins);

  /// The slack of every rule, and the state of every stop, at a step of a course.
  Stepper::Readings read(const Task& task, const Course& course, int step);

  [[nodiscard]] bool is_equality(int rule) const { return kinds_[rule].equality; }

 private:
  [[nodiscard]] bool applies(const Task& task, int rule, int step) const;
  void margins_at(const Task& task, Point point, std::span<const double> radii,
                  std::span<double> margins);

  const ModelTable* model_;
  Stepper stepper_;
  std::pmr::vector<RuleInfo> kinds_;
  RowStore states_;
  std::pmr::vector<double> moved_;   ///< signals
  std::pmr::vector<double> slacks_;  ///< of the path rules
  RowStore slopes_;                  ///< of those slacks, for each signal's radius
};

}  // namespace etude
