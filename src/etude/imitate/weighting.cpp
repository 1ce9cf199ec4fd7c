#include "etude/imitate/weighting.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/statistics.hpp"

namespace etude::imitation {
namespace {

constexpr double knee = 2.0;  ///< a lower one resists bad demonstrations more, and wastes good ones
constexpr int reweighting_passes = 3;  ///< from the medians, the variances settle in so many

// A demonstration stands out if its misfit is above the usual one by both of these. Lower values
// would drop a good one among some thousands.
constexpr double outlier_ratio = 1.5;
constexpr double outlier_deviations = 4.5;  ///< of the misfit's logarithm

// As shares of a column's spread:
constexpr double least_noise = 1e-7;     // below this, errors are the solver's own
constexpr double least_misfit = 1e-3;    // no demonstration this close is called bad
constexpr double unsolved_error = 10.0;  // what a demonstration without a plan is charged

// Noise does not follow itself from one sample to the next, so the errors' correlation r is the
// share of their variance that is not noise. Noise alone scatters r by 1 / sqrt(samples).
constexpr double correlation_deviations = 4.0;  ///< one false alarm in 30,000 columns
// Too few samples for that still show it, if the errors are this far above the samples' roughness.
constexpr double plain_correlation = 0.3;
constexpr double plain_roughnesses = 3.0;

// A discrepancy is notable above a share of a column's spread, and above what noise in the starts
// would leave, since a fit that allows for it takes them as measured. That is about the noise
// itself, which n demonstrations scatter by 1 / sqrt(n).
constexpr double notable_share = 0.01;
constexpr double notable_deviations = 3.0;

Vector median_variance(const Evidence& evidence, std::span<const Replay> replays,
                       const Group& group) {
  Vector variance(evidence.spread.size());
  for (int column = 0; column < variance.size(); ++column) {
    std::vector<double> each;
    for (const int index : group) {
      const double count = evidence.demonstrations[index].counts[column];
      if (replays[index].solved && count > 0)
        each.push_back(replays[index].squares[column] / count);
    }
    variance[column] =
        each.empty() ? std::pow(evidence.spread[column], 2) : base::upper_median(each);
  }
  return variance;
}

}  // namespace

double misfit_of_spread(const Evidence& evidence, int index, const Vector& precision) {
  const Vector& counts = evidence.demonstrations[index].counts;
  return precision.dot(counts.cwiseProduct(evidence.spread.cwiseAbs2())) / counts.sum();
}

double unsolved_misfit(const Evidence& evidence, int index, const Vector& precision) {
  return unsolved_error * unsolved_error * misfit_of_spread(evidence, index, precision);
}

Weighting::Weighting(const Evidence& evidence, std::span<const Replay> replays, const Group& group)
    : evidence_(&evidence) {
  const Vector least = (least_noise * evidence.spread).cwiseAbs2();
  const Vector median = median_variance(evidence, replays, group);
  precision_ = median.cwiseMax(least).cwiseInverse();
  for (int pass = 0; pass < reweighting_passes; ++pass) {
    Vector squares = Vector::Zero(least.size());
    Vector counts = squares;
    for (const int index : group) {
      if (!replays[index].solved) continue;
      const double weight = robust_weight(index, replays[index]);
      squares += weight * replays[index].squares;
      counts += weight * evidence.demonstrations[index].counts;
    }
    const Vector variance = (counts.array() > 0).select(squares.cwiseQuotient(counts), median);
    precision_ = variance.cwiseMax(least).cwiseInverse();
  }
  summarise(replays, group);
  if (relative_error_ > clean_error) find_discrepancy(replays, group);
}

void Weighting::find_discrepancy(std::span<const Replay> replays, const Group& group) {
  Vector lagged = Vector::Zero(precision_.size());
  Vector counts = lagged;
  for (const int index : group) {
    if (!replays[index].solved) continue;
    const double weight = robust_weight(index, replays[index]);
    lagged += weight * replays[index].lagged.cwiseProduct(precision_);
    counts += weight * evidence_->demonstrations[index].counts;
  }
  bool shows = lagged.sum() > correlation_deviations * std::sqrt(counts.sum());
  const double of_starts = 1 + notable_deviations / std::sqrt(static_cast<double>(group.size()));
  bool notable = false;
  double size = 0.0;
  for (int column = 0; column < counts.size(); ++column) {
    if (!(lagged[column] > 0.0)) continue;
    const double correlation = lagged[column] / counts[column];
    const double error = std::sqrt(correlation / precision_[column]);
    const double roughness = evidence_->roughness[column];
    shows = shows || correlation > correlation_deviations / std::sqrt(counts[column]) ||
            (correlation > plain_correlation && roughness > 0.0 &&
             error > plain_roughnesses * roughness);
    const double share = error / evidence_->spread[column];
    size = std::max(size, share);
    notable = notable || (share > notable_share && error > of_starts * roughness);
  }
  if (shows && size > least_misfit) discrepancy_ = {lagged.cwiseMax(0.0).sum(), notable};
}

void Weighting::summarise(std::span<const Replay> replays, const Group& group) {
  const Vector log_share =
      -0.5 * precision_.cwiseProduct(evidence_->spread.cwiseAbs2()).array().log();
  std::vector<double> logs;
  double total = 0.0;
  double count = 0.0;
  double squares = 0.0;
  double lagged = 0.0;
  for (const int index : group) {
    const Replay& replay = replays[index];
    const Vector& counts = evidence_->demonstrations[index].counts;
    const double log_misfit = std::log(misfit(index, replay) + 1e-9);
    total += counts.dot(log_share) + 0.5 * counts.sum() * std::max(log_misfit, 0.0);
    count += counts.sum();
    if (!replay.solved) continue;
    logs.push_back(log_misfit);
    squares += robust_weight(index, replay) * precision_.dot(replay.squares);
    lagged += robust_weight(index, replay) * precision_.dot(replay.lagged);
  }
  relative_error_ = logs.empty() ? infinity : std::exp(total / count);
  correlation_ = squares > 0.0 ? lagged / squares : 0.0;
  usual_log_misfit_ = base::upper_median(logs);
  for (double& value : logs) value = std::abs(value - usual_log_misfit_);
  log_misfit_spread_ = base::upper_median(std::move(logs)) / base::normal_mad;
}

double Weighting::misfit(int index, const Replay& replay) const {
  const Vector& counts = evidence_->demonstrations[index].counts;
  if (replay.solved) return precision_.dot(replay.squares) / counts.sum();
  return unsolved_misfit(*evidence_, index, precision_);
}

double Weighting::cost(int index, const Replay& replay) const {
  const double size = misfit(index, replay);
  return evidence_->demonstrations[index].counts.sum() *
         (size <= knee ? size : knee * (1 + std::log(size / knee)));
}

double Weighting::robust_weight(int index, const Replay& replay) const {
  return replay.solved ? knee / std::max(knee, misfit(index, replay)) : 0.0;
}

bool Weighting::stands_out(int index, const Replay& replay) const {
  if (!replay.solved) return true;
  const double count = evidence_->demonstrations[index].counts.sum();
  const double share = replay.squares.cwiseQuotient(evidence_->spread.cwiseAbs2()).sum() / count;
  // Noise alone scatters the logarithm by sqrt(2 / count); real demonstrators scatter it more.
  const double scatter =
      std::clamp(log_misfit_spread_, std::sqrt(2 / count), 1.0 + std::sqrt(2 / count));
  return share > least_misfit * least_misfit &&
         std::log(misfit(index, replay)) >
             usual_log_misfit_ + std::max(std::log(outlier_ratio), outlier_deviations * scatter);
}

}  // namespace etude::imitation
