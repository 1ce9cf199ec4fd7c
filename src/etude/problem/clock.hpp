#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

// The solver's time at step k is `k * problem.dt()`. Under phases or a free duration, real time is
// a piecewise linear function of it, and each free duration is a hidden state.

namespace etude::problem {

/// The definition that gives the solver's time, once `t` has been made real time. No name of
/// Etude's own can be a user's, since it holds a space.
inline constexpr const char* solver_time_name = "solver time";

/// A phase, or the whole horizon of a problem that has none.
struct Period {
  int first;  ///< its first step
  int steps;
  double duration;  ///< a guess, if it has a range
  std::optional<Range> range;
  std::string state;  ///< the hidden state that holds it, if it has a range

  [[nodiscard]] int end() const { return first + steps; }
  [[nodiscard]] Expression length() const { return range ? Expression::named(state) : duration; }
};

std::vector<Period> periods_of(const Problem& problem);

/// The condition that the step is one of `first..last`, for a controller's clock that jitters too.
Expression at_steps(const Problem& problem, int first, int last);

/// `values[p]` at the steps of period p, and at the very end the last.
Expression by_period(const Problem& problem, std::span<const Expression> values);

/// Real time as a formula of the solver's.
Expression real_time(const Problem& problem);

/// Real time at steps 0..N, where periods last as long as `states` says, or as is guessed.
Vector real_times(const Problem& problem, std::span<const double> states = {});

/// Gives a plan or a rollout of a Model's problem its real times and its phases.
void stamp(const Problem& problem, Trajectory& trajectory);

/// The times that compiled code takes at the samples of such a trajectory.
Vector solver_times(const Problem& problem, const Trajectory& trajectory);

/// How the real time of a plan or a log, on any grid, goes with the solver's.
class Timetable {
 public:
  /// As the problem guesses it.
  explicit Timetable(const Problem& problem);

  /// Free durations are those of the samples. Where several are free, `phases` tell them apart,
  /// unless there is a sample for each step. Throws InputError, which begins with `origin`.
  Timetable(const Problem& problem, const Vector& time, const Vector& phases,
            std::string_view origin);

  [[nodiscard]] double to_solver(double time) const;
  [[nodiscard]] double to_real(double time) const;

  /// Puts each free duration in its place among all the states of a Model's problem.
  void put_durations(const Problem& problem, Vector& states) const;

 private:
  std::vector<double> solver_{0.0};  ///< as each period begins, and as the last ends
  std::vector<double> real_{0.0};    ///< the same, since the first sample
};

}  // namespace etude::problem
