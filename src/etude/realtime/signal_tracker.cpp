#include "etude/realtime/signal_tracker.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/turns.hpp"
#include "etude/realtime/elapsed.hpp"

namespace etude::realtime {
namespace {

/// The least weight of the newest sample in a running mean, which so remembers about ten. A longer
/// memory chooses among the filters more surely, and notices a change of behaviour later.
constexpr double least_fade = 0.1;

/// The alpha and beta of a filter. With the error e = sample - (level + elapsed rate):
///
///     level += elapsed rate + alpha e,    rate += beta e / elapsed
struct TrackerGains {
  double level;
  double rate;
};

/// The steady Kalman gains for a random acceleration: alpha = 1 - root^2, beta = 2 (1 - root)^2.
constexpr TrackerGains moving(double root) {
  return {1 - root * root, 2 * (1 - root) * (1 - root)};
}

// Three without a rate, and seven with one, whose memories grow by about a half from each to the
// next. More would fit a signal more closely, and take longer. The first wins a tie, so one jump is
// never taken for a rate.
constexpr std::array<TrackerGains, 10> tracker_gains{{{1.0, 0.0},
                                                      {0.3, 0.0},
                                                      {0.05, 0.0},
                                                      {1.0, 1.0},
                                                      moving(0.45),
                                                      moving(0.6),
                                                      moving(0.72),
                                                      moving(0.82),
                                                      moving(0.89),
                                                      moving(0.94)}};

/// Until they fall to the steady ones, the gains are those of a least-squares fit to all `n`
/// samples.
TrackerGains gains_after(std::size_t filter, double n) {
  const TrackerGains steady = tracker_gains[filter];
  if (steady.rate == 0.0) return {std::max(steady.level, 1 / n), 0.0};
  return {std::max(steady.level, 2 * (2 * n - 1) / (n * (n + 1))),
          std::max(steady.rate, std::min(1.0, 6 / (n * (n + 1))))};
}

}  // namespace

SignalTracker::SignalTracker(const SignalLimits& limits, double dt) : limits_(limits), dt_(dt) {
  static_assert(tracker_gains.size() == filter_count);
  reset();
}

void SignalTracker::reset() {
  filters_.fill({.level = limits_.value});
  best_ = 0;
  samples_ = 0.0;
  period_ = 1.0;
  breached_ = false;
}

void SignalTracker::check_limits(double elapsed, double value) {
  constexpr double deviations = 4.0;  // noise alone passes it once in 16,000 samples
  constexpr double rounding = by_precision(1e-9, 1e-6);
  constexpr double of_difference = 1.5;  // two samples' noise is root 2 times one's, rounded up
  const double noise = deviations * limits_.noise + rounding * (1 + std::abs(value));
  breached_ = value < limits_.low - noise || value > limits_.high + noise;
  if (elapsed > 0.0) {
    const double rate = (value - last_value_) / elapsed;
    const double rate_noise = of_difference * noise / elapsed;
    const double max_change = limits_.max_acceleration * (elapsed + last_elapsed_) / 2;
    breached_ = breached_ || std::abs(rate) > limits_.max_rate + rate_noise ||
                (samples_ >= 2 && std::abs(rate - last_rate_) > max_change + 2 * rate_noise);
    last_rate_ = rate;
    last_elapsed_ = elapsed;
  }
  last_value_ = value;
}

double SignalTracker::following(double before, double value) const {
  if (!limits_.angle) return value;
  return math::is_under_a_turn(limits_.low, limits_.high)
             ? math::turn_into(value, limits_.low, limits_.high)
             : math::nearest_turn(value, before);
}

void SignalTracker::observe(Instant time, double value) {
  const double elapsed = samples_ == 0 ? 0.0 : time - time_;
  const double steps = steps_in(elapsed, dt_);
  value = following(samples_ == 0 ? value : last_value_, value);
  check_limits(elapsed, value);
  time_ = time;
  if (steps == 0.0) {  // the first sample, or a correction of the last
    for (Filter& filter : filters_) filter.level = value;
    samples_ = std::max(samples_, 1.0);
    return;
  }
  period_ += std::max(least_fade, 1 / samples_) * (std::min(steps, 1.0) - period_);
  // A sample that comes hard on the heels of the last says little of the rate.
  const double interval = std::max(elapsed, period_ * dt_ / 2);
  samples_ += 1;
  // No filter can know the rate before its second sample, so that error says nothing.
  const double fade = samples_ < 3 ? 0.0 : std::max(least_fade, 1 / (samples_ - 2));
  for (std::size_t i = 0; i < filter_count; ++i) {
    Filter& filter = filters_[i];
    const TrackerGains gains = gains_after(i, samples_);
    const double error = value - (filter.level + elapsed * filter.rate);
    filter.level = value - (1 - gains.level) * error;
    filter.rate += gains.rate * error / interval;
    filter.error += fade * (error * error - filter.error);
    if (filter.error < 1e-100) filter.error = 0.0;  // subnormal numbers are slow
  }
  constexpr double tie = by_precision(1e-6, 1e-3);  // so that rounding does not choose
  const double least = std::ranges::min(filters_, {}, &Filter::error).error;
  best_ = 0;
  while (filters_[best_].error > least * (1 + tie)) ++best_;
}

double SignalTracker::rate() const {
  return std::clamp(filters_[best_].rate, -limits_.max_rate, limits_.max_rate);
}

double SignalTracker::level(Instant time) const {
  return filters_[best_].level + (time - time_) * rate();
}

double SignalTracker::worst_error(int steps) const {
  const double seconds = steps * dt_;
  const double reach = std::min(limits_.max_acceleration * seconds * (seconds + dt_) / 2,
                                (limits_.max_rate + std::abs(rate())) * seconds);
  return std::isfinite(reach) ? std::min(reach, limits_.high - limits_.low) : 0.0;
}

// If a filter's errors e are white, its prediction k samples on has the variance
// e^2 (a + sum over j = 1..k-1 of (a + j b)^2), for the gains a and b.
double SignalTracker::likely_error(int steps) const {
  constexpr double deviations = 2.5;  // covers 99% of Gaussian errors; more widens every margin
  const auto [a, b] = tracker_gains[best_];
  const double m = std::max(steps / period_ - 1, 0.0);
  const double growth = a + m * a * a + a * b * m * (m + 1) + b * b * m * (m + 1) * (2 * m + 1) / 6;
  const double error = samples_ < 4 ? limits_.noise * limits_.noise : 0.0;
  return deviations * std::sqrt(std::max(filters_[best_].error, error) * growth);
}

}  // namespace etude::realtime
