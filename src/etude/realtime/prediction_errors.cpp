#include "etude/realtime/prediction_errors.hpp"

#include <algorithm>
#include <cmath>

namespace etude::realtime {
namespace {

constexpr double error_memory = 50.0;  // samples: more gives steadier margins, which shrink later
constexpr double trend_memory = 5.0;   // about the reaction time

/// Declared noise counts as this many samples, so that a few lucky ones do not outweigh it.
constexpr double declared_samples = 10.0;

/// A mean square never makes the last error more than this many deviations.
constexpr double most_surprise = 3.0;

/// Of a state's process noise.
constexpr double negligible_share = by_precision(1e-4, 1e-2);

}  // namespace

PredictionErrors::PredictionErrors(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup), records_(setup.visible_states(), memory) {}

void PredictionErrors::reset() {
  exact_ = false;
  for (std::size_t i = 0; i < records_.size(); ++i) {
    const double stated = setup_->estimator.process_noise[i] * setup_->estimator.process_noise[i];
    records_[i] = setup_->noisy ? Record{stated, declared_samples, stated} : Record{};
  }
}

double PredictionErrors::negligible(int state) const {
  return negligible_share * setup_->estimator.process_noise[state];
}

void PredictionErrors::Record::add(double correction, double explained) {
  samples += 1.0;
  const auto follow = [&](double& mean, double value) {
    mean += (value - mean) / std::min(samples, error_memory);
    mean = std::max(mean, value / (most_surprise * most_surprise));
  };
  trend += (correction - trend) / std::min(samples, trend_memory);
  follow(square, correction * correction);
  follow(ratio, correction * correction / explained);
  follow(trend_square, trend * trend);
  if (std::abs(trend) < 1e-100) trend = 0.0;  // subnormal numbers are slow
  if (ratio < negligible_share * negligible_share) *this = {expected, samples, 0.0, 0.0};
}

void PredictionErrors::add(std::span<const double> predicted,
                           const estimate::ExtendedKalmanFilter& estimator) {
  exact_ = true;
  for (int i = 0; i < std::ssize(records_); ++i) {
    const double correction = estimator.states()[i] - predicted[i];
    const bool exact = std::abs(correction) <= negligible(i);
    exact_ = exact_ && exact;
    if (!(estimator.explained(i) > 0.0)) continue;  // there was no sample, or only a wild one
    // What was in doubt about the unknowns, and now is not, will not move the next sample.
    const double noise = estimator.process_noise()[i];
    records_[i].expected =
        std::min(estimator.explained(i), 2 * (noise * noise + estimator.variance(i)));
    records_[i].add(exact ? 0.0 : correction, estimator.explained(i));
  }
}

void PredictionErrors::add_none() {
  for (Record& record : records_) {
    if (record.ratio > 0.0) record.add(0.0, 1.0);
  }
}

// The plain mean square remembers errors that the estimator has since learned the cause of. The
// other overshoots while the estimator is raising its process noise.
double PredictionErrors::variance(int state) const {
  const Record& record = records_[state];
  return std::min(record.square, record.ratio * record.expected);
}

double PredictionErrors::lasting_variance(int state) const {
  const Record& record = records_[state];
  if (!(record.square > 0.0)) return 0.0;
  return variance(state) * std::min(record.trend_square / record.square, 1.0);
}

double PredictionErrors::variance_factor() const {
  double factor = -1.0;
  for (const Record& record : records_) {
    if (record.samples > 0.0) factor = std::max(factor, record.ratio);
  }
  return setup_->noisy || factor < 0.0 ? 1.0 : std::min(factor, 1.0);
}

}  // namespace etude::realtime
