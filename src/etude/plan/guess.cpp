#include "etude/plan/guess.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "etude/base/error.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/solve/stepper.hpp"

namespace etude::plan {
namespace {

constexpr double unguessed = std::numeric_limits<double>::quiet_NaN();

/// The guess of each variable, as it comes from a plan or from `[guess]`.
class GuessedValues {
 public:
  GuessedValues(const Problem& problem, const Trajectory* earlier)
      : problem_(problem),
        earlier_(earlier),
        names_(compile::point_names(problem)),
        evaluator_(problem),
        durations_(Vector::Constant(std::ssize(problem.states), unguessed)) {
    if (earlier == nullptr) return;
    timetable_.emplace(problem, earlier->time, earlier->phases, "the guess");
    timetable_->put_durations(problem, durations_);
  }

  /// At `share` of the horizon, where the variables, the signals and the time are `point`.
  double at(int variable, double share, const Vector& point) {
    return earlier_ != nullptr ? planned(variable, share) : written(variable, share, point);
  }

 private:
  // The plan is stretched over the horizon. States are linear between samples, and controls held.
  [[nodiscard]] double planned(int variable, double share) const {
    const Vector& times = earlier_->time;
    share = timetable_->to_real(share * problem_.duration) / timetable_->to_real(problem_.duration);
    const double time = std::lerp(times[0], times[times.size() - 1], share);
    const auto row = std::upper_bound(times.begin() + 1, times.end() - 1, time) - times.begin() - 1;
    const auto control = variable - std::ssize(problem_.states);
    if (control >= 0) return earlier_->controls(row, control);
    if (variable >= problem::visible_count(problem_)) return durations_[variable];
    return std::lerp(earlier_->states(row, variable), earlier_->states(row + 1, variable),
                     (time - times[row]) / (times[row + 1] - times[row]));
  }

  double written(int variable, double share, const Vector& point) {
    const auto path = problem_.guessed_paths.find(names_[variable]);
    if (path == problem_.guessed_paths.end()) return unguessed;
    const problem::ValueOf value_of = [&](const std::string& name) {
      return point[std::ranges::find(names_, name) - names_.begin()];
    };
    const std::vector<Expression>& waypoints = path->second;
    const double place = share * static_cast<double>(waypoints.size() - 1);
    const auto first = static_cast<std::size_t>(place);
    double value = evaluator_(waypoints[first], value_of);
    if (place > first) {
      value = std::lerp(value, evaluator_(waypoints[first + 1], value_of), place - first);
    }
    if (!std::isfinite(value) && point.allFinite()) {
      throw InputError(fmt::format("guess.{}: it is {} at t = {:.6g}", names_[variable], value,
                                   point[point.size() - 1]));
    }
    return value;
  }

  const Problem& problem_;
  const Trajectory* earlier_;
  std::vector<std::string> names_;
  problem::Evaluator evaluator_;
  std::optional<problem::Timetable> timetable_;  ///< of the earlier plan
  Vector durations_;                             ///< its free ones, among the states
};

void check_shape(const Problem& problem, const Trajectory& plan) {
  const Eigen::Index samples = plan.time.size();
  const bool fits = samples >= 2 && plan.states.rows() == samples && plan.steps() == samples - 1 &&
                    plan.states.cols() >= problem::visible_count(problem) &&
                    plan.controls.cols() == std::ssize(problem.controls);
  if (!fits || !(plan.time.tail(samples - 1).array() > plan.time.head(samples - 1).array()).all()) {
    throw InputError(
        "the guess needs the problem's states and controls, at two or more rising times");
  }
}

}  // namespace

// States that are not guessed are rolled out beside the others, since a control's formula may need
// them. That makes a guess of them only if the controls have one.
void Guess::apply(const Model& model, const Trajectory* earlier, Task& task) {
  const Problem& problem = model.problem();
  const bool has_own = !task.guess_states.empty() || task.guess_controls.rows > 1;
  if (earlier == nullptr && (problem.guessed_paths.empty() || has_own)) return;
  if (earlier != nullptr) check_shape(problem, *earlier);
  const ModelTable& table = model.table();
  const int variables = table.states + table.controls;
  GuessedValues values(problem, earlier);
  Stepper stepper(table);
  Matrix states = Matrix::Constant(task.steps + 1, table.states, unguessed);
  Matrix rolled = states;
  Matrix controls(task.steps, table.controls);
  Vector point = Vector::Zero(variables + table.signals + 1);
  point.head(table.states) = vector_of(task.start);
  bool has_controls = false;
  for (int k = 0;; ++k) {
    const double time = task.start_time + k * problem.dt();
    const auto signals = task.signals.empty() ? std::span<const double>() : task.signals[k];
    point.tail(table.signals + 1) << vector_of(signals), time;
    for (int i = 0; i < table.states; ++i) {
      states(k, i) = values.at(i, static_cast<double>(k) / task.steps, point);
      const bool is_given = k == 0 && std::ranges::count(task.free_states, i) == 0;
      if (!is_given && !std::isnan(states(k, i))) point[i] = states(k, i);
    }
    rolled.row(k) = point.head(table.states);
    if (k == task.steps) break;
    for (int a = 0, j = table.states; j < variables; ++a, ++j) {
      double value = values.at(j, (k + 0.5) / task.steps, point);
      has_controls = has_controls || std::isfinite(value);
      if (!std::isfinite(value))
        value = task.guess_controls.empty() ? 0.0 : task.guess_controls[k][a];
      if (!task.lower.empty()) value = std::max(value, task.lower[k][j]);
      if (!task.upper.empty()) value = std::min(value, task.upper[k][j]);
      controls(k, a) = value;
    }
    point.head(table.states) = vector_of(
        stepper.next(task.parameters, {rows_of(rolled)[k], rows_of(controls)[k], signals, time}));
  }
  states_ = std::move(has_controls && rolled.allFinite() ? rolled : states);
  controls_ = std::move(controls);
  task.guess_states = rows_of(states_);
  task.guess_controls = rows_of(controls_);
}

}  // namespace etude::plan
