#include "etude/learn/free_runs.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/base/threads.hpp"
#include "etude/plan/simulate.hpp"

namespace etude::learn {
namespace {

constexpr double most_unexplained = 0.25;  ///< of a sensor's variance, for a run to be predicted
constexpr double diverged_error = 1e4;     ///< likewise: a hundred spreads
constexpr int shortening = 4;              ///< of the stretches, until a model predicts them
constexpr int least_stretch = 2;           ///< segments

/// A sensor's errors count as at least this share of the worst one's, or trifles would decide.
constexpr double least_error_share = 0.01;

/// A model must lower the logarithm of the errors by this over the number of segments. So a single
/// move has to halve them, since along it anything can stand in for any other error.
constexpr double margin_segments = 15.0;

/// And learned parts by this more, for the harm that they may do under other inputs.
constexpr double parts_margin = 0.2;

constexpr double offset_share = 0.25;  ///< of a control's spread, to try a model's response

constexpr int ample_segments = 6 * segments_in_move;

/// A held-out fit is known to first order only, so it is run at this share of its shift.
constexpr double shift_share = 1e-3;

/// For each fold, the mean logarithm of the sensors' rms errors.
Vector losses_of(const Matrix& errors) {
  Vector losses(errors.rows());
  for (int fold = 0; fold < errors.rows(); ++fold) {
    const Eigen::ArrayXd row = errors.row(fold);
    const double least = least_error_share * row.maxCoeff() + resolution * resolution;
    const auto sensors = static_cast<double>(std::max<Eigen::Index>((row > 0).count(), 1));
    losses[fold] = (row > 0).select((row + least).log(), 0.0).sum() / sensors / 2;
  }
  return losses;
}

double standard_error(const Vector& samples) {
  const auto count = static_cast<double>(samples.size());
  return std::sqrt((samples.array() - samples.mean()).square().sum() / (count * (count - 1)));
}

Trajectory with_offset_controls(Trajectory log, double share) {
  const Matrix apart = log.controls.rowwise() - log.controls.colwise().mean();
  log.controls.rowwise() += share * apart.cwiseAbs2().colwise().mean().cwiseSqrt();
  return log;
}

bool diverges(const FreeRuns& runs) { return !(runs.whole().array() < diverged_error).all(); }

}  // namespace

double gain_of(const FreeRuns& rival, const FreeRuns& other) {
  return (losses_of(other.whole()) - losses_of(rival.whole())).mean();
}

double FreeRuns::growth() const {
  return (losses_of(errors(longest_, false)) -
          losses_of(errors(std::max(longest_ / shortening, 1), false)))
      .mean();
}

FreeRuns::FreeRuns(const Predictor& predictor, const Fit& fit, const Dataset& data,
                   const Scales& scales)
    : predictor_(&predictor),
      values_(fit.values),
      shifts_(fit.shifts),
      data_(&data),
      scales_(&scales),
      filtered_(predictor, fit.values, fit.noise, data.runs) {
  for (const Innovations& run : filtered_.runs()) {
    longest_ = std::max(longest_, static_cast<int>(run.estimates.rows()));
    segments_ += static_cast<int>(run.estimates.rows());
  }
  for (int fold = 0; fold < shifts_.rows(); ++fold) {
    shifted_.emplace_back(filtered_, predictor, values_towards(fold), data.runs);
  }
  if (data.one_move) segments_ = longest_;
  whole_ = errors(longest_);
}

Matrix FreeRuns::simulated(const Vector& values, const Vector& start, const Trajectory& log,
                           int first, int last) const {
  const int begin = first * predictor_->segment_steps();
  const int steps = std::min(last * predictor_->segment_steps(), log.steps()) - begin;
  Matrix states(steps + 1, predictor_->states());
  states.row(0) = start;
  Stepper(predictor_->model().table())
      .roll_out(predictor_->at(values).parameters, mutable_rows_of(states),
                [&](int k) { return point_of(log, begin + k); });
  return states.bottomLeftCorner(steps, predictor_->visible());
}

// A fold's values come with their own estimates, since a state that no sensor reads has the scale
// that the values give it.
void FreeRuns::add_stretch(int run, int first, int last, int fold, bool held_out, Matrix& squares,
                           Matrix& counts) const {
  const Trajectory& log = data_->runs[run];
  Matrix states = simulated(values_, filtered_.runs()[run].estimates.row(first), log, first, last);
  if (held_out && shifts_.size() > 0) {
    const Vector start = shifted_[fold].runs()[run].estimates.row(first);
    states += (simulated(values_towards(fold), start, log, first, last) - states) / shift_share;
  }
  const auto measured =
      log.states.middleRows(first * predictor_->segment_steps() + 1, states.rows()).array();
  const Matrix apart = measured.isNaN().select(0.0, (states.array() - measured).square());
  squares.row(fold) += apart.array().isNaN().select(infinity, apart).colwise().sum();
  counts.row(fold) += (!measured.isNaN()).cast<double>().colwise().sum().matrix();
}

Vector FreeRuns::values_towards(int fold) const {
  return values_ + shift_share * shifts_.row(fold).transpose();
}

Matrix FreeRuns::errors(int segments, bool held_out) const {
  Matrix squares = Matrix::Zero(data_->folds(), predictor_->visible());
  Matrix counts = squares;
  parallel_for(data_->folds(), [&](std::size_t fold) {
    for (int run = 0; run < data_->size(); ++run) {
      if (data_->doubtful[run]) continue;
      const auto size = static_cast<int>(filtered_.runs()[run].estimates.rows());
      const int warm_up = data_->runs[run].states.row(1).hasNaN() ? std::min(size / 4, 2) : 0;
      for (int part = 0; part < data_->parts(); ++part) {
        if (data_->fold_of(run, part) != static_cast<int>(fold)) continue;
        const int end = (part + 1) * size / data_->parts();
        for (int at = std::max(part * size / data_->parts(), warm_up); at < end; at += segments) {
          add_stretch(run, at, std::min(at + segments, end), static_cast<int>(fold), held_out,
                      squares, counts);
        }
      }
    }
  });
  return squares.cwiseQuotient(counts.cwiseMax(1.0)) * variances().cwiseInverse().asDiagonal();
}

Matrix FreeRuns::response(int run, int segments) const {
  const Trajectory& log = data_->runs[run];
  const Trajectory other = with_offset_controls(log, run % 2 == 0 ? offset_share : -offset_share);
  const Matrix& estimates = filtered_.runs()[run].estimates;
  Matrix changes(log.steps(), predictor_->visible());
  for (int first = 0; first < estimates.rows(); first += segments) {
    const Vector start = estimates.row(first);
    const Matrix logged = simulated(values_, start, log, first, first + segments);
    changes.middleRows(first * predictor_->segment_steps(), logged.rows()) =
        simulated(values_, start, other, first, first + segments) - logged;
  }
  return log.states.bottomRows(log.steps()).array().isNaN().select(0.0, changes);
}

Vector FreeRuns::disagreement(const FreeRuns& other, int segments) const {
  Matrix squares = Matrix::Zero(data_->size(), predictor_->visible());
  parallel_for(data_->size(), [&](std::size_t i) {
    const auto run = static_cast<int>(i);
    if (data_->doubtful[run]) return;
    squares.row(run) =
        (response(run, segments) - other.response(run, segments)).colwise().squaredNorm();
  });
  return (squares.colwise().sum() / steps_in(data_->runs)).transpose().cwiseQuotient(variances());
}

// The noise is no error of the model, so there is room for it within `most_unexplained`.
Vector FreeRuns::variances() const {
  return scales_->spread.cwiseAbs2() + 4 / most_unexplained * scales_->noise.cwiseAbs2();
}

bool FreeRuns::predict(const Matrix& errors) {
  return (errors.colwise().mean().array() < most_unexplained).all();
}

std::size_t best_of(std::span<const FreeRuns> candidates) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    const FreeRuns& rival = candidates[i];
    if (diverges(rival) && !diverges(candidates[0])) continue;
    std::array errors{candidates[best].whole(), rival.whole()};
    int segments = rival.longest();
    while (segments / shortening >= least_stretch &&
           std::ranges::none_of(errors, FreeRuns::predict)) {
      segments /= shortening;
      errors = {candidates[best].errors(segments), rival.errors(segments)};
    }
    // Episodes of the task stand for the plans to come. Other logs may hold one kind of motion, and
    // confirm any part that fits it. A real part has about the effect of the error that it removes,
    // under either controls, so what is beyond twice that square counts as its own error.
    if (i > 1 && errors[0].allFinite() && !rival.are_episodes()) {
      const Eigen::RowVectorXd apart = rival.disagreement(candidates[best], segments);
      errors[1].rowwise() += (apart - 2 * errors[0].colwise().mean()).cwiseMax(0.0);
    }
    // The user has said that the parameters are uncertain, so ample data give their fit the benefit
    // of the doubt. Any more must hold across the folds.
    const Vector gains = losses_of(errors[0]) - losses_of(errors[1]);
    double needed = margin_segments / rival.segments();
    if (i > 1) needed += parts_margin + standard_error(gains);
    if (i == 1 && rival.segments() >= ample_segments) needed = -standard_error(gains);
    if (errors[1].allFinite() && (!errors[0].allFinite() || gains.mean() > needed)) best = i;
  }
  return best;
}

}  // namespace etude::learn
