#include "etude/estimate/extended_kalman_filter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "etude/estimate/covariance.hpp"
#include "etude/math/features.hpp"

namespace etude::estimate {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

ExtendedKalmanFilter::ExtendedKalmanFilter(const ModelTable& model, const KalmanSetup& setup,
                                           std::pmr::memory_resource* memory,
                                           std::size_t parameters)
    : setup_(setup),
      stepper_(model, setup.part, parameters, memory),
      outputs_(model, setup.outputs, setup.unknowns, parameters, setup.gate, memory),
      states_(model.states),
      size_(states_ + setup.unknowns.size()),
      mean_(size_, memory),
      covariance_(size_ * size_, memory),
      slopes_(setup.covariance ? size_ * size_ : 0, memory),
      cross_(slopes_.size(), memory),
      noise_(size_, memory),
      trend_(size_, memory),
      sample_(states_, memory),
      prior_(size_, memory),
      explained_(size_, memory),
      parameters_(setup.unknowns.empty() ? 0 : parameters, memory),
      scratch_(setup.covariance ? size_ * (size_ + model.controls) : 0, memory),
      gates_(setup.gate ? states_ : 0, memory),
      set_aside_(gates_.size(), memory) {}

double ExtendedKalmanFilter::stated_noise(std::size_t i) const {
  return i < states_ ? setup_.process_noise[i] : setup_.unknowns[i - states_].drift;
}

void ExtendedKalmanFilter::take_sample(std::span<const double> observed) {
  for (std::size_t i = 0; i < states_; ++i) {
    const bool measured = i < observed.size() && std::isfinite(observed[i]) &&
                          std::isfinite(setup_.measurement_noise[i]);
    sample_[i] = measured ? observed[i] : no_value;
  }
  setup_.geometry.align(sample_, mean_);
}

void ExtendedKalmanFilter::reset(std::span<const double> expected, std::span<const double> observed,
                                 const OutputSample& outputs) {
  std::ranges::fill(mean_, 0.0);
  std::ranges::fill(covariance_, 0.0);
  std::ranges::copy(expected, mean_.begin());
  for (std::size_t j = states_; j < size_; ++j) {
    const double spread = setup_.unknowns[j - states_].spread;
    covariance_[j * size_ + j] = spread * spread;
  }
  restart(observed, outputs);
}

void ExtendedKalmanFilter::restart(std::span<const double> observed, const OutputSample& outputs) {
  std::ranges::fill(trend_, 0.0);
  std::ranges::fill(explained_, 0.0);
  std::ranges::fill(gates_, InnovationGate());
  std::ranges::fill(set_aside_, no_value);
  for (std::size_t i = 0; i < size_; ++i) noise_[i] = stated_noise(i);
  take_sample(observed);
  for (std::size_t i = 0; i < states_; ++i) {
    const bool measured = !std::isnan(sample_[i]);
    if (measured) mean_[i] = sample_[i];
    for (std::size_t j = 0; j < size_; ++j) {
      covariance_[i * size_ + j] = covariance_[j * size_ + i] = 0.0;
    }
    const double spread = measured ? setup_.measurement_noise[i] : setup_.start_spread[i];
    covariance_[i * size_ + i] = spread * spread;
  }
  correct_by_outputs(outputs, true);
  setup_.geometry.normalise(mean_);
}

void ExtendedKalmanFilter::correct_by_outputs(const OutputSample& outputs, bool first) {
  const auto n = static_cast<int>(size_);
  if (features::outputs && setup_.covariance)
    surprise_ += outputs_(outputs, {mean_, {covariance_.data(), n, n}, explained_}, first);
}

double ExtendedKalmanFilter::output_variance(std::size_t output) const {
  double sum = 0.0;
  for (std::size_t i = 0; const double slope : outputs_.slopes(output).first(states_)) {
    sum += slope * slope * variance(i++);
  }
  return sum;
}

double ExtendedKalmanFilter::output_explained(std::size_t output) const {
  double sum = 0.0;
  for (std::size_t i = 0; const double slope : outputs_.slopes(output).first(states_)) {
    sum += slope * slope * explained(i++);
  }
  return sum;
}

// Leaves the next states in prior_, and their derivative in slopes_.
void ExtendedKalmanFilter::linearise(std::span<const double> parameters, const Point& point,
                                     double share) {
  // Of a parameter's spread, for a forward difference: truncation against rounding.
  constexpr double difference_step = by_precision(1e-6, 1e-2);
  const std::size_t width = states_ + point.controls.size();
  std::ranges::copy(stepper_.next(parameters, point, share, {scratch_.data(), states_ * width}),
                    prior_.begin());
  for (std::size_t i = 0; i < states_; ++i) {
    for (std::size_t j = 0; j < states_; ++j) slopes_[j * size_ + i] = scratch_[i * width + j];
  }
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    slopes_[j * size_ + j] = 1.0;
    if (!unknown.parameter) {
      slopes_[j * size_ + unknown.index] = share;
      // By the trapezoidal rule, a steady push on state i moves the states by (I + A) e_i / 2.
      for (std::size_t i = 0; unknown.spreads && i < states_; ++i) {
        const double identity = std::cmp_equal(i, unknown.index) ? 1.0 : 0.0;
        slopes_[j * size_ + i] = share * (identity + slopes_[unknown.index * size_ + i]) / 2;
      }
      continue;
    }
    const double value = parameters_[unknown.index];
    const double nudge = difference_step * unknown.spread;
    parameters_[unknown.index] = value + nudge;
    const auto nudged = stepper_.next(parameters_, point, share);
    parameters_[unknown.index] = value;
    for (std::size_t i = 0; i < states_; ++i) {
      slopes_[j * size_ + i] = (nudged[i] - prior_[i]) / nudge;
    }
  }
}

void ExtendedKalmanFilter::predict(std::span<const double> parameters,
                                   std::span<const double> controls,
                                   std::span<const double> signals, double time, double share) {
  take_back_outliers();
  const Point point{states(), controls, signals, time};
  if (!features::covariance || !setup_.covariance) {
    std::ranges::copy(stepper_.next(parameters, point, share), mean_.begin());
    return;
  }
  if (!parameters_.empty()) {
    std::ranges::copy(parameters, parameters_.begin());
    parameters = parameters_;
  }
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    if (unknown.parameter) parameters_[unknown.index] += mean_[j];
  }
  linearise(parameters, point, share);
  std::copy_n(prior_.begin(), states_, mean_.begin());
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    if (unknown.parameter) continue;
    for (std::size_t i = 0; i < states_; ++i) mean_[i] += slopes_[j * size_ + i] * mean_[j];
  }
  share_ = share;
  const auto n = static_cast<int>(size_);
  const MutableRows covariance{covariance_.data(), n, n};
  predict_covariance(covariance, {slopes_.data(), n, n}, {}, covariance, cross_, scratch_);
  for (int i = 0; i < n; ++i) covariance[i][i] += share * noise_[i] * noise_[i];
}

// The last prediction's (A - I) / 2 was over its share of a step, and is scaled up to a whole one.
void ExtendedKalmanFilter::write_offsets(std::span<const double> unknowns,
                                         std::span<double> offsets) const {
  std::ranges::fill(offsets, 0.0);
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    if (unknown.parameter) continue;
    const double push = unknowns[j - states_];
    offsets[unknown.index] += push;
    for (std::size_t i = 0; unknown.spreads && push != 0.0 && i < states_; ++i) {
      const double identity = std::cmp_equal(i, unknown.index) ? 1.0 : 0.0;
      offsets[i] += push * (slopes_[unknown.index * size_ + i] - identity) / (2 * share_);
    }
  }
}

void ExtendedKalmanFilter::widen_parameters(double factor) {
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    if (!unknown.parameter) continue;
    double& variance = covariance_[j * (size_ + 1)];
    const double first = unknown.spread * unknown.spread;
    variance = std::max(variance, std::min(factor * factor * variance, first));
  }
}

void ExtendedKalmanFilter::forget(std::size_t unknown) {
  const std::size_t j = states_ + unknown;
  for (std::size_t i = 0; i < size_; ++i)
    covariance_[i * size_ + j] = covariance_[j * size_ + i] = 0.0;
  covariance_[j * (size_ + 1)] = setup_.unknowns[unknown].spread * setup_.unknowns[unknown].spread;
  mean_[j] = 0.0;
}

void ExtendedKalmanFilter::shift(std::span<const double> offsets, double share) {
  for (std::size_t i = 0; i < offsets.size(); ++i) mean_[i] += share * offsets[i];
}

void ExtendedKalmanFilter::adopt(const ExtendedKalmanFilter& other) {
  for (const auto part : {&ExtendedKalmanFilter::mean_, &ExtendedKalmanFilter::covariance_,
                          &ExtendedKalmanFilter::slopes_, &ExtendedKalmanFilter::noise_,
                          &ExtendedKalmanFilter::trend_, &ExtendedKalmanFilter::explained_,
                          &ExtendedKalmanFilter::set_aside_}) {
    std::ranges::copy(other.*part, (this->*part).begin());
  }
  std::ranges::copy(other.gates_, gates_.begin());
  outputs_.adopt(other.outputs_);
  share_ = other.share_;
}

// Whether to take the state's sample in. For a jump, the state's variance grows to hold all of it.
bool ExtendedKalmanFilter::passes_gate(std::size_t state) {
  const double noise = setup_.measurement_noise[state];
  const double innovation = sample_[state] - mean_[state];
  const double expected = variance(state) + noise * noise;
  if (!setup_.gate || !(expected > 0.0) || !std::isfinite(innovation)) return true;
  surprise_ += InnovationGate::surprise(innovation, expected);
  const InnovationGate::Verdict verdict = gates_[state].judge(innovation, expected);
  if (verdict == InnovationGate::Verdict::jump) {
    covariance_[state * (size_ + 1)] += innovation * innovation;
  }
  return verdict != InnovationGate::Verdict::outlier;
}

void ExtendedKalmanFilter::take_back_outliers() {
  for (std::size_t i = 0; i < set_aside_.size(); ++i) {
    if (!std::isnan(set_aside_[i])) mean_[i] = set_aside_[i];
    set_aside_[i] = no_value;
  }
}

void ExtendedKalmanFilter::correct_one(std::size_t state) {
  const auto n = static_cast<int>(size_);
  const double noise = setup_.measurement_noise[state];
  const double innovation = sample_[state] - mean_[state];
  const std::span<double> gain = scratch_;
  const double variance = std::isfinite(innovation)
                              ? update_covariance({covariance_.data(), n, n},
                                                  static_cast<int>(state), noise * noise, gain)
                              : 0.0;
  for (int i = 0; variance > 0.0 && i < n; ++i) {
    mean_[i] += gain[i] * innovation;
    explained_[i] += gain[i] * gain[i] * variance;
  }
  if (variance == 0.0 || noise == 0.0) mean_[state] = sample_[state];
}

// In a consistent filter a state's corrections c, in their own standard deviations, are white. One
// that trusts its model too much is corrected the same way step after step. So
//
//     trend += fade (c - trend),    noise *= 1 + rate (trend^2 / v - 1)
//
// where v = fade / (2 - fade) is the variance that the trend of white noise has.
void ExtendedKalmanFilter::tune_process_noise(std::span<const double> observed) {
  constexpr double fade = 0.2;   // a longer memory sees a fainter bias, but later
  constexpr double rate = 0.02;  // a higher one adapts sooner, and leaves the noise more erratic
  constexpr double greatest_excess = 25.0;  // so that one sample raises the noise by half at most
  constexpr double least_scale = 0.1;       // of the stated noise, so that the filter stays alert
  constexpr double greatest_scale = 1e4;    // by when it follows its sensors alone
  for (std::size_t i = 0; i < states_; ++i) {
    // Between a slow sensor's samples, its state is corrected for the other states' errors alone.
    const bool is_silent = std::isfinite(setup_.measurement_noise[i]) && i < observed.size() &&
                           std::isnan(observed[i]);
    if (is_silent || !(explained_[i] > 0.0)) continue;
    trend_[i] += fade * ((mean_[i] - prior_[i]) / std::sqrt(explained_[i]) - trend_[i]);
    const double excess =
        std::min(trend_[i] * trend_[i] * (2.0 - fade) / fade - 1.0, greatest_excess);
    noise_[i] = std::clamp(noise_[i] * (1.0 + rate * excess), least_scale * stated_noise(i),
                           greatest_scale * stated_noise(i));
  }
  // An offset keeps its share of its state's noise, and so the speed at which it is learned.
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    if (unknown.parameter || stated_noise(unknown.index) == 0.0) continue;
    noise_[j] = unknown.drift * noise_[unknown.index] / stated_noise(unknown.index);
  }
}

void ExtendedKalmanFilter::correct(std::span<const double> observed, const OutputSample& outputs) {
  take_back_outliers();
  take_sample(observed);
  surprise_ = 0.0;
  std::ranges::copy(mean_, prior_.begin());
  std::ranges::fill(explained_, 0.0);
  for (std::size_t i = 0; i < states_; ++i) {
    if (std::isnan(sample_[i])) continue;
    if (!features::covariance || !setup_.covariance) {
      mean_[i] = sample_[i];
    } else if (passes_gate(i)) {
      correct_one(i);
      sample_[i] = no_value;
    }
  }
  correct_by_outputs(outputs, false);
  if (features::covariance && setup_.tune) tune_process_noise(observed);
  // An exact sensor is taken at its word for now, though nothing was learned from its outlier.
  for (std::size_t i = 0; setup_.covariance && i < set_aside_.size(); ++i) {
    if (std::isnan(sample_[i]) || setup_.measurement_noise[i] > 0.0) continue;
    set_aside_[i] = std::exchange(mean_[i], sample_[i]);
  }
  for (std::size_t j = states_; j < size_; ++j) {
    const Unknown& unknown = setup_.unknowns[j - states_];
    mean_[j] = std::clamp(mean_[j], unknown.low, unknown.high);
  }
  setup_.geometry.normalise(mean_);
}

}  // namespace etude::estimate
