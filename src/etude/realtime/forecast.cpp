#include "etude/realtime/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"

namespace etude::realtime {

Forecast::Forecast(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      trackers_(memory),
      known_steps_(setup.signals.size(), memory),
      breached_(setup.signals.size(), memory),
      signals_(setup.max_steps() + setup.most_lag() + 1, setup.model->signals, memory),
      radii_(setup.steps + 2, setup.model->signals, memory) {
  trackers_.reserve(setup.signals.size());
  for (const SignalLimits& limits : setup.signals) trackers_.emplace_back(limits, setup.dt());
}

void Forecast::reset() {
  for (SignalTracker& tracker : trackers_) tracker.reset();
}

void Forecast::update(Instant time, Rows observed) {
  const MutableRows rows = signals_.resize(setup_->steps + 1);
  for (std::size_t i = 0; features::signals && i < trackers_.size(); ++i) {
    SignalTracker& tracker = trackers_[i];
    int given = 0;
    while (given < std::min(observed.rows, rows.rows) && std::isfinite(observed[given][i])) ++given;
    if (given > 0) tracker.observe(time, observed[0][i]);
    breached_[i] = given > 0 && tracker.breached() ? 1 : 0;
    known_steps_[i] = std::max(given - 1, 0);

    if (given > 1) {
      double value = tracker.last_value();
      for (int k = 0; k < rows.rows; ++k) {
        if (k < given) value = tracker.following(value, observed[k][i]);
        rows[k][i] = value;
      }
      continue;
    }
    // A signal that has left its range is believed, but not expected to go further.
    const double seen = given > 0 ? tracker.last_value() : tracker.limits().value;
    const double low = std::min(tracker.limits().low, seen);
    const double high = std::max(tracker.limits().high, seen);
    const double level = tracker.level(time);
    const double change = tracker.rate() * setup_->dt();
    for (int k = 0; k < rows.rows; ++k) rows[k][i] = std::clamp(level + k * change, low, high);
  }
}

void Forecast::hold(Rows observed) {
  const std::span<double> present = signals_.resize(1)[0];
  for (std::size_t i = 0; i < trackers_.size(); ++i) {
    if (!observed.empty() && std::isfinite(observed[0][i])) present[i] = trackers_[i].last_value();
    known_steps_[i] = setup_->steps;
  }
}

void Forecast::extend(int steps) {
  const int last = signals_.rows().rows - 1;
  if (!features::signals || steps <= last) return;
  const MutableRows rows = signals_.resize(steps + 1);
  for (std::size_t i = 0; i < trackers_.size(); ++i) {
    const SignalLimits& limits = trackers_[i].limits();
    const double level = rows[last][i];
    const double change = known_steps_[i] > 0 ? 0.0 : trackers_[i].rate() * setup_->dt();
    const double low = std::min(limits.low, level);
    const double high = std::max(limits.high, level);
    for (int k = last + 1; k <= steps; ++k) {
      rows[k][i] = std::clamp(level + (k - last) * change, low, high);
    }
  }
}

Rows Forecast::radii(int reaction, bool briefly) {
  if (!features::signals || trackers_.empty()) return {};
  const MutableRows rows = radii_.resize(std::min(reaction, setup_->steps) + 1);
  bool uncertain = false;
  for (int k = 0; k < rows.rows; ++k) {
    for (std::size_t i = 0; i < trackers_.size(); ++i) {
      const int unknown = k - known_steps_[i];
      const double worst = unknown > 0 ? trackers_[i].worst_error(unknown) : 0.0;
      const double error =
          unknown > 0 ? trackers_[i].likely_error(std::min(unknown, setup_->reaction)) : 0;
      rows[k][i] = std::sqrt(worst * worst + error * error);
      uncertain = uncertain || rows[k][i] > 0.0;
    }
  }
  if (briefly)
    std::ranges::copy(rows[setup_->reaction], radii_.resize(rows.rows + 1)[rows.rows].begin());
  return uncertain ? radii_.rows() : Rows();
}

bool Forecast::has_been_exact() const {
  constexpr double rounding = by_precision(1e-6, 1e-3);  // of what it could have done
  return std::ranges::all_of(trackers_, [](const SignalTracker& tracker) {
    return tracker.likely_error(1) <= rounding * tracker.worst_error(1);
  });
}

// A signal may turn its present speed any way, but only one that has been seen to change course.
// So the radius is its travel and a few likely errors, up to a multiple of those errors.
Rows Forecast::wander(int first, int steps) {
  constexpr double least_errors = 2.0;  // larger ones make the arrival hurry more often
  constexpr double most_errors = 20.0;
  const MutableRows rows = radii_.resize(steps + 1);
  bool uncertain = false;
  for (int k = 0; k <= steps; ++k) {
    for (std::size_t i = 0; i < trackers_.size(); ++i) {
      const int unknown = first + k - known_steps_[i];
      const double error = unknown > 0 ? trackers_[i].likely_error(unknown) : 0.0;
      const double travel = std::abs(trackers_[i].rate()) * std::max(unknown, 0) * setup_->dt();
      rows[k][i] = std::min(least_errors * error + travel, most_errors * error);
      uncertain = uncertain || rows[k][i] > 0.0;
    }
  }
  return uncertain ? Rows(rows) : Rows();
}

}  // namespace etude::realtime
