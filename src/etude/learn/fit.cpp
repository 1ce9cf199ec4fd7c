#include "etude/learn/fit.hpp"

#include <algorithm>
#include <cmath>

#include "etude/fit/levenberg_marquardt.hpp"
#include "etude/learn/prediction_errors.hpp"
#include "etude/learn/selection.hpp"

namespace etude::learn {
namespace {

/// No state is taken to be known better than this share of its spread.
constexpr double resolution = 1e-6;

/// Of a hidden state at the start, before any data: a hundredth of its control's scale, squared.
constexpr double hidden_start_variance = 1e-4;
constexpr double least_start_share = 1e-8;  ///< of a first start variance; 0 could never grow again

/// Before any data, a model's rates are taken to be wrong by this share.
constexpr double first_rate_error = 0.1;

/// A position follows its velocity almost exactly, whatever the model. Its tiny errors must not set
/// the fit, so no state's process variance, over its rate squared, is below this share of the
/// worst.
constexpr double least_process_share = 0.01;

// One step of a refinement. A trial costs a pass over the runs, so there are few.
constexpr int most_step_trials = 4;
constexpr double flat_share = 1e-3;  ///< a trial that is worse by less is at the minimum already
constexpr double worthwhile_share = 0.01;  ///< of the objective; a step that gains less has settled
constexpr double curved_ratio = 0.8;  ///< a lower gain ratio calls for a second-order correction
constexpr double correction_damping = 30.0;  ///< times the step's own, so that it only moves across

// The steps at which a fresh fit climbs. Simple models go first, since they have fewer false
// minima.
constexpr int first_step_of_mechanisms = 2;
constexpr int first_step_of_relevance = 4;
constexpr int first_step_of_selection = 6;
constexpr int steps_between_selections = 4;  ///< each costs up to three cross-validations

Vector start_variances(const Predictor& predictor, const Scales& scales) {
  Vector variances = Vector::Constant(predictor.states(), hidden_start_variance);
  variances.head(predictor.visible()) = scales.spread.cwiseAbs2();
  return variances;
}

Noise floor_of(const Predictor& predictor, const Scales& scales, const Noise& noise) {
  const Vector finest = (resolution * scales.spread).cwiseAbs2();
  const Vector rates = scales.rate.cwiseAbs2();
  const int own = predictor.visible() - predictor.outputs();
  const double worst = noise.process.cwiseQuotient(rates).head(own).maxCoeff();
  const double steps = predictor.segment_steps();
  return {noise.runs_free()
              ? noise.process
              : Vector((finest / steps).cwiseMax(least_process_share * worst * rates)),
          finest.cwiseMax(scales.noise.cwiseAbs2()),
          least_start_share * start_variances(predictor, scales)};
}

/// One refinement of a fit. `predictions_` is always that of the fit's present values.
class FitSearch {
 public:
  FitSearch(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
            Fit& fit, bool jacobians = false)
      : predictor_(predictor),
        scales_(scales),
        runs_(runs),
        fit_(fit),
        predictions_(predictor, fit.values, fit.noise, runs, jacobians),
        weights_(predictions_.weights()) {}

  /// Moves the noise on, which leaves the predictions behind.
  void update_noise() {
    fit_.noise = predictions_.likelier(fit_.noise, floor_of(predictor_, scales_, fit_.noise));
    const Noise floor = floor_of(predictor_, scales_, fit_.noise);
    fit_.noise.process = fit_.noise.process.cwiseMax(floor.process);
    fit_.noise.measurement = fit_.noise.measurement.cwiseMax(floor.measurement);
  }

  void tune_noise(bool jacobians = false) {
    update_noise();
    linear_ = {};
    predictions_ = PredictionErrors(predictor_, fit_.values, fit_.noise, runs_, jacobians);
    weights_ = predictions_.weights();
  }

  /// The predictions must have their Jacobians.
  void linearise() { linear_ = Linearisation(predictions_, weights_, fit_.noise.runs_free()); }
  [[nodiscard]] std::span<const fit::NormalEquations> folds() const { return linear_.folds(); }

  [[nodiscard]] std::vector<double> misfits() const { return predictions_.misfits(); }

  /// The negative log-likelihood for each error, if their sum of squares were larger by `excess`:
  ///
  ///     (mean log determinant of their covariance + r) / 2,   r = squares / count.
  ///
  /// Where r > 1 the noise is scaled up to match, and 1 + log r stands for r. A run with a low
  /// weight counts as one with that much more noise.
  [[nodiscard]] double unlikelihood(double excess) const {
    double sum = 0.0;
    double count = 0.0;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      if (predictions_.runs()[run].failed && fit_.noise.runs_free()) return infinity;
      sum += predictions_.runs()[run].volume -
             predictions_.runs()[run].count * std::log(weights_[run]);
      count += predictions_.runs()[run].count;
    }
    const double ratio =
        (predictions_.total(&Innovations::loss, weights_) + excess) / std::max(count, 1.0);
    return (sum / std::max(count, 1.0) + (ratio > 1.0 ? 1 + std::log(ratio) : ratio)) / 2;
  }

  /// Chooses the level and the tempering, and notes how well they predict held-out errors.
  void select_model() {
    const double squares = choose_level(predictor_.structure(), folds(), runs_.size(), fit_);
    fit_.held_out = unlikelihood(squares - sum_of(folds(), 1.0).squares);
    fit_.errors = predictions_.total(&Innovations::count, weights_);
  }

  /// One Levenberg-Marquardt step in the chosen model. Returns the share of the objective that it
  /// removed.
  double descend() {
    const int count = predictor_.structure().count(fit_.level);
    const fit::NormalEquations normal = sum_of(folds(), fit_.tempering);
    const double curvature = 1 + normal.gram.diagonal().head(count).sum() / std::max(count, 1);
    // Coefficients that the model has dropped go back to their centres, whatever that costs.
    const Eigen::Index rest = fit_.values.size() - count;
    const bool dropping = fit_.values.tail(rest) != fit_.centres.tail(rest);
    const double before = objective(predictions_, fit_.values);
    double removed = 0.0;
    const auto try_step = [&](double damping) {
      Candidate next = corrected_step(normal, damping * curvature, before);
      const double gain = before - next.objective;
      const bool better = gain > 0.0 || (dropping && next.values.allFinite());
      return fit::Trial{better, gain / next.predicted_gain, better || -gain < flat_share * before,
                        [&, gain, taken = std::move(next)]() mutable {
                          fit_.values = std::move(taken.values);
                          predictions_ = std::move(taken.predictions);
                          removed = dropping ? 1.0 : gain / before;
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

 private:
  struct Candidate {
    Vector values;
    PredictionErrors predictions;
    double objective;
    double predicted_gain;
  };

  /// Products of coefficients make narrow, curved valleys, which a straight step soon leaves. A
  /// second-order correction, with the same Jacobian and the errors where that step ends, leads
  /// back to the floor and allows far longer strides.
  [[nodiscard]] Candidate corrected_step(fit::NormalEquations normal, double damping,
                                         double before) const {
    Candidate first = step_from(fit_.values, normal, damping);
    const double predicted = first.predicted_gain;
    if (!(before - first.objective < curved_ratio * predicted &&
          predicted > worthwhile_share * before))
      return first;
    normal.moment = linear_.moment(first.predictions, weights_) / fit_.tempering;
    Candidate second = step_from(first.values, normal, correction_damping * damping);
    second.predicted_gain = predicted;
    return std::move(first.objective < second.objective ? first : second);
  }

  [[nodiscard]] Candidate step_from(const Vector& start, const fit::NormalEquations& normal,
                                    double damping) const {
    const Structure& structure = predictor_.structure();
    const int count = structure.count(fit_.level);
    Fit from = fit_;
    from.values = start;
    const Vector step =
        bounded_mode(normal, prior_of(structure, from), count, damping, box_of(structure, from))
            .step;
    Vector values = fit_.centres;
    for (int c = 0; c < count; ++c) {
      const Coefficient& coefficient = structure.coefficients[c];
      values[c] = std::clamp(start[c] + step[c] * coefficient.spread, coefficient.range.low,
                             coefficient.range.high);
    }
    PredictionErrors predictions(predictions_, predictor_, values, runs_);
    const double value = objective(predictions, values);
    return {values, std::move(predictions), value,
            objective(normal.squares, start) - objective(normal.squares_after(step), values)};
  }

  /// Twice the negative log-posterior:
  ///
  ///     loss / tempering + sum over the coefficients of ((value - centre) / spread)^2 / relevance.
  [[nodiscard]] double objective(const PredictionErrors& predictions, const Vector& values) const {
    return objective(predictions.total(&Innovations::loss, weights_) / fit_.tempering, values);
  }

  [[nodiscard]] double objective(double sum, const Vector& values) const {
    for (int c = 0; c < values.size(); ++c) {
      const Coefficient& coefficient = predictor_.structure().coefficients[c];
      sum += std::pow((values[c] - fit_.centres[c]) / coefficient.spread, 2) /
             fit_.relevance[coefficient.group];
    }
    return sum;
  }

  const Predictor& predictor_;
  const Scales& scales_;
  std::span<const Trajectory> runs_;
  Fit& fit_;
  PredictionErrors predictions_;
  std::vector<double> weights_;
  Linearisation linear_;
};

}  // namespace

Fit first_fit(const Predictor& predictor, const Scales& scales) {
  const Structure& structure = predictor.structure();
  const int declared = structure.count(ModelLevel::declared);
  const auto groups = std::ssize(structure.groups);
  Fit fit{.values = Vector(structure.coefficients.size()),
          .relevance = Vector::Ones(groups),
          .use = Vector::Zero(groups),
          .low = Vector(declared),
          .high = Vector(declared)};
  for (int c = 0; c < fit.values.size(); ++c) fit.values[c] = structure.coefficients[c].centre;
  for (int c = 0; c < declared; ++c) {
    fit.low[c] = structure.coefficients[c].range.low;
    fit.high[c] = structure.coefficients[c].range.high;
  }
  fit.centres = fit.values;
  const Vector push = first_rate_error * predictor.model().problem().dt() * scales.rate;
  fit.noise = {push.cwiseAbs2() * predictor.segment_steps(),
               scales.noise.cwiseMax(resolution * scales.spread).cwiseAbs2(),
               start_variances(predictor, scales)};
  return fit;
}

double tune_noise(const Predictor& predictor, const Scales& scales,
                  std::span<const Trajectory> runs, int rounds, Fit& fit) {
  FitSearch refinement(predictor, scales, runs, fit);
  for (int round = 0; round < rounds; ++round) refinement.tune_noise();
  return refinement.unlikelihood(0.0);
}

void refine(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
            int steps, bool fresh, Fit& fit) {
  const Structure& structure = predictor.structure();
  const int climb = fresh ? std::min(steps - 1, first_step_of_selection) : 0;
  // A single step tunes the noise afterwards, which saves a pass over the runs.
  const bool single = steps == 1 && !fresh;
  FitSearch refinement(predictor, scales, runs, fit, single);
  if (fresh) refinement.tune_noise();
  bool settled = false;
  fit.preferred = {};
  for (int step = 0; step < steps; ++step) {
    const bool last = settled || step == steps - 1;
    if (!single) refinement.tune_noise(true);
    refinement.linearise();
    if (step < climb) {
      fit.level = step < first_step_of_mechanisms ? ModelLevel::declared : ModelLevel::mechanisms;
    }
    if (step >= std::min(climb, first_step_of_relevance))
      weigh_groups(structure, refinement.folds(), fit);
    if (last || (step >= climb && (step - climb) % steps_between_selections == 0))
      refinement.select_model();
    if (last) find_intervals(structure, refinement.folds(), fit);
    const double gain = refinement.descend();
    fit.misfits = refinement.misfits();
    if (last) break;
    settled = step >= climb && gain < worthwhile_share;
  }
  if (single) refinement.update_noise();
}

}  // namespace etude::learn
