#include "etude/learn/fit.hpp"

#include <algorithm>
#include <cmath>

#include "etude/fit/intervals.hpp"
#include "etude/learn/fit_search.hpp"
#include "etude/learn/selection.hpp"

namespace etude::learn {
namespace {

constexpr int first_noise_rounds = 2;
constexpr int posterior_draws = 16;  ///< they give a band's width to a sixth

/// The variance, in spreads, that the draws allow a group which the data have not called for.
constexpr double left_out_relevance = 0.01;

constexpr double first_free_error = 0.1;  ///< of a state's spread, before it is tuned

/// Of the short predictions beside free runs. They hold what those do not show.
constexpr double short_weight = 0.25;

/// A part is a stand-in for a declared parameter if it can mimic this share of its effect.
constexpr double mimicked_share = 0.98;

/// The folds, and what a fit to the others makes of each.
struct CrossValidation {
  CrossValidation(const Structure& structure, const fit::Folds& folds, const Fit& fit) {
    fit::Prior prior = prior_of(structure, fit);
    const fit::BoundedStep mode = bounded_mode(sum_of(folds), prior, 0.0, box_of(structure, fit));
    prior.mean = mode.held.select(mode.step, prior.mean);
    prior.precision = mode.held.select(infinity, prior.precision);
    step = mode.step;
    steps = held_out_steps(folds, prior);
  }

  /// The mean logarithm of a fold's rms error when it is held out, over that when it is fitted.
  [[nodiscard]] double optimism(const fit::Folds& folds) const {
    constexpr double rounding = 1e-6;  // in a sum of whitened squares
    double sum = 0.0;
    for (int fold = 0; fold < steps.rows(); ++fold) {
      sum += std::log(std::fmax(folds[fold].squares_after(steps.row(fold)), rounding) /
                      std::fmax(folds[fold].squares_after(step), rounding));
    }
    return std::max(sum / static_cast<double>(steps.rows()) / 2, 0.0);
  }

  [[nodiscard]] Matrix shifts(const Structure& structure) const {
    return (steps.rowwise() - step.transpose()) * structure.each(&Coefficient::spread).asDiagonal();
  }

  Vector step;
  Matrix steps;
};

fit::Folds combined(fit::Folds sum, const fit::Folds& others, double weight) {
  for (std::size_t fold = 0; fold < sum.size(); ++fold) sum[fold].add(others[fold], weight);
  return sum;
}

fit::Folds tempered(const fit::Folds& folds, double tempering) {
  const fit::NormalEquations none(folds.front().moment.size());
  return combined(fit::Folds(folds.size(), none), folds, 1 / tempering);
}

/// Moves the folds from the values `about` to the fit's.
void move_folds(const Structure& structure, const Vector& about, const Fit& fit,
                fit::Folds& folds) {
  const Vector step = (fit.values - about).cwiseQuotient(structure.each(&Coefficient::spread));
  for (fit::NormalEquations& fold : folds) fold.take_step(step);
}

/// The step that the declared parameters would take without the free-form parts that mimic them,
/// such as a friction curve beside a declared friction, or a robot's inertias beside its payload.
/// It gives them back their physical meaning.
Vector borrowed_by_parts(const Structure& structure, const fit::NormalEquations& normal,
                         const Fit& fit) {
  fit::Prior prior = prior_of(structure, fit);
  const Matrix gram = normal.gram.selfadjointView<Eigen::Lower>();
  std::vector<std::vector<int>> members(structure.groups.size());
  for (int c = 0; c < fit.values.size(); ++c) {
    const int g = structure.coefficients[c].group;
    const CoefficientGroup& group = structure.groups[g];
    const bool of_place = group.kind == GroupKind::unlikely;  // no parameter is that
    const bool free_form = group.residual || group.kind == GroupKind::field;
    if (free_form && group.optional() && !of_place && fit.relevance[g] > 0.0)
      members[g].push_back(c);
  }
  const Eigen::ArrayXd effects = gram.diagonal().head(structure.own);
  bool mimicked = false;
  for (const std::vector<int>& group : members) {
    if (group.size() < 2) continue;
    const Matrix overlaps = gram(group, Eigen::seqN(0, structure.own));
    const Matrix best = base::solve_symmetric(gram(group, group), overlaps);
    const Eigen::ArrayXd explained = overlaps.cwiseProduct(best).colwise().sum();
    if (!(explained > mimicked_share * effects &&
          prior.precision.head(structure.own).array().isFinite())
             .any())
      continue;
    prior.precision(group).setConstant(infinity);
    mimicked = true;
  }
  if (!mimicked) return Vector::Zero(structure.own);
  for (int c = structure.own; c < fit.values.size();
       ++c) {  // all other added parts stay as they are
    if (std::isfinite(prior.precision[c])) prior.mean[c] = 0.0;
    prior.precision[c] = infinity;
  }
  return bounded_mode(normal, prior, 0.0, box_of(structure, fit))
      .step.cwiseProduct(structure.each(&Coefficient::spread))
      .head(structure.own);
}

/// An interval is the wider of what the noise implies and how the folds disagree.
void describe_posterior(const Structure& structure, const fit::Folds& folds, Fit& fit) {
  const fit::NormalEquations all = sum_of(folds);
  const Vector spreads = structure.each(&Coefficient::spread);
  fit::Prior prior = prior_of(structure, fit);
  const Vector variances = fit::Posterior(all, prior).variances().cwiseProduct(spreads.cwiseAbs2());
  const Vector widths =
      fit::half_widths(variances.head(structure.own), fit.shifts.leftCols(structure.own),
                       {.factor = 1 - 1 / static_cast<double>(folds.size())});
  fit.borrowed = borrowed_by_parts(structure, all, fit);
  for (int c = 0; c < structure.own; ++c) {
    const auto [low, high] = structure.coefficients[c].range;
    fit.low[c] = std::fmax(fit.values[c] + std::min(fit.borrowed[c], 0.0) - widths[c], low);
    fit.high[c] = std::fmin(fit.values[c] + std::max(fit.borrowed[c], 0.0) + widths[c], high);
  }
  prior.precision = prior.precision.cwiseMin(1 / left_out_relevance);
  fit.draws = fit::Posterior(all, prior).draws(posterior_draws) * spreads.asDiagonal();
}

/// One step, in the model that the evidence asks for. Returns whether nothing more is to be gained.
bool select_and_descend(const Structure& structure, FitSearch& search,
                        const FitSearch::Objective& objective, double squares, Fit& fit) {
  const Vector before = fit.relevance;
  fit::NormalEquations normal = objective.other;
  normal.add(objective.errors, objective.weight);
  const double explained = select_groups(structure, normal, objective.weight * squares, fit);
  // A group's worth was judged to first order. It stays if losing it does twice that harm.
  std::optional<double> gain = search.descend(objective, 2 * explained);
  if (!gain && explained > 0.0) {
    fit.relevance = (fit.relevance.array() > 0.0).select(fit.relevance, before);
    gain = search.descend(objective);
  }
  const bool same = ((before.array() > 0.0) == (fit.relevance.array() > 0.0)).all();
  return same && gain.value_or(0.0) < worthwhile_share;
}

// It is how many errors follow each other, times how much larger held-out ones are. More tempering
// lowers that optimism, so the full change would overshoot.
double next_tempering(double tempering, double correlation, double optimism) {
  return std::max(correlation, std::sqrt(tempering * correlation * std::exp(2 * optimism)));
}

/// Gives the runs the starts that short predictions find for what no sensor reads. Returns each
/// visible state's variance there.
Vector smooth_starts(const Predictor& predictor, const Fit& fit, std::vector<Trajectory>& runs) {
  const PredictionErrors errors(predictor, fit.values, fit.noise, runs);
  const Eigen::Index visible = predictor.visible();
  const Eigen::ArrayXd prior = fit.noise.start.head(visible);
  Eigen::ArrayXd information = Eigen::ArrayXd::Zero(visible);
  const Eigen::ArrayX<bool> unread = runs.front().states.row(1).array().isNaN();
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Innovations& found = errors.runs()[run];
    information += found.expected.start.head(visible).array() / static_cast<double>(runs.size());
    Matrix& states = runs[run].states;
    for (Eigen::Index i = 0; i < visible; ++i) {
      if (std::isnan(states(1, i)) && std::isfinite(found.start_error[i]))
        states(0, i) += found.start_error[i];
    }
  }
  return unread.select((prior * (1 - prior * information)).max(0.0), fit.noise.measurement.array());
}

}  // namespace

Fit first_fit(const Predictor& predictor, const Scales& scales) {
  const Structure& structure = predictor.structure();
  Fit fit;
  fit.values = structure.each(&Coefficient::centre);
  fit.noise = first_noise(predictor, scales);
  fit.relevance = fit.support = Vector::Zero(std::ssize(structure.groups));
  for (int g = 0; g < fit.relevance.size(); ++g) {
    fit.relevance[g] = structure.groups[g].optional() ? 0.0 : 1.0;
  }
  fit.borrowed = Vector::Zero(structure.own);
  fit.low = fit.high = fit.values.head(structure.own);
  return fit;
}

double tune_noise(const Predictor& predictor, const Scales& scales,
                  std::span<const Trajectory> runs, int rounds, Fit& fit) {
  FitSearch search(predictor, scales, runs, fit);
  for (int round = 0; round < rounds; ++round) {
    search.predict(false);
    search.tune_noise();
  }
  return search.predict(false).unlikelihood();
}

fit::Folds refine(const Predictor& predictor, const Scales& scales, const Dataset& data, int steps,
                  Fit& fit) {
  const Structure& structure = predictor.structure();
  FitSearch search(predictor, scales, data.runs, fit);
  if (!fit.refined()) fit.noise = first_noise(predictor, scales);
  for (int round = 0; !fit.refined() && round < first_noise_rounds; ++round) {
    search.predict(false);
    search.tune_noise();
  }
  fit::Folds folds;
  Vector about;
  for (bool settled = false; !settled && steps > 0; --steps) {
    const PredictionErrors& errors = search.predict(true);
    folds = errors.normal_equations(data);
    about = fit.values;
    const auto [squares, correlation] = errors.dependence(data);
    const double optimism =
        CrossValidation(structure, tempered(folds, fit.tempering), fit).optimism(folds);
    fit.correlation = correlation;
    fit.tempering = next_tempering(fit.tempering, correlation, optimism);
    fit.held_out = errors.unlikelihood() + optimism;
    const fit::NormalEquations none(fit.values.size());
    settled = select_and_descend(structure, search, {sum_of(folds), 1 / fit.tempering, none},
                                 squares, fit);
    settled = search.tune_noise() && settled;
  }
  folds = tempered(folds, fit.tempering);
  move_folds(structure, about, fit, folds);
  fit.shifts = CrossValidation(structure, folds, fit).shifts(structure);
  describe_posterior(structure, folds, fit);
  return folds;
}

// This is the output-error method: the same likelihood without process noise, so that only each
// run's start is estimated.
Fit refined_by_free_runs(const Predictor& predictor, const Scales& scales, const Dataset& data,
                         int steps, fit::Folds short_folds, const Fit& fit) {
  const Structure& structure = predictor.structure();
  Fit free = fit;
  free.damping = Fit().damping;
  free.noise.process.setZero();
  free.noise.measurement =
      predictor.segment_steps() * (first_free_error * scales.spread).cwiseAbs2();
  Dataset started = data;
  const Vector start_variances = smooth_starts(predictor, fit, started.runs);
  FitSearch search(predictor, scales, started.runs, free);
  const auto predict = [&](bool jacobians) -> const PredictionErrors& {
    free.noise.start.head(predictor.visible()) = start_variances;
    return search.predict(jacobians);
  };
  for (int round = 0; round < first_noise_rounds; ++round) {
    predict(false);
    search.tune_noise();
  }
  short_folds = tempered(short_folds, 1 / short_weight);
  fit::Folds folds;
  for (bool settled = false; !settled && steps > 0; --steps) {
    const PredictionErrors& errors = predict(true);
    folds = errors.normal_equations(started);
    const Vector about = free.values;
    const auto [squares, correlation] = errors.dependence(started);
    const CrossValidation trial(structure, combined(short_folds, folds, 1 / free.tempering), free);
    free.tempering = next_tempering(free.tempering, correlation, trial.optimism(folds));
    const FitSearch::Objective objective{sum_of(folds), 1 / free.tempering, sum_of(short_folds)};
    // Short predictions can put a slow error down to the noise of a state that no sensor reads.
    settled = data.has_unmeasured()
                  ? select_and_descend(structure, search, objective, squares, free)
                  : search.descend(objective).value_or(0.0) < worthwhile_share;
    move_folds(structure, about, free, folds);
    move_folds(structure, about, free, short_folds);
    settled = search.tune_noise() && settled;
  }
  folds = combined(short_folds, folds, 1 / free.tempering);
  free.shifts = CrossValidation(structure, folds, free).shifts(structure);
  describe_posterior(structure, folds, free);
  free.noise = fit.noise;
  free.damping = fit.damping;
  free.tempering = fit.tempering;
  return free;
}

}  // namespace etude::learn
