#include "etude/realtime/watchdog.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "etude/math/features.hpp"

namespace etude::realtime {
namespace {

// A state is inferred if, in each `max_silence`, other sensors remove this share of its variance,
// or this many times what it grows by. One whose drift they only slow fails both in time.
constexpr double ample_support = 0.5;
constexpr double support_for_growth = 3.0;

/// A variance must have grown this much before it counts, whatever the state's units are.
constexpr double least_growth = 100.0;

bool has_reading(std::span<const double> values, std::size_t i) {
  return i < values.size() && std::isfinite(values[i]);
}

}  // namespace

Watchdog::Watchdog(const estimate::KalmanSetup& setup, double max_silence,
                   std::pmr::memory_resource* memory)
    : setup_(&setup),
      max_silence_(max_silence),
      silences_(setup.measurement_noise.size() + setup.outputs.noise.size(), memory) {}

void Watchdog::reset() {
  std::ranges::fill(silences_, Silence());
  stale_ = false;
}

void Watchdog::rebase() {
  for (Silence& silence : silences_) silence.variance = silence.last_variance = 0.0;
}

bool Watchdog::revives(std::span<const double> observed, std::span<const double> outputs) const {
  const std::size_t states = setup_->measurement_noise.size();
  for (std::size_t i = 0; stale_ && i < silences_.size(); ++i) {
    const bool back = i < states ? has_reading(observed, i) : has_reading(outputs, i - states);
    if (silences_[i].stale && back) return true;
  }
  return false;
}

void Watchdog::miss(Silence& silence, double steps, double variance, double removed, double noise,
                    double unknown) {
  silence.steps += steps;
  silence.unsupported += steps;
  bool lost = false;
  if (features::covariance && setup_->covariance && variance > 0.0) {
    if (removed > 0.0) silence.unsupported = 0.0;
    const double kept = std::exp(-steps / max_silence_);
    const double before = std::exchange(silence.last_variance, variance);
    silence.support = kept * silence.support + removed / (variance + removed);
    silence.growth = kept * silence.growth + (before > 0.0 ? std::log(variance / before) : 0.0);
    if (silence.variance == 0.0) silence.variance = std::max(variance, noise * noise);
    lost = variance > std::max(unknown, least_growth * silence.variance);
  }
  const bool inferred =
      silence.unsupported <= max_silence_ &&
      silence.support > std::clamp(support_for_growth * silence.growth, 0.0, ample_support);
  const bool overdue = silence.steps > max_silence_ * (1 + 1e-9);
  silence.stale = silence.stale || lost || (overdue && !inferred);
  stale_ = stale_ || silence.stale;
}

void Watchdog::update(std::span<const double> observed, std::span<const double> outputs,
                      double steps, const estimate::ExtendedKalmanFilter& estimator) {
  stale_ = false;
  const std::size_t states = setup_->measurement_noise.size();
  for (std::size_t i = 0; i < states; ++i) {
    const double noise = setup_->measurement_noise[i];
    if (!std::isfinite(noise) || has_reading(observed, i)) {
      silences_[i] = {};
    } else {
      miss(silences_[i], steps, estimator.variance(i), estimator.explained(i), noise,
           setup_->start_spread[i] * setup_->start_spread[i]);
    }
  }
  for (std::size_t j = 0;
       features::outputs && setup_->covariance && j < setup_->outputs.noise.size(); ++j) {
    const double noise = setup_->outputs.noise[j];
    Silence& silence = silences_[states + j];
    if (!std::isfinite(noise)) continue;
    if (has_reading(outputs, j)) {
      silence = {.heard = true};
    } else if (silence.heard && estimator.output_variance(j) > 0.0) {
      miss(silence, steps, estimator.output_variance(j), estimator.output_explained(j), noise,
           std::numeric_limits<double>::infinity());
    }
  }
}

}  // namespace etude::realtime
