#pragma once

#include <span>
#include <vector>

#include "etude/imitate/demonstrator.hpp"

namespace etude::imitation {

/// Indices of demonstrations.
using Group = std::vector<int>;

/// A `relative_error` below this is that of a solver, not of a sensor.
inline constexpr double clean_error = 1e-4;

/// A demonstration's mean squared error, in units of the noise, were each error a column's spread.
double misfit_of_spread(const Evidence& evidence, int index, const Vector& precision);

/// The one that a demonstration without a plan is charged.
double unsolved_misfit(const Evidence& evidence, int index, const Vector& precision);

/// The part of the errors that is not noise: what a model of the demonstrator has left out.
struct Discrepancy {
  double chi_squared =
      0.0;               ///< zero unless it stands out from the noise, and from a solver's error
  bool notable = false;  ///< it is worth a fit that allows for it
};

/// How much each column and each demonstration counts, judged from their own errors. A column
/// counts by its noise. A demonstration counts in full up to twice the usual squared error, and
/// from there its cost grows only with the logarithm, so that no bad one can outweigh the rest.
class Weighting {
 public:
  /// `replays` has one for every demonstration, of which it reads the group's.
  Weighting(const Evidence& evidence, std::span<const Replay> replays, const Group& group);

  /// One over each column's variance.
  [[nodiscard]] const Vector& precision() const { return precision_; }

  /// A demonstration's mean squared error, in units of the noise.
  [[nodiscard]] double misfit(int index, const Replay& replay) const;

  /// What the fit minimises. For n samples with the misfit m it is chi-squared, n m, up to a knee
  /// k, and n k (1 + log(m / k)) beyond.
  [[nodiscard]] double cost(int index, const Replay& replay) const;

  /// The slope of that cost in the squared error: from 1 for a good demonstration down to 0.
  [[nodiscard]] double robust_weight(int index, const Replay& replay) const;

  /// The typical error as a share of the columns' spread, with a charge for what is unsolved.
  [[nodiscard]] double relative_error() const { return relative_error_; }

  /// Between successive errors: near 0 if only noise is left, and near 1 if the model is off.
  [[nodiscard]] double correlation() const { return correlation_; }

  [[nodiscard]] const Discrepancy& discrepancy() const { return discrepancy_; }

  /// Whether a demonstration, in the group or not, is much worse than the group's usual one.
  [[nodiscard]] bool stands_out(int index, const Replay& replay) const;

 private:
  void summarise(std::span<const Replay> replays, const Group& group);
  void find_discrepancy(std::span<const Replay> replays, const Group& group);

  const Evidence* evidence_;
  Vector precision_;
  double relative_error_ = 0.0;
  double correlation_ = 0.0;
  Discrepancy discrepancy_;
  double usual_log_misfit_ = 0.0;
  double log_misfit_spread_ = 0.0;
};

}  // namespace etude::imitation
