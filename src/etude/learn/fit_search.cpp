#include "etude/learn/fit_search.hpp"

#include <algorithm>
#include <cmath>

#include "etude/fit/levenberg_marquardt.hpp"

namespace etude::learn {
namespace {

/// Of a hidden state in a run that begins under way, before any data: half a control's scale.
constexpr double hidden_start_variance = 0.25;
constexpr double least_start_share = 1e-8;  ///< of a first start variance; 0 could never grow again

/// Before any data, a model's rates are taken to be wrong by this share.
constexpr double first_rate_error = 0.1;

/// A position follows its velocity almost exactly, whatever the model. Its tiny errors must not set
/// the fit, so no state's process variance, over its rate squared, is below this share of the
/// worst.
constexpr double least_process_share = 0.01;

/// A variance that should be 0 about halves in each round, so less change than this has settled.
constexpr double settled_noise_ratio = 3.0;

// One step. A trial costs a pass over the runs, so there are few.
constexpr int most_step_trials = 4;
constexpr double flat_share = 1e-3;   ///< a trial that is worse by less is at the minimum already
constexpr double curved_ratio = 0.8;  ///< a lower gain ratio calls for a second-order correction
constexpr double correction_damping = 30.0;  ///< times the step's own, so that it only moves across

Vector start_variances(const Predictor& predictor, const Scales& scales) {
  Vector variances = Vector::Constant(predictor.states(), hidden_start_variance);
  variances.head(predictor.visible()) = scales.spread.cwiseAbs2();
  return variances;
}

}  // namespace

fit::Prior prior_of(const Structure& structure, const Fit& fit) {
  fit::Prior prior{Vector(fit.values.size()), Vector(fit.values.size())};
  for (int c = 0; c < fit.values.size(); ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    const double relevance = fit.relevance[coefficient.group];
    prior.mean[c] = (coefficient.centre - fit.values[c]) / coefficient.spread;
    prior.precision[c] = relevance > 0.0 ? 1 / relevance : infinity;
  }
  return prior;
}

fit::Box box_of(const Structure& structure, const Fit& fit) {
  fit::Box box{Vector(fit.values.size()), Vector(fit.values.size())};
  for (int c = 0; c < fit.values.size(); ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    box.lowest[c] = (coefficient.range.low - fit.values[c]) / coefficient.spread;
    box.highest[c] = (coefficient.range.high - fit.values[c]) / coefficient.spread;
  }
  return box;
}

Noise first_noise(const Predictor& predictor, const Scales& scales) {
  const Vector push = first_rate_error * predictor.model().problem().dt() * scales.rate;
  return {push.cwiseAbs2() * predictor.segment_steps(),
          scales.noise.cwiseMax(resolution * scales.spread).cwiseAbs2(),
          start_variances(predictor, scales)};
}

const PredictionErrors& FitSearch::predict(bool jacobians) {
  predictions_ = {};  // so that two sets of Jacobians are never held at once
  return predictions_ = PredictionErrors(predictor_, fit_.values, fit_.noise, runs_, jacobians);
}

bool FitSearch::tune_noise() {
  const Noise before = fit_.noise;
  Noise& noise = fit_.noise = predictions_.likelier(before);
  const Vector finest = (resolution * scales_.spread).cwiseAbs2();
  const Vector rates = scales_.rate.cwiseAbs2();
  const int own = predictor_.visible() - predictor_.outputs();
  const double worst = noise.process.cwiseQuotient(rates).head(own).maxCoeff();
  if (!before.runs_free()) {
    noise.process = noise.process.cwiseMax(finest / predictor_.segment_steps())
                        .cwiseMax(least_process_share * worst * rates);
  }
  noise.measurement = noise.measurement.cwiseMax(finest).cwiseMax(scales_.noise.cwiseAbs2());
  noise.start = noise.start.cwiseMax(least_start_share * start_variances(predictor_, scales_));
  const Eigen::ArrayXd ratios =
      (noise.process + noise.measurement).array() / (before.process + before.measurement).array();
  return ratios.max(ratios.inverse()).maxCoeff() < settled_noise_ratio;
}

std::optional<double> FitSearch::descend(const Objective& objective, double allowance) {
  const Eigen::ArrayXd used =
      prior_of(predictor_.structure(), fit_).precision.array().isFinite().cast<double>();
  const Eigen::ArrayXd diagonal = used * objective.errors.gram.diagonal().array();
  const double curvature = 1 + objective.weight * diagonal.sum() /
                                   std::max(static_cast<double>((diagonal > 0).count()), 1.0);
  const double before = value_of(objective, predictions_, fit_.values);
  std::optional<double> removed;
  const auto try_step = [&](double damping) {
    Candidate next = corrected_step(objective, damping * curvature, before);
    const double gain = before - next.objective;
    const bool better = gain + allowance > 0.0;
    return fit::Trial{better, gain / next.predicted_gain,
                      better || allowance > 0.0 || -gain < flat_share * before,
                      [&, gain, taken = std::move(next)]() mutable {
                        fit_.values = std::move(taken.values);
                        predictions_ = std::move(taken.predictions);
                        removed = gain / before;
                      }};
  };
  // The damping lasts from one refit to the next, so it moves gently and only a rejection raises
  // it: at least to the weight of a unit prior, and at most to that of the data.
  fit::levenberg_marquardt(try_step, most_step_trials, fit_.damping,
                           {.poor_ratio = -infinity,
                            .lowering = 4,
                            .raising = 8,
                            .least = 1e-12,
                            .least_raised = 1 / curvature,
                            .most = 1});
  return removed;
}

// Products of coefficients make narrow, curved valleys, which a straight step soon leaves. A
// second-order correction, with the same Jacobian and the errors where that step ends, leads back
// to the floor and allows far longer strides.
FitSearch::Candidate FitSearch::corrected_step(const Objective& objective, double damping,
                                               double before) const {
  fit::NormalEquations normal = objective.other;
  normal.add(objective.errors, objective.weight);
  Candidate first = step_from(objective, fit_.values, normal, damping);
  const double predicted = first.predicted_gain;
  if (!(before - first.objective < curved_ratio * predicted &&
        predicted > worthwhile_share * before))
    return first;
  fit::NormalEquations other = objective.other;
  other.take_step(step_to(first.values));
  normal.moment = other.moment + objective.weight * predictions_.moment(first.predictions);
  Candidate second = step_from(objective, first.values, normal, correction_damping * damping);
  second.predicted_gain = predicted;
  return std::move(second.objective < first.objective ? second : first);
}

FitSearch::Candidate FitSearch::step_from(const Objective& objective, const Vector& start,
                                          const fit::NormalEquations& normal,
                                          double damping) const {
  const Structure& structure = predictor_.structure();
  const Fit from{.values = start, .relevance = fit_.relevance};
  const Vector step =
      bounded_mode(normal, prior_of(structure, from), damping, box_of(structure, from)).step;
  Vector values(step.size());
  for (int c = 0; c < step.size(); ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    values[c] = fit_.relevance[coefficient.group] == 0.0
                    ? coefficient.centre
                    : std::clamp(start[c] + step[c] * coefficient.spread, coefficient.range.low,
                                 coefficient.range.high);
  }
  PredictionErrors predictions(predictions_, predictor_, values, runs_);
  const double value = value_of(objective, predictions, values);
  return {values, std::move(predictions), value,
          normal.squares + penalty(start) - normal.squares_after(step) - penalty(values)};
}

double FitSearch::value_of(const Objective& objective, const PredictionErrors& predictions,
                           const Vector& values) const {
  return objective.weight * predictions.loss() + objective.other.squares_after(step_to(values)) +
         penalty(values);
}

double FitSearch::penalty(const Vector& values) const {
  const auto [mean, precision] =
      prior_of(predictor_.structure(), {.values = values, .relevance = fit_.relevance});
  return precision.array().isFinite().select(precision.array() * mean.array().square(), 0.0).sum();
}

Vector FitSearch::step_to(const Vector& values) const {
  return (values - fit_.values).cwiseQuotient(predictor_.structure().each(&Coefficient::spread));
}

}  // namespace etude::learn
