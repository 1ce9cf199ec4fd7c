#include "etude/learn/innovations.hpp"

#include <algorithm>
#include <cmath>

#include "etude/learn/dense.hpp"

// Over a stretch of m steps, with d the error of the state at its start, w a steady push on the
// visible states and v what the mean of the samples adds:
//
//     [d'; error] = [A; C] d + [E; D] w + [0; v],   var w = q / m,   var v = r / samples + q m / 12
//
// The last term is the part of a random walk that a steady push does not describe. The gain K of
// the Kalman predictor makes d' - K error as small as it can be.

namespace etude {
namespace {

/// Squared errors beyond this many times their expectation count less and less.
constexpr double wild = 25.0;

/// What the backward pass needs of a stretch. Matrices are transposed, as Stretch has them.
struct Record {
  Matrix through;   ///< [(A - K C)', C' W'] above [(E - K D)', D' W'] above [-K', W']
  Vector whitened;  ///< W error, where W' W is the inverse of the error's covariance
  Vector samples;
  double steps;
  double weight;
};

class Filter {
 public:
  Filter(const Predictor& predictor, const Predictor::Setting& setting, const Noise& noise,
         const Trajectory& run)
      : n_(predictor.states()),
        m_(predictor.visible()),
        setting_(&setting),
        noise_(&noise),
        run_(&run),
        stretch_(predictor, setting) {
    restart(0);
  }

  /// Forgets all but this sample.
  void restart(int sample) {
    state_ = setting_->start;
    covariance_ = noise_->start.asDiagonal();
    if (run_->time[sample] == 0.0) covariance_.bottomRows(n_ - m_).setZero();
    for (int i = 0; i < m_; ++i) {
      if (std::isnan(run_->states(sample, i))) continue;
      state_[i] = run_->states(sample, i);
      covariance_(i, i) = noise_->measurement[i];
    }
  }

  /// Takes a stretch in. It is false if the model gave no numbers there.
  bool advance(int first, int steps, Record& record, double& volume) {
    stretch_.simulate(*run_, first, steps, state_);
    // The outputs by the three independent causes d, w and v, and those causes' variances.
    causes_.setZero(n_ + 2 * m_, n_ + m_);
    causes_.topRows(n_) = stretch_.by_start.leftCols(n_ + m_);
    causes_.middleRows(n_, m_) = stretch_.by_push.leftCols(n_ + m_);
    causes_.bottomRightCorner(m_, m_).setIdentity();
    variances_.resize(2 * m_);
    for (int i = 0; i < m_; ++i) {
      const double samples = stretch_.samples[i];
      variances_[i] = noise_->process[i] / steps;
      variances_[m_ + i] =
          samples > 0 ? noise_->measurement[i] / samples + noise_->process[i] * steps / 12 : 1.0;
    }
    const Matrix joint = covariance_of(causes_);
    const Cholesky factor(joint.bottomRightCorner(m_, m_));
    if (!factor.ok() || !joint.allFinite() || !stretch_.error.allFinite()) return false;
    const Matrix whitener = factor.inverse_root();
    const Matrix gain = transposed_times(whitener, times(whitener, joint.bottomLeftCorner(m_, n_)));
    mix_.setZero(n_ + m_, n_ + m_);
    mix_.topLeftCorner(n_, n_).setIdentity();
    mix_.bottomLeftCorner(m_, n_) = -gain;
    mix_.bottomRightCorner(m_, m_) = whitener.transpose();
    record = {times(causes_, mix_), whitener.lazyProduct(stretch_.error), stretch_.samples,
              static_cast<double>(steps), 1.0};
    covariance_ = covariance_of(record.through.leftCols(n_));
    state_ = stretch_.end + gain.transpose().lazyProduct(stretch_.error);
    volume += factor.log_determinant();
    return true;
  }

  /// Moves the estimate's derivative by the coefficients on, and gives the whitened prediction's.
  Matrix differentiate(Matrix& by_coefficient) {
    Matrix outputs = times(by_coefficient, stretch_.by_start);
    stretch_.add_by_coefficient(outputs);
    const Matrix mixed = times(outputs.leftCols(n_ + m_), mix_);
    by_coefficient = mixed.leftCols(n_);
    return mixed.rightCols(m_);
  }

 private:
  [[nodiscard]] Matrix covariance_of(const MatrixView& by_causes) const {
    Matrix weighted(by_causes.rows(), by_causes.cols());
    weighted.topRows(n_) = times(covariance_, by_causes.topRows(n_));
    weighted.bottomRows(2 * m_) = variances_.asDiagonal() * by_causes.bottomRows(2 * m_);
    return transposed_times(by_causes, weighted);
  }

  Eigen::Index n_;
  Eigen::Index m_;
  const Predictor::Setting* setting_;
  const Noise* noise_;
  const Trajectory* run_;
  Stretch stretch_;
  Vector state_;
  Matrix covariance_;
  Matrix causes_;
  Matrix mix_;
  Vector variances_;
};

// The disturbance smoother of Koopman (1993): `score` is the gradient of the log-likelihood by each
// cause, and `spread` is that gradient's covariance.
void add_scores(const std::vector<Record>& records, const Trajectory& run, Innovations& result) {
  const Eigen::Index m = result.seen.process.size();
  const Eigen::Index n = result.seen.start.size();
  Vector later = Vector::Zero(n + m);
  Matrix later_spread = Matrix::Identity(n + m, n + m);
  later_spread.topLeftCorner(n, n).setZero();
  for (auto place = records.size(); place-- > 0;) {
    const Record& record = records[place];
    later.tail(m) = record.whitened * std::sqrt(record.weight);
    const Vector score = record.through.lazyProduct(later);
    const Matrix spread = times_transposed(times(record.through, later_spread), record.through);
    for (Eigen::Index i = 0; i < m; ++i) {
      const auto add = [&](Vector Noise::*part, Eigen::Index cause, double share) {
        (result.seen.*part)[i] += share * score[cause] * score[cause];
        (result.expected.*part)[i] += share * spread(cause, cause);
      };
      add(&Noise::process, n + i, 1 / record.steps);
      if (record.samples[i] == 0.0) continue;
      add(&Noise::process, n + m + i, record.steps / 12);
      add(&Noise::measurement, n + m + i, 1 / record.samples[i]);
    }
    later.head(n) = score.head(n);
    later_spread.topLeftCorner(n, n) = spread.topLeftCorner(n, n);
  }
  for (Eigen::Index i = 0; i < n; ++i) {
    if (i < m ? !std::isnan(run.states(0, i)) : run.time[0] == 0.0) continue;
    result.seen.start[i] = later[i] * later[i];
    result.expected.start[i] = later_spread(i, i);
  }
}

}  // namespace

Innovations innovations_of(const Predictor& predictor, const Predictor::Setting& setting,
                           const Noise& noise, const Trajectory& run, bool jacobian) {
  const Eigen::Index visible = predictor.visible();
  const int length = predictor.stretch();
  const Noise zero{Vector::Zero(visible), Vector::Zero(visible), Vector::Zero(predictor.states())};
  Innovations result{.errors = Vector::Zero((run.steps() + length - 1) / length * visible),
                     .seen = zero,
                     .expected = zero};
  Matrix by_coefficient;
  if (jacobian) {
    by_coefficient = predictor.start_by_coefficient();
    result.jacobian.setZero(by_coefficient.rows(), result.errors.size());
  }
  Filter filter(predictor, setting, noise, run);
  std::vector<Record> records;
  for (int first = 0; first < run.steps(); first += length) {
    const int steps = std::min(length, run.steps() - first);
    const Eigen::Index place = first / length * visible;
    Record record;
    if (!filter.advance(first, steps, record, result.volume)) {
      filter.restart(first + steps);
      by_coefficient.setZero();
      result.count += static_cast<double>(visible);
      result.loss += 100 * wild * static_cast<double>(visible);
      continue;
    }
    const auto count = static_cast<double>((record.samples.array() > 0).count());
    const double limit = wild * std::max(count, 1.0);
    const double excess = std::min(record.whitened.squaredNorm() / limit, 1e40);
    record.weight = 1 / (1 + excess);
    result.count += count;
    result.loss += limit * std::log1p(excess);
    result.errors.segment(place, visible) = std::sqrt(record.weight) * record.whitened;
    if (!jacobian) {
      records.push_back(std::move(record));
    } else if (const Matrix rows = filter.differentiate(by_coefficient);
               std::isfinite(rows.sum())) {
      result.jacobian.middleCols(place, visible) = std::sqrt(record.weight) * rows;
    } else {
      by_coefficient.setZero();
    }
  }
  add_scores(records, run, result);
  return result;
}

}  // namespace etude
