#include "etude/imitate/known_ends.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/values.hpp"

namespace etude::imitation {
namespace {

/// A line runs through as few samples as bring its slope's noise under this share of a usual slope.
constexpr double slope_noise = 0.1;
constexpr double spreads_crossed = 4.0;  ///< in a demonstration, which makes a slope usual

/// Demonstrations of one task begin alike, and pieces of longer motions about as differently as
/// they move. This share of that parts the two.
constexpr double alike_starts = 0.7;

/// The slopes of lines through successive runs of a state's samples.
std::vector<double> slopes_of(const Evidence& evidence, int index, int state, double dt) {
  const Demonstration& demonstration = evidence.demonstrations[index];
  const double usual = spreads_crossed * evidence.spread[state] / (demonstration.steps * dt);
  const double least_span = std::pow(evidence.roughness[state] / (slope_noise * usual), 2);
  std::vector<double> slopes;
  double count = 0.0;
  double mean_time = 0.0;
  double mean = 0.0;
  double span = 0.0;  // the sums of squares and of products, about the means
  double product = 0.0;
  for (Eigen::Index row = 0; row < demonstration.samples.rows(); ++row) {
    const double value = demonstration.samples(row, state);
    if (std::isnan(value)) continue;
    const double time = demonstration.position[row] * dt;
    const double offset = time - mean_time;
    mean_time += offset / ++count;
    mean += (value - mean) / count;
    span += offset * (time - mean_time);
    product += offset * (value - mean);
    if (!(span > least_span)) continue;
    slopes.push_back(product / span);
    count = mean_time = mean = span = product = 0.0;
  }
  return slopes;
}

/// Sets each start of `rate` from the first samples of `state`, where it was not measured. Gives
/// their variance, as a share of the rate's mean square.
double estimate_starts(const Demonstrator& demonstrator, int state, int rate,
                       std::vector<Vector>& ends) {
  const Evidence& evidence = demonstrator.evidence();
  double count = 0.0;
  double sum = 0.0;
  double squares = 0.0;
  double all_squares = 0.0;
  for (int index = 0; index < std::ssize(ends); ++index) {
    if (!std::isnan(evidence.demonstrations[index].samples(0, rate))) continue;
    const auto slopes = slopes_of(evidence, index, state, demonstrator.model().problem().dt());
    if (slopes.empty()) continue;
    ends[index][rate] = slopes[0];
    ++count;
    sum += slopes[0];
    squares += slopes[0] * slopes[0];
    for (const double slope : slopes)
      all_squares += slope * slope / static_cast<double>(slopes.size());
  }
  return all_squares > 0.0 ? (squares - sum * sum / count) / all_squares : 0.0;
}

bool has_one_start(const Problem& problem, const std::string& state) {
  if (std::ranges::count(problem.free, state) > 0) return false;
  const auto range = problem.starts.find(state);
  return range == problem.starts.end() || problem::constant(problem, range->second.low) ==
                                              problem::constant(problem, range->second.high);
}

Vector measured_ends(const Demonstrator& demonstrator, int index, const Replay& fitted) {
  const Matrix& samples = demonstrator.evidence().demonstrations[index].samples;
  Vector ends = fitted.solved ? fitted.ends : demonstrator.ends_of(demonstrator.as_observed(index));
  const Vector measured = demonstrator.ends_of(samples);
  return measured.array().isNaN().select(ends, measured);
}

}  // namespace

KnownEnds::KnownEnds(const Problem& problem, const Demonstrator& demonstrator,
                     const Kinematics& kinematics, std::span<const Replay> fitted) {
  const Evidence& evidence = demonstrator.evidence();
  for (int index = 0; index < std::ssize(fitted); ++index) {
    ends.push_back(measured_ends(demonstrator, index, fitted[index]));
  }
  std::vector<int> given;
  double scatter = 0.0;
  for (const int state : kinematics.positions) {
    const int rate = kinematics.rate_of[state];
    if (rate == Kinematics::none || rate >= demonstrator.visible()) continue;
    const double share = estimate_starts(demonstrator, state, rate, ends);
    const auto measures = [&](const Demonstration& each) { return each.counts[rate] > 0; };
    if (std::ranges::any_of(evidence.demonstrations, measures)) continue;
    if (!has_one_start(problem, problem.states[rate])) continue;
    given.push_back(rate);
    scatter += share;
  }
  if (scatter > alike_starts * alike_starts * static_cast<double>(given.size())) return;
  const Start start = make_start(problem);
  for (const int rate : given) {
    for (Vector& each : ends) each[rate] = start.states[rate];
    assumed.push_back(problem.states[rate]);
  }
}

}  // namespace etude::imitation
