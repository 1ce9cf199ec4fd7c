#include "etude/imitate/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "etude/base/dense.hpp"
#include "etude/fit/intervals.hpp"
#include "etude/imitate/schur_complement.hpp"

namespace etude::imitation {
namespace {

using fit::normal_95;

/// A direction with less than this share of its values' own curvature is rounding error.
constexpr double blind_curvature = 1e-10;
constexpr double least_part = 1e-3;  ///< of a value in a blind unit direction; less is rounding too
constexpr double rounding_damping = 1e-13;  ///< only keeps the ends' equations regular
constexpr double least_effect = 1e-6;  ///< of a reference weight, as a share of the largest effect

/// Clean demonstrations still have the error of whatever solved them, and it does not average out.
/// This is the least that is assumed, as a share of a column's spread.
constexpr double least_error = 5e-5;

/// Fewer demonstrations cannot show how they scatter, so correlated errors widen the intervals.
constexpr int few_demonstrations = 8;
constexpr double significant_correlation = 3.0;  ///< in its standard errors, 1 / sqrt(samples)

constexpr int fewest_for_jackknife = 4;  ///< `student_95` needs three degrees of freedom
constexpr int most_for_downdates = 100;  ///< with more, one demonstration hardly moves the Hessian
/// What one demonstration alone determines would be anything without it, so a tenth of it stays.
constexpr double share_left_out = 0.9;

// The scale is free if doubling the weights costs less than either of these.
constexpr double free_scale_share = 1e-8;  ///< of what doubling each weight alone would
constexpr double free_scale_cost = 4.0;    ///< in chi-squared: two standard errors

// Other values fit as well if they cost less than this in chi-squared, about three standard errors.
constexpr double same_fit_cost = 8.0;
constexpr double solver_noise_cost = 1e4;  ///< added on clean data, where the noise is the solver's

// A limit is tested by loosening it by the larger of these.
constexpr double loosening_scales = 0.1;
constexpr double loosening_margins = 3.0;

struct PseudoInverse {
  Matrix covariance;  ///< over the directions that the data see
  Matrix blind;       ///< a column for each of the others, in units of the curvature
};

/// With one value, if any, held where it is.
PseudoInverse invert(const Matrix& hessian, const Vector& curvature, std::optional<int> held) {
  Vector unit = curvature.cwiseSqrt().cwiseInverse();
  if (held) unit[*held] = 0.0;
  Matrix scaled = unit.asDiagonal() * hessian * unit.asDiagonal();
  if (held) scaled(*held, *held) = 1.0;
  const base::Spectrum spectrum = base::spectrum_of(scaled);
  const auto blind = (spectrum.values.array() < blind_curvature).count();
  const auto seen = hessian.rows() - blind;
  const Matrix root = unit.asDiagonal() * spectrum.vectors.rightCols(seen) *
                      spectrum.values.tail(seen).cwiseSqrt().cwiseInverse().asDiagonal();
  return {root * root.transpose(), spectrum.vectors.leftCols(blind)};
}

Eigen::ArrayX<bool> is_blind(const PseudoInverse& inverse) {
  return inverse.blind.rowwise().norm().array() > least_part;
}

/// The values' covariance is `inflation * H^-1`, with H the Gauss-Newton Hessian of chi-squared.
/// The inflation makes up for what was fitted, for a solver's error, and for correlated errors.
class CovarianceAnalysis {
 public:
  CovarianceAnalysis(const Unknowns& unknowns, const Vector& values, SchurComplement equations)
      : unknowns_(unknowns),
        weights_(unknowns.weights_of(values)),
        scales_(unknowns.scales(values)),
        equations_(std::move(equations)) {}

  CovarianceAnalysis(const Fitting& fit, const Group& group)
      : CovarianceAnalysis(fit.demonstrator().unknowns(), fit.values(),
                           {fit.demonstrator(), fit.replays(), group, fit.weighting(group),
                            fit.values(), rounding_damping}) {
    double samples = 0.0;
    for (const int index : group)
      samples += fit.demonstrator().evidence().demonstrations[index].counts.sum();
    const auto count = std::ssize(group);
    const auto fitted =
        static_cast<double>(count * fit.demonstrator().end_scales().size() + weights_.size());
    inflation_ = samples / std::max(samples - fitted, 1.0);

    inflation_ *= std::max(1.0, std::pow(least_error / fit.weighting(group).relative_error(), 2));

    // Errors that follow one another with the correlation r count as (1 - r) / (1 + r) as many.
    const double correlation = fit.weighting(group).correlation();
    if (count < few_demonstrations && correlation > significant_correlation / std::sqrt(samples)) {
      inflation_ *=
          std::min((1 + correlation) / (1 - correlation), samples / static_cast<double>(count));
    }
  }

  [[nodiscard]] bool scale_is_free() const {
    if (unknowns_.free_scale) return true;
    if (unknowns_.pinned_norm > 0.0 || !weights_.any()) return false;
    // Only a soft constraint's penalty is left, which pins the scale only where it is being paid.
    const double own = weights_.cwiseAbs2().dot(equations_.curvature);
    return weights_.dot(equations_.hessian * weights_) <
           std::max(free_scale_share * own, free_scale_cost * inflation_);
  }

  /// With a free scale, weights are known relative to one another. Holding one that is itself
  /// undetermined would make all others seem so. So this holds the one with most effect on the
  /// plans, of those that leave the fewest in blind directions.
  [[nodiscard]] std::optional<int> best_reference() const {
    std::optional<int> best;
    std::pair<Eigen::Index, double> least{weights_.size() + 1, 0.0};
    const Vector effect = weights_.cwiseAbs2().cwiseProduct(equations_.curvature);
    for (int i = 0; i < weights_.size(); ++i) {
      if (effect[i] < least_effect * effect.maxCoeff()) continue;
      const PseudoInverse inverse = invert(equations_.hessian, equations_.curvature, i);
      const std::pair rank{is_blind(inverse).count(), -effect[i]};
      if (rank < least) least = rank, best = i;
    }
    return best;
  }

  [[nodiscard]] Intervals intervals() const {
    Intervals result{.free_scale = scale_is_free()};
    const std::optional<int> held = result.free_scale ? best_reference() : std::nullopt;
    const PseudoInverse inverse = invert(equations_.hessian, equations_.curvature, held);
    const Eigen::ArrayX<bool> vague = undetermined(inverse);

    // From changes with the reference held to changes at constant norm, the undetermined held too.
    Matrix change = (!vague).cast<double>().matrix().asDiagonal();
    if (held) change -= weights_.normalized() * (weights_.normalized().transpose() * change);
    const Vector variance =
        inflation_ * (change * inverse.covariance * change.transpose()).diagonal();
    result.unit_margin = normal_95 * (variance / inflation_).cwiseMax(0.0).cwiseSqrt();
    // A variance from n parts scatters by sqrt(2 / (n - 1)) of itself. The jackknife's must exceed
    // the posterior's by twice that.
    const auto freedom = std::max(static_cast<double>(equations_.parts.size()) - 1, 1.0);
    result.margin = fit::half_widths(
        variance, jackknife_shifts(inverse, change, held),
        {.threshold = 1 + 2 * std::sqrt(2 / freedom), .quantile = fit::student_95(freedom)});
    result.margin =
        (vague || result.margin.array() > scales_.array()).select(infinity, result.margin);
    result.blind_directions = separated(inverse.blind);
    return result;
  }

 private:
  [[nodiscard]] Eigen::ArrayX<bool> undetermined(const PseudoInverse& inverse) const {
    const Vector margin = normal_95 * (inflation_ * inverse.covariance.diagonal()).cwiseSqrt();
    return is_blind(inverse) || margin.array() > scales_.array();
  }

  /// A row for each demonstration i: the Newton step (H - H[i])^-1 gradient[i] that leaving it out
  /// would cause. There are none for too few.
  [[nodiscard]] Matrix jackknife_shifts(const PseudoInverse& all, const Matrix& change,
                                        std::optional<int> held) const {
    const auto count = std::ssize(equations_.parts);
    Matrix shifts = Matrix::Zero(count < fewest_for_jackknife ? 0 : count, change.rows());
    for (int i = 0; i < shifts.rows(); ++i) {
      const SchurComplement::Part& part = equations_.parts[i];
      if (part.hessian.size() == 0) continue;
      const Matrix without = count > most_for_downdates
                                 ? all.covariance
                                 : invert(equations_.hessian - share_left_out * part.hessian,
                                          equations_.curvature, held)
                                       .covariance;
      shifts.row(i) = change * (without * part.gradient);
    }
    return shifts;
  }

  /// The same directions in the user's units, each with as few values in it as elimination leaves.
  [[nodiscard]] std::vector<Vector> separated(Matrix blind) const {
    for (int i = 0; i < blind.cols(); ++i) {
      Eigen::Index pivot = 0;
      blind.col(i).cwiseAbs().maxCoeff(&pivot);
      blind.col(i) /= blind(pivot, i);
      for (int j = 0; j < blind.cols(); ++j) {
        if (j != i) blind.col(j) -= blind(pivot, j) * blind.col(i);
      }
    }
    std::vector<Vector> directions;
    for (int i = 0; i < blind.cols(); ++i) {
      const Vector kept = (blind.col(i).array().abs() > least_part).select(blind.col(i), 0.0);
      const Vector direction = kept.cwiseQuotient(equations_.curvature.cwiseSqrt());
      if ((kept.array() != 0.0).count() > 1)
        directions.emplace_back(direction / direction.cwiseAbs().maxCoeff());
    }
    return directions;
  }

  const Unknowns& unknowns_;
  Vector weights_;
  Vector scales_;
  SchurComplement equations_;
  double inflation_ = 1.0;
};

bool fits_as_well(Fitting& fit, const Group& group, const Vector& values) {
  const double noise_of_solver =
      fit.weighting(group).relative_error() < clean_error ? solver_noise_cost : 0.0;
  return fit.cost_of_moving(group, values) < same_fit_cost + noise_of_solver;
}

/// A limit that the plans only graze has a slope on one side, though any looser one fits as well.
bool could_be_looser(Fitting& fit, const Group& group, int limit, double margin) {
  const Unknowns& unknowns = fit.demonstrator().unknowns();
  const double loosening =
      std::max(loosening_scales * unknowns.scales(fit.values())[limit], loosening_margins * margin);
  return std::ranges::any_of(std::array{loosening, -loosening}, [&](double step) {
    Vector moved = fit.values();
    moved[limit] = std::clamp(moved[limit] + step, unknowns.low[limit], unknowns.high[limit]);
    const bool room = std::abs(moved[limit] - fit.values()[limit]) > loosening / 2;
    return room && fits_as_well(fit, group, moved);
  });
}

Intervals analyse(Fitting& fit, const Group& group) {
  Intervals result = CovarianceAnalysis(fit, group).intervals();
  for (const int limit : fit.demonstrator().unknowns().limits) {
    double& margin = result.margin[limit];
    if (std::isfinite(margin) && could_be_looser(fit, group, limit, margin)) margin = infinity;
  }
  return result;
}

/// False if nothing moved.
bool restore_undetermined(Fitting& fit, const Group& group, const Intervals& intervals) {
  const Unknowns& unknowns = fit.demonstrator().unknowns();
  const Vector determined = intervals.margin.array().isFinite().cast<double>();
  const auto size_of = [&](const Vector& values) {
    return unknowns.weights_of(values).cwiseProduct(determined).norm();
  };
  bool moved = false;
  for (int i = 0; i < unknowns.size(); ++i) {
    if (determined[i] != 0.0) continue;
    Vector values = fit.values();
    const bool relative = intervals.free_scale && unknowns.is_weight[i] != 0.0;
    values[i] = unknowns.given[i] * (relative ? size_of(values) / size_of(unknowns.given) : 1.0);
    values = unknowns.admissible(values);
    if (!values.allFinite() || values == fit.values() || !fits_as_well(fit, group, values))
      continue;
    fit.move_to(group, values);
    moved = true;
  }
  return moved;
}

}  // namespace

void Intervals::widen(const Discrepancy& discrepancy) {
  margin = (margin.cwiseAbs2() + discrepancy.chi_squared * unit_margin.cwiseAbs2()).cwiseSqrt();
}

Intervals intervals_of(const Unknowns& unknowns, const Vector& values, SchurComplement equations) {
  return CovarianceAnalysis(unknowns, values, std::move(equations)).intervals();
}

Intervals intervals_of(Fitting& fit, const Group& group) {
  Intervals first = analyse(fit, group);
  if (!restore_undetermined(fit, group, first)) return first;
  Intervals result = analyse(fit, group);
  result.margin = first.margin.array().isFinite().select(result.margin, infinity);
  return result;
}

}  // namespace etude::imitation
