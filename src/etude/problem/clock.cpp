#include "etude/problem/clock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/problem/phases.hpp"

namespace etude::problem {
namespace {

Expression is_before(const Problem& problem, int step) {
  return {Op::less, {Expression::named(solver_time_name), (step - 0.5) * problem.dt()}};
}

/// The piecewise linear function through these points. Its first and last pieces go on.
double along(const std::vector<double>& from, const std::vector<double>& to, double value) {
  const auto i = std::upper_bound(from.begin() + 1, from.end() - 1, value) - from.begin();
  return std::lerp(to[i - 1], to[i], (value - from[i - 1]) / (from[i] - from[i - 1]));
}

}  // namespace

std::vector<Period> periods_of(const Problem& problem) {
  if (problem.phases.empty()) {
    return {{0, problem.steps, problem.duration, problem.duration_range, "the duration"}};
  }
  std::vector<Period> periods;
  for (const Phase& phase : problem.phases) {
    periods.push_back({periods.empty() ? 0 : periods.back().end(), phase.steps, phase.duration,
                       phase.duration_range, "the duration of " + phase.name});
  }
  return periods;
}

Expression at_steps(const Problem& problem, int first, int last) {
  Expression begun(Op::logical_not, {is_before(problem, first)});
  if (last >= problem.steps) return begun;
  const Expression goes_on = is_before(problem, last + 1);
  return first == 0 ? goes_on : Expression(Op::logical_and, {begun, goes_on});
}

Expression by_period(const Problem& problem, std::span<const Expression> values) {
  const auto same = [](const Expression& a, const Expression& b) {
    const bool numbers = a.op() == Op::number && b.op() == Op::number;
    return numbers ? a.number() == b.number() : a.id() == b.id();
  };
  const std::vector<Period> periods = periods_of(problem);
  Expression chosen = values.back();
  for (std::size_t p = periods.size() - 1; p > 0; --p) {
    if (same(values[p - 1], values[p])) continue;
    chosen = Expression(Op::select, {is_before(problem, periods[p].first), values[p - 1], chosen});
  }
  return chosen;
}

Expression real_time(const Problem& problem) {
  const Expression now = Expression::named(solver_time_name);
  std::vector<Expression> times;
  Expression begins;
  for (const Period& period : periods_of(problem)) {
    const Expression share =
        (now - period.first * problem.dt()) * (1 / (period.steps * problem.dt()));
    times.push_back(begins + share * period.length());
    begins = begins + period.length();
  }
  return by_period(problem, times);
}

Vector real_times(const Problem& problem, std::span<const double> states) {
  Vector times = Vector::Zero(problem.steps + 1);
  for (const Period& period : periods_of(problem)) {
    const auto state = std::ranges::find(problem.states, period.state) - problem.states.begin();
    const double duration = state < std::ssize(states) ? states[state] : period.duration;
    for (int k = 1; k <= period.steps; ++k) {
      times[period.first + k] = times[period.first] + duration * (1.0 * k / period.steps);
    }
  }
  return times;
}

void stamp(const Problem& problem, Trajectory& trajectory) {
  const Eigen::Index samples = trajectory.time.size();
  if (samples == 0 || (problem.phases.empty() && !problem.duration_range)) return;
  const std::vector<Period> periods = periods_of(problem);
  const Vector first = trajectory.states.row(0);
  const Vector times = real_times(problem, span_of(first));
  const bool stretched = !has_one_step_length(problem);
  if (!problem.phases.empty()) trajectory.phases.resize(samples);
  for (Eigen::Index k = 0; k < samples; ++k) {
    const double step = trajectory.time[k] / problem.dt();
    const int near = static_cast<int>(std::clamp(step + 0.5, 0.0, problem.steps - 0.5));
    if (stretched) {
      trajectory.time[k] = std::lerp(times[near], times[near + 1], std::round(step) - near);
    }
    if (problem.phases.empty()) continue;
    trajectory.phases[k] = static_cast<double>(
        std::ranges::upper_bound(periods, near, {}, &Period::first) - periods.begin() - 1);
  }
}

Vector solver_times(const Problem& problem, const Trajectory& trajectory) {
  if (has_one_step_length(problem)) return trajectory.time;
  const Eigen::Index samples = trajectory.time.size();
  return Vector::LinSpaced(samples, 0.0, static_cast<double>(samples - 1)) * problem.dt();
}

Timetable::Timetable(const Problem& problem) {
  for (const Period& period : periods_of(problem)) {
    solver_.push_back(period.end() * problem.dt());
    real_.push_back(real_.back() + period.duration);
  }
}

Timetable::Timetable(const Problem& problem, const Vector& time, const Vector& phases,
                     std::string_view origin)
    : Timetable(problem) {
  const std::vector<Period> periods = periods_of(problem);
  const auto is_free = [](const Period& period) { return period.range.has_value(); };
  const auto free = std::ranges::count_if(periods, is_free);
  if (free == 0 || time.size() < 2) return;
  const bool labelled = phases.size() == time.size();
  if (free > 1 && !labelled && time.size() != problem.steps + 1) {
    throw InputError(fmt::format(
        "{}: several durations are free, so it needs a column 'phase', or {} rows like a plan",
        origin, problem.steps + 1));
  }
  const double lasts = time[time.size() - 1] - time[0];
  const double stretch = lasts - real_.back();
  for (std::size_t p = 0; p < periods.size(); ++p) {
    if (free == 1) {
      real_[p + 1] = real_[p] + periods[p].duration + (is_free(periods[p]) ? stretch : 0.0);
    } else {
      const auto later = [&](double phase) { return phase > static_cast<double>(p); };
      const auto end = labelled
                           ? std::find_if(phases.begin(), phases.end() - 1, later) - phases.begin()
                           : periods[p].end();
      real_[p + 1] = time[end] - time[0];
    }
    if (real_[p + 1] > real_[p]) continue;
    throw InputError(fmt::format("{}: it lasts {:g} s, which leaves nothing for {}", origin, lasts,
                                 periods[p].state));
  }
}

double Timetable::to_solver(double time) const { return along(real_, solver_, time); }

double Timetable::to_real(double time) const { return along(solver_, real_, time); }

void Timetable::put_durations(const Problem& problem, Vector& states) const {
  for (std::size_t p = 0; const Period& period : periods_of(problem)) {
    const auto state = std::ranges::find(problem.states, period.state) - problem.states.begin();
    if (state < states.size()) states[state] = real_[p + 1] - real_[p];
    ++p;
  }
}

}  // namespace etude::problem
