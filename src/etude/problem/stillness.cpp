#include "etude/problem/stillness.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <utility>

#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/starts.hpp"
#include "etude/problem/tape.hpp"
#include "etude/problem/values.hpp"

namespace etude::problem {
namespace {

using Indices = std::vector<int>;

/// The states' rates of change as a function of z: the states, the controls, the signals, and time.
class Motion {
 public:
  explicit Motion(const Problem& problem)
      : Motion(problem,
               joined({problem.states, problem.controls, names_of(problem.signals), {"t"}})) {}

  [[nodiscard]] const Indices& rows_reading(int variable) const { return rows_reading_[variable]; }

  [[nodiscard]] double bounded(int variable, double value) const {
    return std::clamp(value, bounds_[variable].low, bounds_[variable].high);
  }

  /// Those of `rows`, with zeros elsewhere.
  Vector rates(const Vector& z, const Indices& rows) {
    tape_.set_point({z.data(), static_cast<std::size_t>(z.size())});
    Vector result = Vector::Zero(std::ssize(problem_.dynamics));
    for (const int row : rows) {
      result[row] = tape_(row);
      if (problem_.integrator == Integrator::discrete) result[row] -= z[row];
    }
    return result;
  }

  /// Gauss-Newton on the rates of `rows`, in `variables` within their bounds. Each step is the
  /// shortest that serves, so a variable that does not matter stays as it is.
  Vector calm(Vector z, const Indices& rows, const Indices& variables) {
    constexpr int most_iterations = 60;
    constexpr double least_gain = 1e-9;
    Vector now = rates(z, rows);
    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    const double round_off = epsilon * epsilon * now.squaredNorm();
    for (int iteration = 0; iteration < most_iterations && now.squaredNorm() > round_off;
         ++iteration) {
      const double before = now.squaredNorm();
      const Vector step = newton_step(z, now, rows, variables);
      for (int halvings = 0; halvings < 30 && !step.isZero(0.0); ++halvings) {
        Vector trial = z;
        for (int j = 0; const int i : variables) {
          trial[i] = bounded(i, z[i] + std::ldexp(step[j++], -halvings));
        }
        const Vector then = rates(trial, rows);
        if (!(then.squaredNorm() < before)) continue;
        z = trial;
        now = then;
        break;
      }
      if (!(now.squaredNorm() < (1 - least_gain) * before)) break;
    }
    return z;
  }

 private:
  Motion(const Problem& problem, const std::vector<std::string>& variables)
      : problem_(problem),
        tape_(problem, problem.dynamics, variables),
        bounds_(bounds_of(problem)),
        rows_reading_(variables.size()) {
    for (int row = 0; row < std::ssize(problem.dynamics); ++row) {
      Indices read = tape_.variables_of(row);
      if (problem.integrator == Integrator::discrete) read.push_back(row);
      for (const int j : read) {
        if (rows_reading_[j].empty() || rows_reading_[j].back() != row)
          rows_reading_[j].push_back(row);
      }
    }
  }

  Vector newton_step(Vector z, const Vector& now, const Indices& rows, const Indices& variables) {
    constexpr double relative_nudge = 1e-6;
    constexpr double damping = 1e-10;  // of each column's own size, for those that are dependent
    Eigen::MatrixXd slopes(now.size(), std::ssize(variables));
    for (int j = 0; const int i : variables) {
      Indices changed;
      std::ranges::set_intersection(rows, rows_reading_[i], std::back_inserter(changed));
      const double value = z[i];
      const double range = bounds_[i].high - bounds_[i].low;
      const double nudge = relative_nudge * std::max(std::abs(value), std::min(range, 1.0));
      const double above = z[i] = bounded(i, value + nudge);
      auto column = slopes.col(j++);
      column = rates(z, changed);
      const double below = z[i] = bounded(i, value - nudge);
      column = (column - rates(z, changed)) / (above - below);
      z[i] = value;
      const double pull = -column.dot(now);
      const bool pressed = pull > 0 ? value >= bounds_[i].high : value <= bounds_[i].low;
      if (pressed || !column.allFinite()) column.setZero();
    }
    Eigen::MatrixXd normal = slopes.transpose().lazyProduct(slopes);
    normal.diagonal() *= 1 + damping;
    return normal.ldlt().solve(-slopes.transpose().lazyProduct(now));
  }

  const Problem& problem_;
  Tape tape_;
  std::vector<Range> bounds_;
  std::vector<Indices> rows_reading_;
};

class StillnessSearch {
 public:
  /// `controls` are at `[safe]`, or else nearest to zero. Those in `open` are to be chosen.
  StillnessSearch(const Problem& problem, const std::vector<double>& controls, Indices open)
      : motion_(problem), rows_(problem.states.size()), open_(std::move(open)) {
    const Start start = make_start(problem);
    idle_.resize(start.states.size() + std::ssize(controls) + start.signals.size() + 1);
    idle_ << start.states, Vector::Map(controls.data(), std::ssize(controls)), start.signals, 0.0;
    std::iota(rows_.begin(), rows_.end(), 0);
    // Hidden states follow the controls, so they are chosen with them.
    open_.insert(open_.end(), rows_.begin() + visible_count(problem), rows_.end());
    visible_.assign(rows_.begin(), rows_.begin() + visible_count(problem));
    guess_ = guess_of(problem);
  }

  Vector run() {
    if (unrest(idle_) == 0.0) return idle_;
    const double first_unrest = unrest(idle_);
    idle_ = motion_.calm(idle_, kinematic_rows(), visible_);
    still_ =
        rounding * rounding * std::max(first_unrest, unrest(idle_)) +
        (motion_.rates((1 + 1e-13) * idle_, rows_) - motion_.rates(idle_, rows_)).squaredNorm();
    const Vector held = hold();
    if (unrest(held) <= still_) return tidy(held);
    if (unrest(motion_.calm(idle_, rows_, visible_)) <= still_) return idle_;
    Indices all = visible_;
    all.insert(all.end(), open_.begin(), open_.end());
    const Vector balanced = motion_.calm(held, rows_, all);
    return tidy(unrest(balanced) <= still_ ? balanced : held);
  }

 private:
  static constexpr double rounding = 1e-9;  ///< of a rate, beside what it was without control

  double unrest(const Vector& z) {
    const double squares = motion_.rates(z, rows_).squaredNorm();
    return std::isnan(squares) ? std::numeric_limits<double>::infinity() : squares;
  }

  /// The rates that no control acts on, such as a position's. They vanish at rest.
  [[nodiscard]] Indices kinematic_rows() const {
    Indices rows = visible_;
    for (int j = 0; j < std::ssize(guess_); ++j) {
      for (const int row : motion_.rows_reading(static_cast<int>(rows_.size()) + j)) {
        std::erase(rows, row);
      }
    }
    return rows;
  }

  /// The best controls where the machine is. A rotor has no slope at zero, so the search also sets
  /// out from `[guess]`, and from 1.
  Vector hold() {
    Vector best = motion_.calm(idle_, rows_, open_);
    for (const bool guessed : {true, false}) {
      if (unrest(best) <= still_) break;
      Vector z = idle_;
      for (const int i : open_) {
        const auto control = i - std::ssize(rows_);
        if (control >= 0) z[i] = motion_.bounded(i, guessed ? guess_[control] : 1.0);
      }
      z = motion_.calm(z, rows_, open_);
      if (unrest(z) < (1 - rounding) * unrest(best)) best = z;
    }
    return best;
  }

  /// Puts each control that makes no difference back at zero.
  Vector tidy(Vector z) {
    const double allowed = (1 + rounding) * unrest(z) + still_;
    for (const int i : open_) {
      const double value = std::exchange(z[i], idle_[i]);
      if (value != z[i] && !(unrest(z) <= allowed)) z[i] = value;
    }
    return z;
  }

  Motion motion_;
  Indices rows_;
  Indices visible_;
  Indices open_;
  std::vector<double> guess_;
  Vector idle_;
  double still_ = 0.0;  ///< the sum of squared rates that counts as none, as sin(pi) does
};

}  // namespace

std::vector<double> safe_controls_of(const Problem& problem) {
  if (has_unmerged_phases(problem)) return safe_controls_of(in_phase(problem, problem.phases[0]));
  const int states = static_cast<int>(problem.states.size());
  const std::vector<Range> bounds = bounds_of(problem);
  std::vector<double> controls;
  Indices open;
  for (int i = states; const std::string& name : problem.controls) {
    const auto given = problem.safe.find(name);
    if (given == problem.safe.end()) open.push_back(i);
    const double value = given == problem.safe.end() ? 0.0 : constant(problem, given->second);
    controls.push_back(std::clamp(value, bounds[i].low, bounds[i].high));
    if (!std::isfinite(controls.back())) {
      throw InputError(fmt::format("the safe value of {} is {}", name, controls.back()));
    }
    ++i;
  }
  if (open.empty()) return controls;
  const Vector z = StillnessSearch(problem, controls, open).run();
  for (const int i : open) {
    // The last digits are the search's rounding, and would hide that a hover takes just 9.81.
    const std::string digits = fmt::format("{:.12g}", z[i]);
    double rounded = 0.0;
    std::from_chars(digits.data(), digits.data() + digits.size(), rounded);
    controls[i - states] = std::clamp(rounded, bounds[i].low, bounds[i].high);
  }
  return controls;
}

Problem with_safe_controls(Problem problem) {
  const std::vector<double> controls = safe_controls_of(problem);
  for (std::size_t i = 0; i < controls.size(); ++i) {
    problem.safe.emplace(problem.controls[i], controls[i]);
  }
  return problem;
}

}  // namespace etude::problem
