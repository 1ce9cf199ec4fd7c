#include "etude/estimate/output_update.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/estimate/extended_kalman_filter.hpp"
#include "etude/math/turns.hpp"

namespace etude::estimate {
namespace {

constexpr int most_output_passes = 10;  ///< Gauss-Newton steps; a first sample may need them all

/// An error of linearisation is negligible below this share of the noise's variance.
constexpr double negligible_share = 0.01;

/// Of an output's prior variance: its least noise, so that of two exact sensors of one thing the
/// second does not divide rounding by rounding.
constexpr double least_noise_share = 1000 * std::numeric_limits<double>::epsilon();

/// In standard deviations: a first sample that is further off shows the prior to be wrong.
constexpr double first_surprise = 3.0;

/// Adds `factor` times the outer product of `vector` with itself.
void add_outer(MutableRows matrix, std::span<const double> vector, double factor) {
  for (int i = 0; i < matrix.rows; ++i) {
    const std::span<double> row = matrix[i];
    for (int j = 0; j < matrix.columns; ++j) row[j] += vector[i] * vector[j] * factor;
  }
}

}  // namespace

OutputUpdate::OutputUpdate(const ModelTable& model, const OutputSetup& setup,
                           std::span<const Unknown> unknowns, std::size_t parameters, bool gate,
                           std::pmr::memory_resource* memory)
    : setup_(setup),
      unknowns_(unknowns),
      model_(model, setup, memory),
      count_(setup.noise.size()),
      size_(count_ > 0 ? model.states + unknowns.size() : 0),
      readings_(count_, memory),
      noise_(count_, memory),
      values_(count_, memory),
      others_(count_, memory),
      linear_(count_, memory),
      slopes_(count_ * size_, memory),
      centre_(size_, memory),
      link_(size_, memory),
      prior_mean_(size_, memory),
      prior_covariance_(size_ * size_, memory),
      parameters_(count_ > 0 && !unknowns.empty() ? parameters : 0, memory),
      gates_(gate ? count_ : 0, memory) {}

void OutputUpdate::linearise(const OutputSample& sample, std::span<const double> mean) {
  std::ranges::copy(mean, centre_.begin());
  const std::size_t states = size_ - unknowns_.size();
  std::span<const double> parameters = sample.parameters;
  if (!parameters_.empty()) {
    std::ranges::copy(parameters, parameters_.begin());
    parameters = parameters_;
  }
  for (std::size_t i = states; const Unknown& unknown : unknowns_) {
    if (unknown.parameter) parameters_[unknown.index] += mean[i];
    ++i;
  }
  const Point point{mean, sample.controls, sample.signals, sample.time};
  model_.evaluate(parameters, point, values_,
                  {slopes_.data(), static_cast<int>(count_), static_cast<int>(size_)});
  for (std::size_t i = states; i < size_; ++i) {
    const Unknown& unknown = unknowns_[i - states];
    if (!unknown.parameter) continue;
    const double value = parameters_[unknown.index];
    const double nudge = std::sqrt(std::numeric_limits<double>::epsilon()) *
                         std::max(unknown.spread, std::abs(value));
    parameters_[unknown.index] = value + nudge;
    model_.evaluate(parameters, point, others_);
    parameters_[unknown.index] = value;
    for (std::size_t j = 0; j < count_; ++j) {
      slopes_[j * size_ + i] = (others_[j] - values_[j]) / nudge;
    }
  }
  for (const int j : setup_.angles) {
    if (std::isfinite(readings_[j] + values_[j])) {
      readings_[j] = math::nearest_turn(readings_[j], values_[j]);
    }
  }
}

double OutputUpdate::predicted(std::size_t output, std::span<const double> mean) const {
  double value = values_[output];
  for (std::size_t i = 0; i < size_; ++i) value += slopes(output)[i] * (mean[i] - centre_[i]);
  return value;
}

// Leaves P H' in link_, and gives H P H'.
double OutputUpdate::project(std::size_t output, Rows covariance) {
  const std::span<const double> row = slopes(output);
  std::ranges::fill(link_, 0.0);
  for (int i = 0; i < covariance.rows; ++i) {
    if (row[i] == 0.0) continue;
    for (std::size_t j = 0; j < size_; ++j) link_[j] += row[i] * covariance[i][j];
  }
  double variance = 0.0;
  for (std::size_t i = 0; i < size_; ++i) variance += row[i] * link_[i];
  return variance;
}

// Drops outliers. For a jump, the output's variance grows to hold all of it.
double OutputUpdate::screen(const Belief& belief, bool first) {
  double surprise = 0.0;
  using Verdict = InnovationGate::Verdict;
  for (std::size_t j = 0; j < count_; ++j) {
    const double innovation = readings_[j] - values_[j];
    double variance = project(j, belief.covariance);
    const double stated = setup_.noise[j] * setup_.noise[j];
    Verdict verdict = Verdict::believed;
    if (!std::isfinite(innovation + variance + stated) || !(variance > 0.0)) {
      verdict = Verdict::outlier;
    } else if (first) {
      const double limit = first_surprise * first_surprise * (variance + stated);
      if (innovation * innovation > limit) verdict = Verdict::jump;
    } else if (!gates_.empty()) {
      surprise += InnovationGate::surprise(innovation, variance + stated);
      verdict = gates_[j].judge(innovation, variance + stated);
    }
    if (verdict == Verdict::outlier) readings_[j] = std::numeric_limits<double>::quiet_NaN();
    if (verdict == Verdict::jump) {
      add_outer(belief.covariance, link_, (innovation / variance) * (innovation / variance));
      variance += innovation * innovation;
    }
    noise_[j] = std::max(stated, least_noise_share * variance);
  }
  return surprise;
}

void OutputUpdate::take_in(std::size_t output, const Belief& belief) {
  const double innovation = readings_[output] - predicted(output, belief.mean);
  const double variance = project(output, belief.covariance) + noise_[output];
  if (!std::isfinite(innovation + variance) || !(variance > 0.0)) return;
  for (std::size_t i = 0; i < size_; ++i) belief.mean[i] += link_[i] * innovation / variance;
  add_outer(belief.covariance, link_, -1 / variance);
}

void OutputUpdate::adopt(const OutputUpdate& other) {
  std::ranges::copy(other.slopes_, slopes_.begin());
  std::ranges::copy(other.gates_, gates_.begin());
}

double OutputUpdate::operator()(const OutputSample& sample, const Belief& belief, bool first) {
  if (first) std::ranges::fill(gates_, InnovationGate());
  if (count_ == 0 || sample.values.empty()) return 0.0;
  std::ranges::copy(sample.values.first(count_), readings_.begin());
  linearise(sample, belief.mean);
  const double surprise = screen(belief, first);
  std::ranges::copy(belief.mean, prior_mean_.begin());
  std::copy_n(belief.covariance.data, size_ * size_, prior_covariance_.begin());
  for (int pass = 1;; ++pass) {
    for (std::size_t j = 0; j < count_; ++j) take_in(j, belief);
    for (std::size_t j = 0; j < count_; ++j) linear_[j] = predicted(j, belief.mean);
    linearise(sample, belief.mean);
    bool curved = false;
    for (std::size_t j = 0; j < count_; ++j) {
      const double error = values_[j] - linear_[j];
      curved =
          curved || (!std::isnan(readings_[j]) && error * error > negligible_share * noise_[j]);
    }
    if (!curved || pass == most_output_passes) break;
    std::ranges::copy(prior_mean_, belief.mean.begin());
    std::ranges::copy(prior_covariance_, belief.covariance.data);
  }
  for (std::size_t i = 0; i < size_; ++i) {
    const std::size_t at = i * (size_ + 1);
    belief.explained[i] += std::max(prior_covariance_[at] - belief.covariance.data[at], 0.0);
  }
  return surprise;
}

}  // namespace etude::estimate
